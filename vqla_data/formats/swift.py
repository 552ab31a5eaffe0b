"""ms-swift: `train.jsonl` and the like, with boxes in pixels, which ms-swift converts for the model that it trains."""

from typing import Any

from vqla_data.formats.chats import DROPS, Chat, chats, write_lines
from vqla_data.formats.target import Target, Writer
from vqla_data.vlm.conventions import get_convention

# The families for which ms-swift has a box format. The others' boxes are written into the text.
_CONVERTED = ("pixels", "qwen2-vl", "qwen2.5-vl", "qwen3-vl", "internvl", "florence-2")


def _with_objects(chat: Chat) -> dict[str, Any]:
    if chat.pair.box is None:
        return chat.record(chat.answer) | {"objects": {"ref": [], "bbox": []}}
    objects = {"ref": [chat.label], "bbox": [[float(value) for value in chat.pair.box]]}
    return chat.record(f"{chat.answer}\n<ref-object><bbox>") | {"objects": objects}


def write(target: Target) -> None:
    convention = get_convention(target.boxes or "pixels")

    def record(chat: Chat) -> dict[str, Any]:
        return _with_objects(chat) if convention.name in _CONVERTED else chat.record(chat.reply(convention))

    files = write_lines(target, ((f"{chat.pair.split}.jsonl", record(chat)) for chat in chats(target)))
    file = "unassigned.jsonl" if files == ["unassigned.jsonl"] else "train.jsonl"
    target.notes.append(f"run `swift sft --dataset {file}` in this folder, or set ROOT_IMAGE_DIR to it")


WRITER = Writer(write, DROPS, takes_boxes=True)
