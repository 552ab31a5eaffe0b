"""`python tools/run.py bench`: time the toolkit beside its baselines."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from importlib import import_module

COMPARED = ("build", "extract", "train")
TIMED_ALONE = ("latency", "commands", "archive", "reports", "annotate", "vqa_v2_size")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python tools/run.py bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"Default: {' '.join(COMPARED)}. No baseline: {' '.join(TIMED_ALONE)}."
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON document.")
    options = parser.parse_args()
    if unknown := set(options.names).difference(COMPARED, TIMED_ALONE):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    cases: dict[str, dict[str, object]] = {}
    for name in options.names or COMPARED:
        print(f"Timing {name} ...", file=sys.stderr)
        with redirect_stdout(sys.stderr):
            cases |= import_module(f"{__package__}.{name}").run()
    if options.json:
        return print(json.dumps(cases, indent=2))
    for case, figures in cases.items():
        shown = (
            f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}" for key, value in figures.items()
        )
        print(f"{case:28}{', '.join(shown)}")


if __name__ == "__main__":
    main()
