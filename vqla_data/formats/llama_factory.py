"""LLaMA-Factory: `train.jsonl` and the like in its ShareGPT format, and the `dataset_info.json` that declares them."""

import json

from vqla_data.formats.chats import DROPS, chats, chosen_convention, write_lines
from vqla_data.formats.target import Target, Writer

_DECLARATION = {
    "formatting": "sharegpt",
    "columns": {"messages": "messages", "images": "images"},
    "tags": {"role_tag": "role", "content_tag": "content", "user_tag": "user", "assistant_tag": "assistant"},
}
_DEFAULT_MAX_PIXELS = 768 * 768  # LLaMA-Factory shrinks larger pictures, and leaves the text as it is
_COUNT_PIXELS = ("pixels", "qwen2.5-vl")


def write(target: Target) -> None:
    convention, name = chosen_convention(target), target.dataset.name
    records = ((f"{chat.pair.split}.jsonl", chat.record(chat.reply(convention))) for chat in chats(target))
    files = write_lines(target, records)
    info = {f"{name}_{file.removesuffix('.jsonl')}": {"file_name": file, **_DECLARATION} for file in files}
    target.write_text("dataset_info.json", json.dumps(info, indent=2) + "\n")
    target.notes.append(f"set dataset_dir to this folder; its datasets are {', '.join(info)}")
    largest = max(frame.width * frame.height for frame in target.dataset.frames().values())
    if convention.name in _COUNT_PIXELS and largest > _DEFAULT_MAX_PIXELS:
        target.notes.append(f"set image_max_pixels to {largest}, or the pictures will be shrunk from under their boxes")


WRITER = Writer(write, DROPS, takes_boxes=True)
