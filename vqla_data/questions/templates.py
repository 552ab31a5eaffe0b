"""From a scene to its QA pairs, and from a question's text back to its template."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from vqla_data.questions.names import AnswerKind
from vqla_data.schema import Box, Origin, QAPair, Scene, Wordings

ANSWER_KINDS: dict[str, AnswerKind] = {"organ": "organ", "action": "action", "location": "quadrant", "tool": "tool"}
FREE = "other"


@lru_cache(maxsize=4096)
def question_key(question: str) -> str:
    """What two questions share when they are the same question."""
    return " ".join(unicodedata.normalize("NFKC", question).casefold().replace("_", " ").split()).rstrip("?. ")


def word(wordings: Wordings, type: str, subject: str = "") -> str:
    """The question of this type about a tool or, for the type `tool`, about a quadrant."""
    return getattr(wordings, type).replace("{quadrant}" if type == "tool" else "{tool}", subject)


@lru_cache(maxsize=64)
def _pattern(wording: str) -> re.Pattern[str]:
    parts = re.split(r"\{tool\}|\{quadrant\}", wording.rstrip("?. "))
    spaced = (r"\s+".join(map(re.escape, re.split(r"\s+", part))) for part in parts)
    return re.compile(r"(?:the\s+)?(\S.*)".join(spaced), re.IGNORECASE)


def match_template(question: str, wordings: Wordings) -> tuple[str, str] | None:
    """The type of a question in the dataset's or the standard wording, and the text that fills its slot."""
    text = " ".join(question.split()).rstrip("?. ")
    for candidates in (wordings, _STANDARD):
        # The longest wording is the most specific one.
        for type in sorted(ANSWER_KINDS, key=lambda type: -len(getattr(candidates, type))):
            if match := _pattern(getattr(candidates, type)).fullmatch(text):
                return type, match[1] if match.lastindex else ""
    return None


_STANDARD = Wordings()


def _generated(scene: Scene, wordings: Wordings) -> Iterator[dict[str, Any]]:
    def pair(type: str, slot: str, subject: str | None, answer: str, box: Box | None, origin: Origin) -> dict[str, Any]:
        question = word(wordings, type, slot)
        return {"type": type, "subject": subject, "question": question, "answer": answer, "box": box, "origin": origin}

    size = scene.frame.width, scene.frame.height
    unasked = [*scene.excluded, *(item for item in scene.objects if item.doubt)]
    shared = {item.box.quadrant(*size) for item in unasked if item.kind == "tool"}
    if scene.templated:
        organs = [item for item in scene.objects if item.kind == "organ" and not item.doubt]
        tools = [item for item in scene.objects if item.kind == "tool" and not item.doubt]
        for organ in organs:
            yield pair("organ", "", organ.name, organ.name, organ.box, organ.origin)
        for tool in tools:
            if tool.action:
                touched = max(organs, key=lambda organ: organ.box.intersection(tool.box).area, default=tool)
                yield pair("action", tool.name, tool.name, tool.action, tool.box.union(touched.box), tool.origin)
        located = [(tool.name, tool.box.quadrant(*size), tool.box, tool.origin) for tool in tools]
        for name, quadrant, box, origin in located:
            yield pair("location", name, name, quadrant, box, origin)
    elif any(question.type == "tool" for question in scene.questions):
        return
    else:
        located = [
            (question.subject, question.answer, question.box, question.origin)
            for question in scene.questions
            if question.type == "location" and question.subject and question.box
        ]
    for name, quadrant, box, origin in located:
        if quadrant not in shared:
            yield pair("tool", quadrant, name, name, box, origin)


def ask(scene: Scene, wordings: Wordings) -> list[QAPair]:
    """The scene's pairs: those written for it, then one for each object and type that applies."""
    video, frame = scene.frame.key
    repeats: Counter[str] = Counter()
    pairs = []
    for fields in (*map(dict, scene.questions), *_generated(scene, wordings)):
        if not fields.get("id"):
            question = fields["question"]
            fields["id"] = f"{video}:{frame}:{zlib.crc32(question.encode()):08x}:{repeats[question]}"
            repeats[question] += 1
        fields["type"] = fields["type"] or FREE
        if fields["id"] not in scene.struck:
            pairs.append(QAPair(**fields, video=video, frame=frame, split=scene.split))
    return pairs
