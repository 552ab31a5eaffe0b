"""The answers that each question allows: what a prompt lists, and what a reply is searched for."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import BaseModel

from vqla_data.questions.names import QUADRANT_SPELLINGS, fold
from vqla_data.questions.templates import FREE, answer_class, question_key
from vqla_data.questions.types import question_type
from vqla_data.schema import NAME_KINDS, QUADRANTS, Question, Vocabulary
from vqla_data.vlm.answers import NO, YES, AnswerReader

COUNT, PRESENCE = "count", "presence"
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_FIXED = {"quadrant": QUADRANTS, PRESENCE: (YES, NO), COUNT: tuple(map(str, range(len(_NUMBER_WORDS))))}
_SPELLINGS = {
    "quadrant": QUADRANT_SPELLINGS,
    PRESENCE: {"true": YES, "false": NO},
    COUNT: {word: str(number) for number, word in enumerate(_NUMBER_WORDS)}
    | dict.fromkeys(("none", "no tools", "no instruments"), "0"),
}


def _free_kind(answer: str) -> str:
    if fold(answer) in (YES, NO):
        return PRESENCE
    return COUNT if answer_class(COUNT, answer)[1].isdecimal() else FREE


class Choices(BaseModel):
    """The classes of each kind of answer, from vocabularies and pairs. It holds no frame, so it can be stored."""

    classes: dict[str, dict[str, str]] = {}
    """For each kind of answer, the spelling of each class by its key."""
    aliases: dict[str, str] = {}
    free_kinds: dict[str, str] = {}
    """For each free question, whether all its answers are yes or no, all are numbers, or neither."""
    _readers: dict[str, AnswerReader] = {}

    def add(self, vocabulary: Vocabulary, pairs: Iterable[Question]) -> None:
        """Allow the vocabulary's names and the pairs' answers. A class keeps its first spelling."""
        answers = defaultdict(list, {kind: [*vocabulary.names(kind)] for kind in (*NAME_KINDS, *vocabulary.tags)})
        distinct = dict.fromkeys((pair.type or FREE, pair.question, pair.answer) for pair in pairs)
        for type, question, answer in distinct:
            if type == FREE:
                kind, asked = _free_kind(answer), question_key(question)
                self.free_kinds[asked] = kind if self.free_kinds.get(asked, kind) == kind else FREE
        for type, question, answer in distinct:
            answers[self.kind(type, question)].append(answer)
        for kind, names in (*answers.items(), *_FIXED.items()):
            for name in dict.fromkeys(names):
                self.classes.setdefault(kind, {}).setdefault(_key(kind, name), name)
        self.aliases |= vocabulary.aliases
        self._readers.clear()

    def kind(self, type: str | None, question: str) -> str:
        """The kind of answer that a question of this type takes."""
        kind = question_type(type or FREE).answer_kind
        return self.free_kinds.get(question_key(question), FREE) if kind == FREE else kind

    def allowed(self, kind: str) -> list[str]:
        """The classes of a kind, in an order that tells nothing of how common they are."""
        return sorted(self.classes.get(kind, {}).values(), key=fold)

    def is_fixed(self, type: str | None) -> bool:
        """Whether a type's answers are the same in every dataset, as the quadrants are."""
        return question_type(type or FREE).answer_kind in _FIXED

    def read(self, type: str | None, question: str, reply: str) -> str | None:
        """The class that a reply to this question gives, or None if it gives no single one."""
        return self.reader(self.kind(type, question)).read(reply, question)

    def reader(self, kind: str) -> AnswerReader:
        """A reader for replies of this kind. A free question may be answered by any name of the vocabulary."""
        if kind not in self._readers:
            spellings: dict[str, str] = {}
            for one in ("quadrant", *NAME_KINDS, FREE) if kind == FREE else (kind,):
                classes = self.classes.get(one, {})
                spellings |= {name: name for name in classes.values()}
                for alias, name in _SPELLINGS.get(one, self.aliases).items():
                    if meant := classes.get(_key(one, name)):
                        spellings[alias] = meant
            names = (name for one in NAME_KINDS for name in self.classes.get(one, {}).values())
            self._readers[kind] = AnswerReader(spellings, names)
        return self._readers[kind]


def _key(kind: str, name: str) -> str:
    return answer_class(kind, name)[1]
