"""Which questions a model has learned, and the learned question that a natural one is a rewording of."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from pydantic import Field

from vqla_data.errors import first_few
from vqla_data.questions.names import english, fold
from vqla_data.questions.templates import question_key
from vqla_data.questions.types import FREE, STANDARD, question_type
from vqla_data.schema import QUADRANTS, Manifest, QAPair, Record
from vqla_data.scoring.rare import FEWEST_FRAMES
from vqla_train.guard.cues import POLITE_START
from vqla_train.guard.lexicon import Lexicon, words_of
from vqla_train.guard.parsing import QuestionParser, Refusal, Request

OPEN_ENDED_QUESTIONS = 200
"""A stage with more distinct free questions than this teaches a language, not a list of questions."""

Meaning = tuple[str, tuple[str, ...], tuple[str, ...]]


class Passed(NamedTuple):
    """A question as the learner is to be given it, and a note on how it was read, where that was a guess."""

    question: str
    note: str | None = None


def _meaning(request: Request) -> Meaning:
    return request.type, tuple(sorted(set(map(fold, request.names)))), tuple(request.quadrants)


def _content_words(question: str) -> list[str]:
    words = POLITE_START.sub("", " ".join(words_of(question)) + " ").split()
    return [word for word in words if word not in ("a", "an", "the", "please")]


def _digest(*words: str) -> str:
    return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()[:10]


class LearnedQuestions(Record):
    """It holds no free text, and nothing of a question that was asked of only a frame or two, or one of many videos."""

    lexicon: Lexicon = Field(default_factory=Lexicon)
    tools: list[str] = []
    organs: list[str] = []
    understood: list[str] = Field([], description="Questions of only templates, cues and names; the preferred last.")
    others: list[str] = Field([], description="Digests of the other questions.")
    words: list[str] = Field([], description="Digests of the words of open-ended stages.")

    @classmethod
    def from_version_1(cls, subjects: Collection[str], keys: Collection[str]) -> "LearnedQuestions":
        """From what such a model recorded: its pairs' subjects, and the `question_key` of each question."""
        standard = (question_type(type).question({}, one) for type in STANDARD for one in (*subjects, *QUADRANTS))
        spelled = {question_key(question): question for question in standard}
        learned = cls(tools=sorted(subjects))
        learned._add([spelled.get(key, key) for key in sorted(keys)], rare=())
        return learned

    def learn(self, pairs: Sequence[QAPair], manifest: Manifest) -> None:
        """Note a stage's training pairs."""
        vocabulary, named = manifest.vocabulary, {*manifest.labelled, *(pair.subject for pair in pairs)}
        self.lexicon.add(vocabulary)
        self.tools = sorted({*self.tools, *(name for name in vocabulary.tools + vocabulary.objects if name in named)})
        self.organs = sorted({*self.organs, *(name for name in vocabulary.organs if name in named)})
        asked: dict[str, list[QAPair]] = defaultdict(list)
        for pair in pairs:
            asked[pair.question].append(pair)
        fewest_videos = min(2, len({pair.video for pair in pairs}))

        def is_common(some: Sequence[QAPair]) -> bool:
            frames = {pair.key for pair in some}
            return len(frames) >= FEWEST_FRAMES and len({video for video, _ in frames}) >= fewest_videos

        free = [question for question, some in asked.items() if some[0].type == FREE or some[0].answers]
        rare = {question for question, some in asked.items() if not is_common(some)}
        self._add(sorted(asked.keys() - (rare & set(free)), key=lambda text: (len(asked[text]), text)), rare)
        if len(free) > OPEN_ENDED_QUESTIONS:
            by_word: dict[str, list[QAPair]] = defaultdict(list)
            for question in free:
                for word in set(_content_words(question)):
                    by_word[word] += asked[question]
            self.words = sorted({*self.words, *(_digest(word) for word, some in by_word.items() if is_common(some))})

    def _add(self, questions: Sequence[str], rare: Collection[str]) -> None:
        parser, understood, others = QuestionParser(self.lexicon, self.tools, self.organs), [], set(self.others)
        for question in questions:
            request = parser.parse(question)
            if isinstance(request, Request) and not request.prompted and (request.templated or question not in rare):
                understood.append(question)
            elif question not in rare:
                others.add(_digest(*_content_words(question)))
        self.understood = [*(question for question in self.understood if question not in understood), *understood]
        self.others = sorted(others)


class QuestionGuard:
    """Lets through the questions that a model has learned, each in its learned wording."""

    def __init__(self, learned: LearnedQuestions, own_parser: QuestionParser | None = None) -> None:
        """A learner with its `own_parser` and names to detect is also given the other questions that it understands."""
        self.learned, self.own_parser = learned, own_parser
        self.parser = own_parser or QuestionParser(learned.lexicon, learned.tools, learned.organs)

    @cached_property
    def _wordings(self) -> dict[Meaning, str]:
        requests = ((question, self.parser.parse(question)) for question in self.learned.understood)
        return {_meaning(request): question for question, request in requests if isinstance(request, Request)}

    def check(self, question: str) -> Passed | Refusal:
        """The question to give the learner, or why it must not be answered."""
        words = _content_words(question)
        if question in self.learned.understood or _digest(*words) in self.learned.others:
            return Passed(question)
        request = self.parser.parse(question)
        if isinstance(request, Request) and request.prompted:
            request = Refusal("only one of these sentences was understood; ask it alone")
        if isinstance(request, Request):
            # Where a dataset could not tell tools from other objects, its questions stand in for those about tools.
            alike = replace(request, type={"tool": "object", "object": "tool"}.get(request.type, request.type))
            if wording := self._wordings.get(_meaning(request)) or self._wordings.get(_meaning(alike)):
                return Passed(
                    wording, f"'{request.subject}' was read as {request.names[0]}" if request.guessed else None
                )
            if self.own_parser and (self.own_parser.tools or self.own_parser.organs):
                return Passed(question)
            request = Refusal(self._never_learned(request))
        return Passed(question) if words and set(self.learned.words) >= set(map(_digest, words)) else request

    def _never_learned(self, request: Request) -> str:
        alike = [question for meaning, question in self._wordings.items() if meaning[0] == request.type]
        if not alike:
            example = next(reversed(self._wordings.values()), None)
            return f"{english(request.type)} questions were never learned" + (f"; try '{example}'" if example else "")
        if len(request.names) > 1:
            return f"'{request.subject}' may mean {first_few(request.names)}; ask about one of them"
        return f"this {english(request.type)} question was never learned; one that was is '{alike[-1]}'"
