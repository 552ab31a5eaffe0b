"""The one lookup from a name as written to its class."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Literal, get_args

from pydantic import ValidationError

from vqla_data.errors import VqlaError, nearest
from vqla_data.schema import QUADRANTS, NameKind, Vocabulary
from vqla_data.store.records import explain

AnswerKind = NameKind | Literal["quadrant"]
NAME_KINDS: tuple[NameKind, ...] = get_args(NameKind)


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name).casefold())


_QUADRANT_SPELLINGS = {
    fold(spelling): quadrant
    for quadrant in QUADRANTS
    for side, level in [quadrant.split("-")]
    for word in (level, {"top": "upper", "bottom": "lower"}[level])
    for spelling in (side + word, word + side)
}

# Box formats do not say what is an organ. Unless a vocabulary decides, these are not taken for tools.
_ORGANS = {
    "kidney", "gallbladder", "liver", "cysticduct", "cysticartery", "spleen", "stomach", "pancreas", "colon",
    "smallintestine", "intestine", "bladder", "prostate", "uterus", "ovary", "ureter", "appendix", "lung",
}  # fmt: skip


class Names:
    """Looks names up within one kind, so that the action `Suction` and the tool `suction` stay apart.

    `vocabulary` is a copy that grows by the names which `resolve` meets for kinds that are not closed.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary.model_copy(deep=True)
        self._known: dict[AnswerKind, dict[str, str]] = {"quadrant": _QUADRANT_SPELLINGS}
        for kind in NAME_KINDS:
            known = {fold(name): name for name in vocabulary.names(kind)}
            aliases = {fold(alias): known[fold(to)] for alias, to in vocabulary.aliases.items() if fold(to) in known}
            self._known[kind] = known | aliases
        self._aliases = {fold(alias): to for alias, to in vocabulary.aliases.items()}
        self._free: dict[str, str] = {}

    def find(self, name: str, kind: AnswerKind) -> str | None:
        """The known class that `name` means."""
        return self._known[kind].get(fold(name))

    def meanings(self, name: str) -> dict[AnswerKind, str]:
        """The class that `name` means in each kind that knows it."""
        return {kind: known[fold(name)] for kind, known in self._known.items() if fold(name) in known}

    def is_organ(self, name: str) -> bool:
        if self.find(name, "organ"):
            return True
        return not {"organ", "tool"} & set(self.vocabulary.closed) and fold(name) in _ORGANS

    def free_answer(self, answer: str) -> str:
        """A free question's answer: the one class that it can mean, else its first spelling in any letter case."""
        if len(meanings := self.meanings(answer)) == 1:
            return meanings.popitem()[1]
        return answer if meanings else self._free.setdefault(" ".join(answer.casefold().split()), answer)

    def resolve(self, name: str, kind: AnswerKind) -> str | None:
        """Like `find`, but a kind that is not closed takes a new name as a new class."""
        if found := self.find(name, kind):
            return found
        if kind == "quadrant" or kind in self.vocabulary.closed or not fold(name):
            return None
        name = self._aliases.get(fold(name), " ".join(name.split()))
        if not self.find(name, kind):
            self.vocabulary.names(kind).append(name)
            self._known[kind][fold(name)] = name
        return self.find(name, kind)

    def suggest(self, name: str, kind: AnswerKind) -> str:
        return nearest(name, QUADRANTS if kind == "quadrant" else self.vocabulary.names(kind))


def load_vocabulary(path: Path, base: Vocabulary) -> Vocabulary:
    """A user's TOML file on top of a reader's own names. Each list that it gives is closed."""
    try:
        given = Vocabulary.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise VqlaError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise VqlaError(f"{path} is not a valid vocabulary: {reason}") from error
    names = Names(base.model_copy(update={"closed": [], "aliases": base.aliases | given.aliases}))
    for kind in NAME_KINDS:
        for name in given.names(kind):
            names.resolve(name, kind)
    merged = names.vocabulary
    merged.closed = [kind for kind in NAME_KINDS if kind in base.closed or given.names(kind)]
    # With the tools listed, an alias of something unlisted can only be a slip.
    for alias, name in given.aliases.items():
        known = [name for kind in NAME_KINDS for name in merged.names(kind)]
        if not names.meanings(name) and given.tools:
            raise VqlaError(f"{path}: the alias '{alias}' means '{name}', which is not listed. {nearest(name, known)}")
    if "questions" in given.model_fields_set:
        merged.questions = given.questions
    return merged
