"""What a question asks for: by the stages' own templates or, failing those, by its words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from vqla_data.questions.names import fold
from vqla_data.questions.templates import match_template
from vqla_data.schema import QUADRANTS, Record, Vocabulary, Wordings

LONGEST_NAME = 8
"""In words."""
TYPO_LIKENESS = 0.85


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FILLER = _set(
    "a an the this that these those is are s be being it its there here in on at of to for from by with me us i we you "
    "can could would do does please tell currently current now exactly image picture frame photo scene view "
    "video screen shown seen see visible present surgical what whats which"
)
LOCATION = _set(
    "where wheres whereabouts locate located location localise localize position positioned placed situated find "
    "found show point highlight mark detect"
)
REGION = _set("quadrant corner side part area region")
ACTION = _set("state status action activity doing performing performed happening")
TOOL = _set("tool tools instrument instruments device object")
ORGAN = _set("organ organs tissue anatomy anatomical structure")
NAMING = _set("name identify kind type used use using appears located")
CUES = FILLER | LOCATION | REGION | ACTION | TOOL | ORGAN | NAMING
OPERATING = _set("operated operating operation worked working treated surgery surgeon under undergoing target upon")
YES_OR_NO = _set("is are does do can")
OTHER_QUESTION = _set("why when who how many much not no should will next before after")
SIDES = {"left": "left", "right": "right"}
LEVELS = {"top": "top", "upper": "top", "bottom": "bottom", "lower": "bottom"}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True)
class Request:
    """A question that the detectors can be asked."""

    type: str
    """organ, action, location, tool or presence."""
    subject: str = ""
    """The object asked about, in the question's words."""
    names: list[str] = field(default_factory=list)
    """The learned names that the subject may mean."""
    guessed: bool = False
    """Whether the subject is only like those names."""
    quadrants: Sequence[str] = QUADRANTS
    templated: bool = False


class Lexicon(Record):
    """The names and wordings of all stages, sorted so that their order leaves no trace."""

    names: list[str] = []
    aliases: list[tuple[str, str]] = []
    wordings: list[Wordings] = []

    def add(self, vocabulary: Vocabulary) -> None:
        self.names = sorted({*self.names, *vocabulary.tools, *vocabulary.organs})
        self.aliases = sorted({*self.aliases, *vocabulary.aliases.items()})
        if vocabulary.questions not in self.wordings:
            self.wordings = sorted([*self.wordings, vocabulary.questions], key=lambda own: sorted(own.items()))


def _quadrants(words: Sequence[str]) -> list[str]:
    """Those that the words name: one, the two of a half, or all four."""
    text = re.sub(
        r"\b(top|upper|bottom|lower|left|right)(?=(top|upper|bottom|lower|left|right)\b)", r"\1 ", " ".join(words)
    )
    sides, levels = ({table[word] for word in text.split() if word in table} for table in (SIDES, LEVELS))
    return [q for q in QUADRANTS if q.split("-")[0] in (sides or SIDES) and q.split("-")[1] in (levels or LEVELS)]


def _is_place(word: str) -> bool:
    return word in REGION or word in ("hand", "half") or len(_quadrants([word])) < len(QUADRANTS)


class QuestionReader:
    def __init__(self, language: Lexicon, tools: list[str], organs: list[str]) -> None:
        self.wordings, self.tools, self.learned = language.wordings, tools, [*tools, *organs]
        self.spellings: dict[str, list[str]] = {}
        """From each folded name or alias to the learned names that it means, which may be none."""
        for spelling, name in [*((name, name) for name in (*language.names, *self.learned)), *language.aliases]:
            meant = self.spellings.setdefault("".join(words_of(spelling)), [])
            meant += [known for known in self.learned if fold(known) == fold(name) and known not in meant]

    def _mention(self, words: list[str]) -> tuple[list[str], list[str]] | None:
        """The longest run of words that is a name, and the learned names that it means."""
        for length in range(min(LONGEST_NAME, len(words)), 0, -1):
            for start in range(len(words) - length + 1):
                run = words[start : start + length]
                for spelling in ("".join(run), "".join(run).removesuffix("s"), "".join(run) + "s"):
                    if spelling in self.spellings:
                        return run, self.spellings[spelling]
        return None

    def _resembling(self, words: list[str]) -> list[str]:
        """The learned names of which the words are a part ("needle driver", "bag") or a misspelling."""
        if parts := [
            name
            for name in self.learned
            if set(words) <= set(words_of(name)) or (len("".join(words)) > 2 and fold(name).endswith("".join(words)))
        ]:
            return parts
        close = get_close_matches("".join(words), self.spellings, 1, TYPO_LIKENESS)
        return self.spellings[close[0]] if close else []

    def _about(self, type: str, words: list[str]) -> Request:
        """A request about the object that the words name, perhaps with its place: "left grasper"."""
        name, names = self._mention(words) or ([], None)
        subject = [word for word in words if word in name or not _is_place(word)]
        quadrants = _quadrants([word for word in words if word not in name])
        if names is None:
            names = self._resembling(subject) if subject else []
        return Request(type, " ".join(subject), names, subject != name, quadrants)

    def _by_template(self, question: str) -> Request | None:
        """Of several stages' templates that fit, the one that leaves least to its slot."""
        matches = filter(None, (match_template(question, wordings) for wordings in self.wordings))
        for type, slot in sorted(matches, key=lambda match: len(match[1])):
            words = words_of(slot)
            if type in ("action", "location"):
                return replace(self._about(type, words), templated=True)
            if all(map(_is_place, words)):
                return Request(type, quadrants=_quadrants(words), templated=True)
        return None

    def _by_words(self, words: list[str]) -> Request | None:
        name = (self._mention(words) or [[]])[0]
        cues = set(words) - set(name)
        if not words or cues & OTHER_QUESTION:
            return None
        subject = [word for word in words if word in name or word not in CUES]
        yes_or_no = words[0] in YES_OR_NO and not cues & (LOCATION - {"located"} | {"what", "which"})
        if not name and not yes_or_no and not cues & ACTION:
            if cues & ORGAN and set(subject) <= OPERATING:
                return Request("organ")
            if all(map(_is_place, subject)) and (subject or cues & TOOL):
                if cues & {"where", "wheres"} or (cues & (LOCATION | REGION) and not subject):
                    return Request("location", "tool", self.tools, quadrants=_quadrants(subject))
                return Request("tool", quadrants=_quadrants(subject))
        if yes_or_no:
            request = self._about("presence", subject)
            only_an_object = not request.guessed if name else bool(request.names)
            return request if only_an_object and not cues & ACTION else None
        if cues & ACTION or {"used", "for"} <= cues:
            request = self._about("action", subject)
            if cues & TOOL and not request.subject:
                return Request("action", "tool", self.tools, quadrants=request.quadrants)
            return request
        if cues & LOCATION or (cues & REGION and name and subject == name):
            return self._about("location", subject)
        return None

    def read(self, question: str) -> Request | None:
        """None for a question of any other kind."""
        templated = self._by_template(question)
        if templated and not templated.guessed:
            return templated
        request = self._by_words(re.sub(r"\bright (now|here)\b", "", " ".join(words_of(question))).split()) or templated
        return request if request and (request.subject or request.type in ("organ", "tool")) else None
