"""From a scene to its QA pairs, and from a question's text back to its type."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from vqla_data.questions.names import AnswerKind, english
from vqla_data.questions.types import FREE, STANDARD, TYPES, QuestionType, question_type
from vqla_data.schema import NAME_KINDS, Origin, QAPair, Question, Scene, Wordings

__all__ = ["ANSWER_KINDS", "FREE", "answer_class", "ask", "has_pairs", "in_english", "match_template", "question_key"]

ANSWER_KINDS: dict[str, AnswerKind] = {
    name: type.answer_kind for name, type in TYPES.items() if type.answer_kind in (*NAME_KINDS, "quadrant")
}
"""The types that are about one object, and whose answers are a quadrant or a name of the vocabulary."""
_PROMPT_BOUNDARY = re.compile(r"(?<=\?)(?=[^?])|(?<=\w{3}[.!:])\s+|\n|</?(?:image|img)_?\d*>|<\|\w+\|>|^Q:")


@lru_cache(maxsize=4096)
def question_key(question: str) -> str:
    """What two questions share when they are the same question."""
    return " ".join(unicodedata.normalize("NFKC", question).casefold().replace("_", " ").split()).rstrip("?. ")


@lru_cache(maxsize=4096)
def answer_class(type: str, answer: str) -> tuple[AnswerKind, str]:
    """The class of an answer to a question of this type: its kind, and what all its spellings share."""
    found = question_type(type)
    return found.answer_kind, found.answer_key(answer)


@lru_cache(maxsize=256)
def _pattern(wording: str, slot: str) -> re.Pattern[str]:
    def literal(text: str) -> str:
        return r"\s+".join("an?" if word == "a" else re.escape(word) for word in re.split(r"\s+", text))

    text = wording.rstrip("?. ")
    return re.compile(r"(?:the\s+)?(\S.*)".join(map(literal, text.split(slot) if slot else [text])), re.IGNORECASE)


def _match_sentence(sentence: str, wordings: Wordings, types: list[QuestionType]) -> tuple[str, str] | None:
    text = " ".join(sentence.split()).rstrip("?. ")
    for own in (wordings, {}) if wordings else (wordings,):
        # The wording with the most fixed text is the most specific one.
        for type in sorted(types, key=lambda type: len(type.slot) - len(type.wording_in(own))):
            if match := _pattern(type.wording_in(own), type.slot).fullmatch(text):
                return type.name, match[1] if match.lastindex else ""
    return None


def match_template(question: str, wordings: Wordings, types: Iterable[str] = STANDARD) -> tuple[str, str] | None:
    """Which of `types` a question has, in the dataset's or the standard wording, and the text that fills its slot.

    A prompt around the question, such as "<image>" or "Reply in one word.", is passed over.
    """
    candidates = list(map(question_type, types))
    whole = _match_sentence(question, wordings, candidates)
    if whole and not _PROMPT_BOUNDARY.search(whole[1]):
        return whole
    sentences = [text for text in _PROMPT_BOUNDARY.split(question) if text.strip()]
    matches = [match for text in sentences if (match := _match_sentence(text, wordings, candidates))]
    return matches[0] if len(matches) == 1 and sum("?" in text for text in sentences) <= 1 else None


def in_english(pair: Question) -> tuple[str, str]:
    """A pair's question and answer for a language model: `bipolar_forceps` becomes "bipolar forceps".

    Free questions stay as they were written. The answer keeps its class.
    """
    if pair.type in (None, FREE) or pair.answers:
        return pair.question, pair.answer
    question = pair.question
    if pair.subject and english(pair.subject) != pair.subject:
        question = re.sub(rf"(?<!\w){re.escape(pair.subject)}(?!\w)", lambda name: english(name[0]), question)
    return question, english(pair.answer)


def _generated(scene: Scene, wordings: Wordings) -> Iterator[dict[str, Any]]:
    imported = set() if scene.templated else {question.type for question in scene.questions}
    for name in STANDARD if scene.question_types is None else scene.question_types:
        type = question_type(name)
        for answer, filler, subject, box, origin in () if name in imported else type.drafts(scene):
            text = type.question(wordings, filler)
            yield {"type": name, "subject": subject, "question": text, "answer": answer, "box": box, "origin": origin}


def _is_wanted(scene: Scene, type: str, origin: Origin) -> bool:
    """--questions chooses among imported pairs too. Those that an annotator wrote are always asked."""
    return scene.question_types is None or origin != "imported" or type in scene.question_types


def has_pairs(scene: Scene) -> bool:
    """Whether anything is asked about the scene. Quicker than `ask`."""
    if scene.struck:
        return bool(ask(scene, {}))
    written = (_is_wanted(scene, question.type or FREE, question.origin) for question in scene.questions)
    return any(written) or any(_generated(scene, {}))


def ask(scene: Scene, wordings: Wordings) -> list[QAPair]:
    """The scene's pairs: those written for it, then those of each of its `question_types`."""
    video, frame = scene.frame.key
    repeats: dict[str, int] = {}
    pairs = []
    for fields in (*map(dict, scene.questions), *_generated(scene, wordings)):
        if not fields.get("id"):
            question = fields["question"]
            repeats[question] = repeat = repeats.get(question, -1) + 1
            fields["id"] = f"{video}:{frame}:{zlib.crc32(question.encode()):08x}:{repeat}"
        fields["type"] = fields["type"] or FREE
        if fields["id"] not in scene.struck and _is_wanted(scene, fields["type"], fields["origin"]):
            pairs.append(QAPair(**fields, video=video, frame=frame, split=scene.split))
    return pairs
