"""Taking a model's reply apart: its reasoning, its boxes, and the words that hold its answer."""

import re
from functools import cache

from vqla_data.vlm.convention import PLAIN, Convention, Numbers
from vqla_data.vlm.conventions import CONVENTIONS, get_convention

UNREADABLE = "the reply could not be read"
"""The note of a prediction whose reply gives no single answer."""

_THINKING_ENDS, _THINKING_STARTS = re.compile(r"</think(?:ing)?>", re.I), re.compile(r"<think(?:ing)?>", re.I)
# From the most binding to the least. Each leaves the rest of its line, or else the next line, to the answer.
_ANNOUNCEMENTS = [
    re.compile(rf"(?:{start})[\s*:#]*+(?=([^\n]{{0,500}}))", re.I | re.M)
    for start in (r"\bfinal answer\b(?: is\b)?", r"<answer>|\\boxed", r"""\banswer(?: is\b|["'* ]{0,4}[:\n])""")
]
_MOST_ANSWERS = 20  # that are read from one reply; a model that is stuck in a loop announces thousands
_TAG = re.compile(r"""</?\|?[\w-]{1,30}\|?>|```\w*|["']\w{1,30}["']\s?:|\bb?box(?:_2d)?\s?[:=]""", re.I)
_BRACKETS = re.compile(r"""[\[\]{}"*`#]|\([\s,]{0,9}\)""")


def without_thinking(reply: str) -> str:
    """What follows the model's reasoning. A reply that was cut off inside a `<think>` block has nothing."""
    return _THINKING_STARTS.split(_THINKING_ENDS.split(reply)[-1])[0]


def words_of(text: str) -> str:
    """The text without its boxes, tags, JSON keys and Markdown. The names that label its boxes stay."""
    text = _BRACKETS.sub(" ", _TAG.sub(" ", PLAIN.sub(" ", text)))
    return "\n".join(filter(None, (" ".join(line.split()).strip(", ") for line in text.splitlines())))


def announced(text: str) -> list[str]:
    """The words after each "Final answer:"; without one, after each `<answer>`, "Answer:" or "The answer is"."""
    for pattern in _ANNOUNCEMENTS:
        said = (words_of(line.partition("</answer>")[0]) for line in pattern.findall(text)[-_MOST_ANSWERS:])
        if found := [words for words in said if words]:
            return found
    return []


def short_answer(reply: str) -> str:
    """A reply's answer as free text, where there are no classes to look for."""
    text = without_thinking(reply)
    return (announced(text) or [words_of(text)])[-1].removesuffix(".").strip()


def box_numbers(reply: str, convention: Convention) -> Numbers | None:
    """The first box of the reply's announced answer, else of all that follows its reasoning."""
    text = without_thinking(reply)
    starts = (match.start() for pattern in _ANNOUNCEMENTS if (match := pattern.search(text)))
    return convention.find(text[next(starts, 0) :]) or convention.find(text)


@cache
def _with_markup() -> list[Convention]:
    return [convention for convention in map(get_convention, CONVENTIONS) if convention.pattern is not PLAIN]


def families_of(reply: str) -> tuple[Convention, ...]:
    """The conventions whose own markup the reply has. Several may share one markup and differ in scale."""
    text = without_thinking(reply)
    return tuple(convention for convention in _with_markup() if convention.pattern.search(text))
