"""What a question asks for: by a stage's own template, in any language, or else by its English words.

Every word must be understood. So "Where is the other grasper?" is refused, and not read as "Where is the grasper?".
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from vqla_data.errors import first_few
from vqla_data.questions.templates import match_template
from vqla_data.questions.types import TYPES, question_type
from vqla_data.schema import QUADRANTS
from vqla_train.guard import cues
from vqla_train.guard.cues import Cue
from vqla_train.guard.lexicon import LONGEST_NAME, Lexicon, NameFinder, words_of

UNKNOWN = "unknown"
UNLIKE_ANY = "questions like this one were never learned"
SEVERAL = "this asks about several things, and an answer holds one; ask about one name or one corner"


@dataclass(frozen=True)
class Request:
    """A question that was understood."""

    type: str
    """A question type or a tag. Where an organ is, is `location` too."""
    subject: str = ""
    """The object asked about, in the question's words."""
    names: list[str] = field(default_factory=list)
    """The learned names that the subject may mean."""
    guessed: bool = False
    """Whether the subject is only like those names."""
    quadrants: Sequence[str] = QUADRANTS
    templated: bool = False
    prompted: bool = False
    """Whether other sentences stand around the template. They were not read."""


class Refusal(NamedTuple):
    """Why a question or a picture gets the answer `unknown`."""

    reason: str
    unknown_name: bool = False
    """Whether all was understood but the name that is asked about."""


class _Token(NamedTuple):
    cue: Cue | None
    """None for a word that is not understood."""
    text: str
    names: Sequence[str] = ()
    guessed: bool = False


_NAMES = {Cue.NAME, Cue.NAMES, Cue.A_NAME}
_ALWAYS_ALLOWED = {Cue.FILLER, Cue.WHAT, Cue.VISIBLE}
_PLACED = {Cue.PLACE, Cue.REGION, Cue.LOCATED}
_WORK = {Cue.USED, Cue.SURGERY}
# The type, the cues that it needs, and the other cues that it allows. The first that fits is taken.
_RULES: list[tuple[str, set[Cue], set[Cue]]] = [
    ("count", {Cue.COUNT, Cue.TOOLS}, _WORK),
    ("count", {Cue.COUNT, Cue.TOOL}, set()),
    ("phase", {Cue.PHASE}, _WORK),
    ("tag", {Cue.TAG}, _WORK),
    *(
        ("presence", {Cue.YES_OR_NO, name, seen}, _PLACED | _WORK)
        for name in _NAMES
        for seen in (Cue.VISIBLE, Cue.PLACE, Cue.USED)
    ),
    *(
        rule
        for subject in (Cue.NAME, Cue.TOOL)
        for rule in (
            ("action", {subject, Cue.ACTION}, _PLACED | _WORK),
            ("action", {subject, Cue.HOW, Cue.USED}, _PLACED | _WORK),
            ("location", {subject, Cue.WHERE}, _PLACED),
        )
    ),
    ("target", {Cue.NAME, Cue.WORKED_ON}, _PLACED | _WORK | {Cue.ORGAN}),
    ("target", {Cue.NAME, Cue.ORGAN, Cue.USED}, _PLACED | _WORK),
    ("location", {Cue.A_NAME, Cue.WHERE}, _PLACED),
    ("location", {Cue.NAME, Cue.WHAT, Cue.REGION}, {Cue.LOCATED}),
    ("location", {Cue.TOOL, Cue.WHAT, Cue.REGION}, {Cue.LOCATED}),
    ("tool", {Cue.TOOL, Cue.WHAT}, _PLACED | _WORK),
    ("tool", {Cue.TOOL, Cue.PLACE}, _PLACED),
    ("tool", {Cue.PLACE, Cue.WHAT}, _PLACED | {Cue.USED}),
    ("organ", {Cue.ORGAN}, _WORK | {Cue.WORKED_ON}),
    ("organ", {Cue.WORKED_ON, Cue.WHAT}, {Cue.SURGERY}),
]


def _fitting_type(found: set[Cue | None]) -> str | None:
    return next((type for type, needs, allows in _RULES if needs <= found <= needs | allows | _ALWAYS_ALLOWED), None)


def _split_places(words: Sequence[str]) -> list[str]:
    """The words, with "topright" as two."""
    place = "|".join(cues.PLACES)
    return re.sub(rf"\b({place})({place})\b", r"\1 \2", " ".join(words)).split()


def _quadrants(tokens: Sequence[_Token]) -> list[str]:
    """Those that the tokens name: one, the two of a half, or all four. None if they contradict each other."""
    places = {cues.PLACES[token.text] for token in tokens if token.cue is Cue.PLACE}
    return [quadrant for quadrant in QUADRANTS if places <= set(quadrant.split("-"))]


class QuestionParser:
    """Reads questions for a model that has learned these tools and organs."""

    def __init__(self, lexicon: Lexicon, tools: Sequence[str], organs: Sequence[str]) -> None:
        self.lexicon, self.tools, self.organs = lexicon, list(tools), list(organs)
        self._names = NameFinder(lexicon, [*tools, *organs])
        self._tags = {tuple(words_of(tag)): tag for tag in lexicon.tags if tag != "phase"}

    def parse(self, question: str) -> Request | Refusal:
        """What the question asks for, or why that cannot be told. Whether its type was learned is not checked."""
        templated = self._by_template(question)
        if isinstance(templated, Request):
            return templated
        request = self._by_words(words_of(question))
        return request if templated is None or isinstance(request, Request) else templated

    def _by_template(self, question: str) -> Request | Refusal | None:
        """Of several stages' templates that fit, the one that leaves least to its slot."""
        matches = [
            (*match, wordings)
            for wordings in self.lexicon.wordings or [{}]
            if (match := match_template(question, wordings, [*TYPES, *self.lexicon.tags]))
        ]
        if not matches:
            return None
        name, filler, wordings = min(matches, key=lambda match: len(match[1]))
        type, words = question_type(name), words_of(filler)
        names = self._names.exact(words) if words else None
        tokens = [_Token(Cue.NAME, " ".join(words), names)] if names else self._tokens(words)
        by_place = type.slot == "{quadrant}"
        needed = {Cue.PLACE} if by_place else {Cue.NAME} if type.slot else set()
        if not needed <= {token.cue for token in tokens} <= needed | {Cue.FILLER, Cue.PLACE, Cue.REGION}:
            return None if by_place else self._refuse(tokens, about_a_name=True)
        request = self._request("location" if name == "anatomy" else name, tokens)
        read = {"a", "an", "the", *words_of(f"{type.wording} {type.wording_in(wordings)} {filler}")}
        prompted = not read.issuperset(words_of(question))
        return replace(request, templated=True, prompted=prompted) if isinstance(request, Request) else request

    def _by_words(self, words: list[str]) -> Request | Refusal:
        text = cues.POLITE_START.sub("", " ".join(words) + " ")
        if cues.IS_THIS_A.match(text) or not (words := re.sub("^show ", "locate ", text).split()):
            return Refusal(UNLIKE_ANY)
        opening = words[0] in cues.YES_OR_NO_STARTS
        tokens = self._tokens(["shown" if word == "show" else word for word in words[words[0] in ("if", "whether") :]])
        found = {token.cue for token in tokens}
        if opening and not found & {Cue.WHAT, Cue.WHERE, Cue.COUNT}:
            found.add(Cue.YES_OR_NO)
        if type := _fitting_type(found):
            return self._request(type, tokens)
        if _fitting_type({{Cue.TOOLS: Cue.TOOL, Cue.NAMES: Cue.NAME}.get(cue, cue) for cue in found if cue}):
            return Refusal(SEVERAL) if None not in found else self._refuse(tokens)
        return self._refuse(tokens, about_a_name=bool(_fitting_type({cue or Cue.NAME for cue in found})))

    def _request(self, type: str, tokens: list[_Token]) -> Request | Refusal:
        named, quadrants = [token for token in tokens if token.cue in _NAMES], _quadrants(tokens)
        tags = {self._tags[tuple(token.text.split())] for token in tokens if token.cue is Cue.TAG}
        if len(named) > 1 or len(tags) > 1 or not quadrants:
            return Refusal(SEVERAL)
        if not named:
            any_tool = type in ("action", "location")
            type = tags.pop() if type == "tag" else type
            return Request(type, "tool" * any_tool, self.tools if any_tool else [], quadrants=quadrants)
        (name,) = named
        if not name.names:
            return self._never_learned(name.text)
        if type == "location" and len(quadrants) < len(QUADRANTS) and set(name.names) <= set(self.organs):
            return Refusal("the side of an organ was never learned")  # the left kidney need not be on the left
        return Request(type, name.text, list(name.names), name.guessed, quadrants)

    def _refuse(self, tokens: list[_Token], about_a_name: bool = False) -> Refusal:
        unknown = [token.text for token in tokens if token.cue is None]
        if about_a_name and len(unknown) == 1 and not any(token.cue in _NAMES for token in tokens):
            return self._never_learned(unknown[0])
        if unknown:
            return Refusal(f"{UNLIKE_ANY}: the model does not understand {first_few(map(repr, unknown), 3)}")
        return Refusal(UNLIKE_ANY)

    def _never_learned(self, name: str) -> Refusal:
        known = first_few([*self.tools, *self.organs], 12) or "no names"
        return Refusal(f"'{name}' was never learned; the model knows {known}", unknown_name=True)

    def _tokens(self, words: list[str]) -> list[_Token]:
        tokens: list[_Token] = []
        for may_name, group in groupby(
            self._longest_matches(_split_places(words)), lambda one: one.cue in {None, *_NAMES}
        ):
            run = list(group)
            text, unknown = " ".join(token.text for token in run), [token.cue is None for token in run]
            if not may_name or not any(unknown):
                tokens += run
            elif names := self._names.shortened(text.split()) or (
                all(unknown) and self._names.misspelled(text.replace(" ", ""))
            ):
                tokens.append(_Token(Cue.NAME, text, names, guessed=True))
            else:
                tokens += [_Token(None, text)] if all(unknown) else run
        return list(_in_context(tokens))

    def _longest_matches(self, words: list[str]) -> Iterator[_Token]:
        start = 0
        while start < len(words):
            runs = (tuple(words[start : start + length]) for length in range(LONGEST_NAME, 0, -1))
            token = next(filter(None, map(self._match, runs)), _Token(None, words[start]))
            start += len(token.text.split())
            yield token

    def _match(self, run: tuple[str, ...]) -> _Token | None:
        text = " ".join(run)
        # A class may be called `tool`, and the word must still ask for a tool's name.
        if run not in cues.PHRASES and (names := self._names.exact(run)) is not None:
            return _Token(Cue.NAME, text, names)
        if run in self._tags:
            return _Token(Cue.TAG, text)
        if run in cues.PHRASES or text in cues.PLACES:
            return _Token(cues.PHRASES.get(run, Cue.PLACE), text)
        if (names := self._names.plural(run)) is not None:
            return _Token(Cue.NAMES, text, names)
        return _Token(None, text) if run in cues.NOT_ABOUT_NOW else None


def _in_context(tokens: list[_Token]) -> Iterator[_Token]:
    """The tokens, with the meanings that their neighbours give them."""
    for place, token in enumerate(tokens):
        before = tokens[place - 1] if place else _Token(Cue.FILLER, "")
        after = [other for other in tokens[place + 1 : place + 4] if other.text not in ("the", "a", "an", "this")]
        belongs = len(after) > 1 and after[0].text == "of" and after[1].cue in {*_NAMES, Cue.TOOL}
        if belongs and token.cue in (Cue.PLACE, Cue.REGION) and token.text != "quadrant":
            yield _Token(None, f"{token.text} of")  # "the top of the hook" is not the hook at the top
        elif token.cue is Cue.TOOL and before.cue in _NAMES:
            yield token._replace(cue=Cue.FILLER)  # "the hook tool"
        elif token.cue is Cue.NAME and before.text in ("a", "an"):
            yield token._replace(cue=Cue.A_NAME)
        else:
            yield token
