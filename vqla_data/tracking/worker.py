"""The other end of `TrackerProcess`: it answers pickled calls on its standard input until that closes."""

import os
import pickle
import sys
from contextlib import suppress

from vqla_data.errors import VqlaError


def main(model: str) -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    if hasattr(os, "nice"):
        os.nice(5)
    from transformers.utils import logging

    from vqla_data.runtime.allocator import reuse_freed_memory
    from vqla_data.tracking.sam2 import Sam2Tracker

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    reuse_freed_memory()
    tracker = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            method, *arguments = pickle.load(sys.stdin.buffer)
            try:
                if tracker is None and method == "start":
                    tracker = Sam2Tracker(model)
                answer = tracker and getattr(tracker, method)(*arguments)
            except VqlaError as error:
                answer = str(error)
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    main(sys.argv[1])
