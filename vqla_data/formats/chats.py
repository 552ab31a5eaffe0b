"""What the exports for vision-language models share: a two-turn chat for each pair, and a file for each split."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple, TextIO

from vqla_data.errors import VqlaError
from vqla_data.formats.target import Target
from vqla_data.questions.names import english
from vqla_data.questions.templates import in_english
from vqla_data.schema import Frame, QAPair, Split
from vqla_data.vlm.convention import Convention
from vqla_data.vlm.conventions import get_convention

DROPS = "objects that no pair is about, question types, label origins and weighted answers"
IMAGE = "<image>"
_PLACEHOLDER = re.compile(r"<(?:image|video|audio|bbox|ref-object|cot-process|start-image)>|<\|\w+\|>")


class Chat(NamedTuple):
    """A pair in plain English, with its picture's path in the export."""

    pair: QAPair
    frame: Frame
    image: str
    question: str
    answer: str

    @property
    def label(self) -> str:
        """The name of what the box shows."""
        return english(self.pair.subject) if self.pair.subject else self.answer

    def reply(self, convention: Convention) -> str:
        """The answer and, on a line of its own, the box."""
        if self.pair.box is None:
            return self.answer
        return f"{self.answer}\n{convention.write(self.label, self.pair.box, self.frame.width, self.frame.height)}"

    def record(self, reply: str) -> dict[str, Any]:
        """The record that ms-swift and LLaMA-Factory both read. Its `id` is the one that `score` takes."""
        messages = [{"role": "user", "content": IMAGE + self.question}, {"role": "assistant", "content": reply}]
        return {"id": self.pair.id, "messages": messages, "images": [self.image]}


def chosen_convention(target: Target) -> Convention:
    """The convention of `--boxes`, or pixels."""
    if not target.boxes:
        target.notes.append("boxes are in pixels; --boxes writes them as your model was pretrained to")
    return get_convention(target.boxes or "pixels")


def chats(target: Target, folder: Callable[[Split], str] = lambda split: "images") -> Iterator[Chat]:
    """The pairs that have a picture, which is written into its split's `folder`."""
    for scene, pairs in target.scenes():
        if not pairs:
            target.left_out["frames without pairs"] += 1
        elif image := target.image(scene.frame, f"{folder(scene.split)}/{target.stem(scene.frame)}"):
            for pair in pairs:
                chat = Chat(pair, scene.frame, image, *in_english(pair))
                if found := _PLACEHOLDER.search(f"{chat.question} {chat.answer} {chat.label}"):
                    raise target.refuse(pair, f"holds {found[0]}, which a trainer would take for a special token")
                yield chat
        else:
            target.left_out["pairs without a picture"] += len(pairs)
    if not target.images:
        remedy = target.dataset.missing_frames_remedy()
        raise VqlaError(f"No pair of '{target.dataset.name}' has a picture to show a model. {remedy}")


def write_lines(target: Target, records: Iterable[tuple[str, dict[str, Any]]]) -> list[str]:
    """Write each record into the JSON Lines file that it comes with. Returns the files' names."""
    files: dict[str, TextIO] = {}
    with ExitStack() as stack:
        for name, record in records:
            if name not in files:
                files[name] = stack.enter_context(target.file(name).open("w", encoding="ascii", newline="\n"))
            files[name].write(json.dumps(record) + "\n")
    return list(files)
