"""The records of a conversation file, in LLaVA's, ShareGPT's, ms-swift's and TRL's shapes."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pydantic import AliasChoices, Field

from vqla_data.formats.entries import Entry, parse_json
from vqla_data.source import UNREADABLE, BadRecord, Source
from vqla_data.vlm.convention import Numbers

_USER, _ASSISTANT = ("user", "human"), ("assistant", "gpt", "model")


class _Part(Entry):
    text: str | None = None
    image: str | None = None


class _Turn(Entry):
    role: str = Field(validation_alias=AliasChoices("role", "from"))
    content: str | list[_Part] = Field(validation_alias=AliasChoices("content", "value"))

    @property
    def parts(self) -> list[_Part]:
        return [_Part(text=self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.text)


class _Objects(Entry):
    """ms-swift's names and boxes, which fill `<ref-object>` and `<bbox>` in their order."""

    ref: list[str] = []
    bbox: list[Numbers] = []
    bbox_type: Literal["real", "norm1"] | None = None


class Exchange(NamedTuple):
    """A user's turn and the reply to it."""

    turn: str
    reply: str
    numbers: Numbers | None = None
    """The reply's first box, if the record keeps it apart from the text; it then follows `convention`."""
    convention: str = "pixels"


class ChatRecord(Entry):
    """One picture and a conversation about it."""

    images: str | list[str] | None = Field(
        None, validation_alias=AliasChoices("image", "images", "file_name", "file_names")
    )
    turns: list[_Turn] = Field(validation_alias=AliasChoices("conversations", "messages"))
    objects: _Objects | None = None
    split: str | None = None
    width: int | None = None
    height: int | None = None

    def image(self) -> str:
        """The name of its one picture."""
        names = [self.images] if isinstance(self.images, str) else self.images
        names = names or [part.image for turn in self.turns for part in turn.parts if part.image]
        if len(names) != 1:
            raise BadRecord(UNREADABLE, f"the record names {len(names)} pictures; a question is about exactly one")
        return names[0]

    def exchanges(self) -> list[Exchange]:
        """Each user's turn with its reply. System turns are passed over."""
        turns = [turn for turn in self.turns if turn.role.strip().lower() != "system"]
        roles = [turn.role.strip().lower() for turn in turns]
        if not (turns and len(turns) % 2 == 0 and set(roles[::2]) <= {*_USER} and set(roles[1::2]) <= {*_ASSISTANT}):
            raise BadRecord(UNREADABLE, f"the turns are {', '.join(roles[:9]) or 'none'}, not questions with replies")
        objects = self.objects or _Objects()
        names, boxes = iter(objects.ref), iter(objects.bbox)

        def filled(text: str) -> tuple[str, list[Numbers | None]]:
            first, *rest = text.split("<ref-object>")
            found = [next(boxes, None) for _ in range(text.count("<bbox>"))] if objects.bbox else []
            return first + "".join(next(names, "") + part for part in rest), found

        exchanges, convention = [], "fractions" if objects.bbox_type == "norm1" else "pixels"
        for asked, answered in zip(turns[::2], turns[1::2], strict=True):
            turn, regions = filled(asked.text)
            for region in regions:
                turn = turn.replace("<bbox>", str(list(region or ())), 1)
            reply, found = filled(answered.text)
            exchanges.append(Exchange(turn, reply, next(iter(found), None), convention))
        return exchanges


def _is_chat(entry: Any) -> bool:
    return isinstance(entry, dict) and any(key.strip().lower() in ("conversations", "messages") for key in entry)


def _documents(source: Source, file: str) -> Iterator[tuple[int | None, Any]]:
    """The file's one JSON value or, whatever its suffix, each of its lines."""
    text = source.read_text(file)
    try:
        yield None, parse_json(text)
        return
    except BadRecord:
        if not (file.lower().endswith(".jsonl") or text.lstrip().partition("\n")[0].rstrip().endswith("}")):
            raise
    for line, content in enumerate(text.split("\n"), 1):
        with source.record(file, line):
            if content.strip():
                yield line, parse_json(content)


def entries(source: Source, file: str) -> list[tuple[int | None, str, Any]]:
    """Each entry of a file with its line and a name for it; none if the file holds no conversation at all."""
    found: list[tuple[int | None, str, Any]] = []
    for line, document in _documents(source, file):
        if isinstance(document, list):
            found += ((line, f"entry {place:,}", entry) for place, entry in enumerate(document, 1))
        else:
            found.append((line, "the record", document))
    return found if any(_is_chat(entry) for _, _, entry in found) else []
