"""Finding the one class that a reply in prose gives as its answer.

A reply that affirms two classes, hedges with "or", or only denies a class has no answer, so it is never right by luck.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from vqla_data.questions.names import fold
from vqla_data.vlm.replies import announced, without_thinking, words_of

YES, NO = "yes", "no"
_LONGEST_NAME = 8  # words; a longer answer is found only as the whole reply

_TOKEN = re.compile(r"\d+\.\d+|\w+(?:'\w+)?|[.,;:!?\n/()]")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:(?:at)?(?:ing|ion|ed|es|e)|s)$")
_DOUBLED = re.compile(r"([a-z])\1$")
_CLAUSE_ENDS = {*".,;:!?\n()", "but", "while", "whereas", "because", "although", "which"}
_DENIALS = {"no", "not", "never", "neither", "nor", "without", "cannot", "than", "instead", "except", "unlikely"}
_ABSENT = re.compile(r"(?:\w+ )?(?:(?:is|are|was|does|can) not|(?:is|are|was|does|can)n?'t|cannot|(?:is|are) absent)\b")
_UNSURE = re.compile(
    r"\b(?:(?:cannot|can't|can not|unable to|hard to|difficult to|impossible to|not possible to) "
    r"(?:be )?(?:tell|say|determine|answer|know|identify)|(?:do not|don't) know|not sure|unsure|unclear|whether)"
)
_SEEN = re.compile(r"\bthere(?: is| are|'s)\b|\b(?:is|are) (?:not )?(?:visible|present|in view)\b|\bsee\b")
_LETTER = re.compile(r"(?:[Oo]ption )?\(?([A-H])[).]{0,2}")


class _Mention(NamedTuple):
    name: str
    start: int
    end: int


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))


def _stem(key: str) -> str:
    """What "retract", "retracting" and "retraction" share, and "grasper" and "graspers"."""
    return _DOUBLED.sub(r"\1", _ENDING.sub("", key))


def _denies(token: str) -> bool:
    return token in _DENIALS or token.endswith("n't")


def _clause_before(tokens: list[str], position: int) -> Iterator[str]:
    for token in reversed(tokens[max(position - 30, 0) : position]):
        if token in _CLAUSE_ENDS:
            return
        yield token


def _is_denied(mention: _Mention, tokens: list[str]) -> bool:
    after = " ".join(tokens[mention.end : mention.end + 3])
    return any(map(_denies, _clause_before(tokens, mention.start))) or bool(_ABSENT.match(after))


def _is_hedged(mention: _Mention, tokens: list[str]) -> bool:
    """As in "a hook or something else", "hook/grasper" and "Is it a hook?"."""
    near = tokens[max(mention.start - 2, 0) : mention.start] + tokens[mention.end : mention.end + 2]
    return "or" in near or tokens[mention.end : mention.end + 1] in (["?"], ["/"])


def _option(letter: str, text: str) -> str:
    """The option that a multiple-choice question, or the reply itself, lists under this letter."""
    listed = re.search(rf"(?<!\w){letter}[).:] +(\S[^\n]{{0,200}}?)(?=,? +\(?[A-H][).:] |$)", text, re.M)
    return listed[1] if listed else ""


class AnswerReader:
    """Reads replies to questions that share one set of possible answers.

    Args:
        spellings: Each way to write an answer, to the class that it means.
        other_names: Names that are no answer here. The tool "clip applier" then does not count as the action "clip".
    """

    def __init__(self, spellings: Mapping[str, str], other_names: Iterable[str] = ()) -> None:
        self._spellings = spellings
        self._classes = {fold(spelling): name for spelling, name in spellings.items()}
        self._names = {fold(name): "" for name in other_names} | self._classes
        meanings: dict[str, set[str]] = {}
        for key, name in self._names.items():
            meanings.setdefault(_stem(key), set()).update([name] if name else [])
        self._stems = {stem: "".join(names) for stem, names in meanings.items() if len(names) < 2}
        self._yes_or_no = set(map(fold, spellings.values())) == {YES, NO}

    def exact(self, text: str) -> str | None:
        """The class that the whole text spells."""
        bare = text.strip(" .!'()")
        return self._spellings.get(text) or self._classes.get(fold(text)) or self._classes.get(fold(bare))

    def read(self, reply: str, question: str = "") -> str | None:
        """The class that the reply gives as its answer to the question, or None if it gives no single one."""
        if found := self.exact(reply):
            return found
        text, answers = without_thinking(reply), set()
        for words in announced(text) or [words_of(text)]:
            if not self.exact(words) and (letter := _LETTER.fullmatch(words)):
                words = _option(letter[1], question) or _option(letter[1], text)
            answers.add(self.exact(words) or self._in_prose(_tokens(words), question))
        return answers.pop() if len(answers) == 1 else None

    def _in_prose(self, tokens: list[str], question: str) -> str | None:
        if _UNSURE.search(" ".join(tokens)):
            return None
        if self._yes_or_no:
            return self._classes.get(_yes_or_no(tokens) or "")
        mentions = list(self._mentions(tokens))
        # "The suction is idle" repeats the question's subject, which is also the name of an action.
        repeated = {mention.name for mention in self._mentions(_tokens(question))}
        mentions = [mention for mention in mentions if mention.name not in repeated] or mentions
        denied = {mention.name for mention in mentions if _is_denied(mention, tokens)}
        affirmed = [mention for mention in mentions if not _is_denied(mention, tokens)]
        names = {mention.name for mention in affirmed}
        if len(names) != 1 or names & denied or any(_is_hedged(mention, tokens) for mention in affirmed):
            return None
        return names.pop()

    def _mentions(self, tokens: list[str]) -> Iterator[_Mention]:
        """From left to right, the longest name that starts at each word: "clipping and cutting" is not "cutting"."""
        keys, start = [fold(token) for token in tokens], 0
        while start < len(keys):
            for end in range(min(start + _LONGEST_NAME, len(keys)), start, -1):
                key = "".join(keys[start:end])
                name = self._names.get(key, self._stems.get(_stem(key)))
                if name is not None and keys[start] and keys[end - 1]:
                    if name:
                        yield _Mention(name, start, end)
                    break
            start = end


def _yes_or_no(tokens: list[str]) -> str | None:
    """A "yes", or a "no" that stands alone; else a plain statement that something is, or is not, in view."""
    stands_alone = zip(tokens, [*tokens[1:], "."], strict=False)
    said = {token for token, after in stands_alone if token == YES or (token == NO and after in (*_CLAUSE_ENDS, "or"))}
    if "or" in tokens or "?" in tokens:
        return None
    if said:
        return said.pop() if len(said) == 1 and tokens[0] != "not" else None
    if tokens[:1] == [NO]:
        return NO
    if _SEEN.search(" ".join(tokens)) and not _CLAUSE_ENDS & set(tokens[:-1]):
        return NO if any(map(_denies, tokens)) else YES
    return None
