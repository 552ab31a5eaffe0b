"""The one lookup from a name as written to its class."""

import re
import unicodedata
from functools import lru_cache

from vqla_data.errors import nearest
from vqla_data.questions.lexicon import guess_kind
from vqla_data.schema import NAME_KINDS, QUADRANTS, ObjectKind, Vocabulary

AnswerKind = str
"""A `NameKind`, `quadrant`, or the name of a tag."""


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=4096)
def english(name: str) -> str:
    """A class name as it reads in a sentence: `Tissue_Manipulation` is "tissue manipulation". It folds as before."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_", " ", name).split()
    text = " ".join(word.lower() if word.istitle() and word.isascii() and len(word) > 1 else word for word in words)
    return text.replace("specimenbag", "specimen bag")


QUADRANT_SPELLINGS = {
    fold(spelling): quadrant
    for quadrant in QUADRANTS
    for side, level in [quadrant.split("-")]
    for word in (level, {"top": "upper", "bottom": "lower"}[level])
    for spelling in (side + word, word + side)
}


class Names:
    """Looks names up within one kind, so that the action `Suction` and the tool `suction` stay apart.

    `vocabulary` is a copy that grows by the names which `resolve` meets for kinds that are not closed.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary.model_copy(deep=True)
        self._known: dict[AnswerKind, dict[str, str]] = {"quadrant": QUADRANT_SPELLINGS}
        for kind in (*NAME_KINDS, *vocabulary.tags):
            known = {fold(name): name for name in vocabulary.names(kind)}
            aliases = {fold(alias): known[fold(to)] for alias, to in vocabulary.aliases.items() if fold(to) in known}
            self._known[kind] = known | aliases
        self._aliases = {fold(alias): to for alias, to in vocabulary.aliases.items()}
        self._free: dict[str, str] = {}

    def find(self, name: str, kind: AnswerKind) -> str | None:
        """The known class that `name` means."""
        return self._known.get(kind, {}).get(fold(name))

    def meanings(self, name: str) -> dict[AnswerKind, str]:
        """The class that `name` means in each kind that knows it. Tags' values are left out."""
        return {kind: found for kind in ("quadrant", *NAME_KINDS) if (found := self.find(name, kind))}

    def kind_of(self, name: str, said: ObjectKind = "object") -> ObjectKind:
        """Whether a name is anatomy, a tool or neither: by the vocabulary, else by what its source `said` or its words.

        Where the tools are a closed list, an unknown name is taken for a misspelt tool, and so becomes an error.
        """
        closed = self.vocabulary.closed
        kinds: tuple[ObjectKind, ...] = (said, "organ", "tool")
        for kind in kinds:
            if kind != "object" and self.find(name, kind):
                return kind
        if "object" in closed and self.find(name, "object"):
            return "object"
        guess = None if "tool" in closed else guess_kind(english(self._aliases.get(fold(name), name)))
        if said == "organ" or (guess == "organ" and "organ" not in closed):
            return "organ"
        return "tool" if "tool" in (said, guess, *closed) else "object"

    def free_answer(self, answer: str) -> str:
        """A free question's answer: the one class that it can mean, else its first spelling in any letter case."""
        if len(meanings := set(self.meanings(answer).values())) == 1:
            return meanings.pop()
        return answer if meanings else self._free.setdefault(" ".join(answer.casefold().split()), answer)

    def resolve(self, name: str, kind: AnswerKind) -> str | None:
        """Like `find`, but a kind that is not closed takes a new name as a new class."""
        if found := self.find(name, kind):
            return found
        if kind == "quadrant" or kind in self.vocabulary.closed or not fold(name):
            return None
        name = self._aliases.get(fold(name), " ".join(name.split()))
        if not self.find(name, kind):
            if kind not in NAME_KINDS:
                self.vocabulary.tags.setdefault(kind, [])
            self.vocabulary.names(kind).append(name)
            self._known.setdefault(kind, {})[fold(name)] = name
        return self.find(name, kind)

    def suggest(self, name: str, kind: AnswerKind) -> str:
        """A "Did you mean" sentence for a name that was not found."""
        return nearest(name, QUADRANTS if kind == "quadrant" else self.vocabulary.names(kind))
