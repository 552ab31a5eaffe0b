"""Checks of one name."""

from vqla_data import limits
from vqla_data.build.boxes import Flag
from vqla_data.questions.names import AnswerKind, Names
from vqla_data.schema import NAME_KINDS, Rule

UNKNOWN = Rule("answer-unknown", "error", "Correct the name, or add it or an alias for it with --vocabulary.")
WRONG_TYPE = Rule("answer-wrong-type", "error", "Give an answer of the kind that the question asks for.")

ARTICLES = {
    "organ": "an organ", "tool": "a tool", "object": "an object", "action": "an action", "target": "a target",
    "quadrant": "a quadrant",
}  # fmt: skip


def check_name(name: str, kind: AnswerKind, names: Names, flag: Flag) -> str | None:
    """The class that a name means, which is a new one if its kind is not closed; None if it cannot be right."""
    if found := names.find(name, kind):
        return found
    misplaced = kind in NAME_KINDS and names.find(name, "quadrant")
    if not misplaced and len(name) <= limits.TEXT_CHARACTERS and (found := names.resolve(name, kind)):
        return found
    if not name.strip():
        flag(UNKNOWN, f"the {kind} has no name")
    elif other := next(iter(names.meanings(name)), None):
        flag(WRONG_TYPE, f"'{name}' is {ARTICLES[other]}, where {ARTICLES.get(kind, f'a {kind}')} is expected")
    else:
        flag(UNKNOWN, f"'{name[:80]}' is not a known {kind}. {names.suggest(name[:80], kind)}")
    return None
