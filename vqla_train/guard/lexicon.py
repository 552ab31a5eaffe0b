"""The names and wordings that a model has met, and finding a name among a question's words."""

import json
import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from vqla_data.questions.names import english, fold
from vqla_data.schema import Record, Vocabulary, Wordings

LONGEST_NAME = 8
"""In words."""
TYPO_SIMILARITY = 0.85

SYNONYMS = (
    ("clipper", "clip applier", "clip applicator"),
    ("irrigator", "suction irrigator", "suction", "sucker", "aspirator"),
    ("specimen bag", "retrieval bag", "endobag"),
    ("bipolar", "bipolar forceps"),
    ("grasper", "grasping forceps"),
    ("hook", "l hook", "cautery hook", "hook cautery", "electrocautery hook", "hook electrode", "monopolar hook"),
    ("needle driver", "needle holder", "large needle driver"),
    ("calot triangle", "calot s triangle", "triangle of calot", "hepatocystic triangle"),
)
"""Each group names one thing, unless a dataset has classes of their own for two of its words."""
STANDS_ALONE = frozenset({"bipolar", "monopolar", "prograsp", "maryland", "cadiere", "harmonic", "ultrasound"})
"""First words of a name that mean the instrument. Others do not: a needle is no needle driver."""


def words_of(text: str) -> list[str]:
    """The words of a text in lower case, without punctuation."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


class Lexicon(Record):
    """The names, tags and wordings of all stages, sorted so that their order leaves no trace."""

    names: list[str] = []
    tags: list[str] = []
    aliases: list[tuple[str, str]] = []
    wordings: list[Wordings] = []

    def add(self, vocabulary: Vocabulary) -> None:
        self.names = sorted({*self.names, *vocabulary.tools, *vocabulary.organs, *vocabulary.objects})
        self.tags = sorted({*self.tags, *vocabulary.tags})
        self.aliases = sorted({*self.aliases, *vocabulary.aliases.items()})
        if vocabulary.questions not in self.wordings:
            self.wordings = sorted([*self.wordings, vocabulary.questions], key=json.dumps)


class NameFinder:
    """From words to the learned names that they mean. A name that was met but not learned means none."""

    def __init__(self, lexicon: Lexicon, learned: Sequence[str]) -> None:
        self.learned = learned
        self._spellings: dict[str, list[str]] = {}
        for spelling, name in [*((name, name) for name in (*lexicon.names, *learned)), *lexicon.aliases]:
            meant = self._spellings.setdefault("".join(words_of(spelling)), [])
            meant += [known for known in learned if fold(known) == fold(name) and known not in meant]
        for group in SYNONYMS:
            meant = [name for name in learned if fold(name) in map(fold, group)]
            self._spellings |= {fold(word): meant for word in group if meant and fold(word) not in self._spellings}

    def exact(self, words: Sequence[str]) -> list[str] | None:
        """What the words mean if they spell a name, with or without its final s; else None."""
        text = "".join(words)
        return self._spellings.get(text, self._spellings.get(f"{text}s"))

    def plural(self, words: Sequence[str]) -> list[str] | None:
        """What the words mean if they are the plural of a name; else None."""
        return self._spellings.get("".join(words)[:-1]) if words[-1].endswith("s") and len(words[-1]) > 1 else None

    def shortened(self, words: Sequence[str]) -> list[str]:
        """The learned names of which the words are a short form: "needle driver", "bag"."""
        stems = [word.removesuffix("s") for word in words]
        spelled = {name: [word.removesuffix("s") for word in words_of(english(name))] for name in self.learned}
        return [
            name
            for name, parts in spelled.items()
            if set(stems) <= set(parts) and (stems[-1] == parts[-1] or STANDS_ALONE.issuperset(words))
        ]

    def misspelled(self, word: str) -> list[str]:
        """The learned names that a word means if it has a slip in it."""
        # "slipper", "clipped" and "clipper2" are other words, not slips of the finger for "clipper".
        if word.endswith("ed") or not word.isalpha():
            return []
        alike = [spelling for spelling in self._spellings if spelling[:1] == word[0]]
        close = get_close_matches(word, alike, 1, TYPO_SIMILARITY)
        return self._spellings[close[0]] if close else []
