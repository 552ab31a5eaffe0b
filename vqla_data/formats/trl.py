"""TRL: a Hugging Face image folder, which `datasets.load_dataset` opens with the columns `images` and `messages`."""

from typing import Any

from vqla_data.formats.chats import DROPS, Chat, chats, chosen_convention, write_lines
from vqla_data.formats.hf import FOLDERS
from vqla_data.formats.target import Target, Writer


def write(target: Target) -> None:
    convention = chosen_convention(target)

    def row(chat: Chat) -> tuple[str, dict[str, Any]]:
        folder, _, image = chat.image.partition("/")
        messages = [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": chat.question}]},
            {"role": "assistant", "content": [{"type": "text", "text": chat.reply(convention)}]},
        ]
        # `datasets` turns `file_names` into the column `images`.
        return f"{folder}/metadata.jsonl", {"file_names": [image], "id": chat.pair.id, "messages": messages}

    write_lines(target, map(row, chats(target, FOLDERS.__getitem__)))
    target.notes.append('open it with `datasets.load_dataset("imagefolder", data_dir=FOLDER)`')


WRITER = Writer(write, DROPS, takes_boxes=True)
