"""Wrapping a question in a prompt, and taking it out of one."""

import re
from collections.abc import Sequence

from vqla_data.questions.names import english
from vqla_data.vlm.convention import Convention

MOST_CHOICES = 100
"""A longer list of answers is left out of the prompt."""

_PICTURE = re.compile(r"<image(?:[_ ]?\d+)?>|<img>.{0,500}?</img>", re.I)
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!\b[A-H]\.)\s+|\n")
_LEAD_IN = re.compile(r"^(?:[^?]{0,200}\bquestions?\b[^?:]{0,60}|q|user|human):\s*", re.I)
_INSTRUCTION = re.compile(r"(?:please )?(?:you are|you're|act as|answer|respond|reply)\b", re.I)
_ABOUT_THE_REPLY = re.compile(
    r"\b(?:answers?|respon\w+|reply|words?|phrase|concise\w*|brief\w*|bounding box|format|step by step|expert\w*"
    r"|(?:an|ai|helpful) assistant)\b",
    re.I,
)


def prompt(question: str, allowed: Sequence[str], convention: Convention | None) -> str:
    """The question, with the answers that it allows and, given a convention, a request for the box."""
    lines = ["This is a frame of a surgical video.", question]
    if 0 < len(allowed) <= MOST_CHOICES:
        lines.append(f"Answer with exactly one of these: {'; '.join(map(english, allowed))}.")
    else:
        lines.append("Answer with a word or a short phrase.")
    if convention:
        lines.append(f"On a new line, give the bounding box of the object in question as {convention.request}.")
    return "\n".join(lines)


def sentences_of(turn: str) -> list[str]:
    """The sentences of a user's turn, without those that set the model's role or say how to reply."""
    parts = (_LEAD_IN.sub("", part.strip()) for part in _SENTENCE_END.split(_PICTURE.sub("\n", turn)))
    sentences = [part for part in parts if part]
    asks = any(sentence.endswith("?") for sentence in sentences)

    def wraps(sentence: str) -> bool:
        return bool(_INSTRUCTION.match(sentence) or (asks and _ABOUT_THE_REPLY.search(sentence)))

    return [sentence for sentence in sentences if sentence.endswith("?") or not wraps(sentence)] or sentences
