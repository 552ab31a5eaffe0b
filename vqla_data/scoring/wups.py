"""WUPS on WordNet 3.0, as NExT-OE defines it, and the variant in VQACL's tables."""

import math
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from vqla_data.errors import VqlaError
from vqla_data.schema import QAPair

if TYPE_CHECKING:
    from vqla_data.scoring.wordnet import Language

Words = tuple[str, ...]
STRICT = 0.9
EXACT_TYPES = ("DB", "DC")
NLTK_PACKAGES = ("wordnet", "averaged_perceptron_tagger_eng")

# NExT-OE's stop words (MIT licence), which are part of the metric. Directions and negations count as content.
_NEGATED = "aren couldn didn doesn don hadn hasn haven isn mightn mustn needn shan shouldn wasn weren won wouldn"
_PLAIN = """
    a about again ain all am an and any are as at be because been being but can d did do does doing during each for
    from further had has have having he her here hers herself him himself his how i if into is it it's its itself just
    ll m ma me most my myself now o of only or other our ours ourselves own re s she she's should should've so some
    such t than that that'll the their theirs them themselves then there these they this those through to too until ve
    very was we were what when where which while who whom why will with y you you'd you'll you're you've your yours
    yourself yourselves
"""
STOP_WORDS = frozenset([*_PLAIN.split(), *(word + end for word in _NEGATED.split() for end in ("", "'t"))])
_PARTS_OF_SPEECH = {"NN": "n", "JJ": "a", "VB": "v", "RB": "r"}


@cache
def language() -> "Language":
    """NLTK's tools. Call this early to learn that they are missing before a long job, not after."""
    from vqla_data.scoring.wordnet import Language

    try:
        return Language()
    except LookupError as error:
        raise VqlaError(
            f"WUPS needs WordNet and NLTK's tagger. Run `python -m nltk.downloader {' '.join(NLTK_PACKAGES)}`, "
            "or set NLTK_DATA to a folder that holds them."
        ) from error


@lru_cache(maxsize=65536)
def _first_sense(word: str) -> Any:
    return language().wordnet.first_sense(word)


@lru_cache(maxsize=65536)
def _lemma(word: str, tag: str) -> str:
    tools = language()
    part = _PARTS_OF_SPEECH.get(tag[:2]) or _PARTS_OF_SPEECH.get(tools.tagger.tag([word])[0][1][:2], "n")
    lemma = tools.wordnet.lemmatise(word, part)
    return next((form for form in (lemma, tools.stemmer.stem(word)) if _first_sense(form)), word)


@lru_cache(maxsize=65536)
def lemmas(answer: str) -> Words:
    """The lemmas of an answer, without stop words."""
    tools = language()
    found = (_lemma(word.lower(), tag) for word, tag in tools.tagger.tag(tools.tokenizer.tokenize(answer)))
    return tuple(word for word in found if word not in STOP_WORDS)


@lru_cache(maxsize=65536)
def _ancestors(sense: Any, rooted: bool) -> dict[Any, int]:
    """The shortest way up to each ancestor. `rooted` adds a virtual root, None, above the farthest."""
    steps = dict(sorted(sense.hypernym_distances(), key=lambda found: -found[1])) if sense else {}
    return steps | {None: max(steps.values(), default=-1) + 1} if rooted else steps


def _distance(one: Any, other: Any, rooted: bool) -> int:
    up, down = _ancestors(one, rooted), _ancestors(other, rooted)
    return min(up[shared] + down[shared] for shared in up.keys() & down.keys())


@lru_cache(maxsize=1 << 18)
def word_similarity(first: str, second: str) -> float:
    """Wu-Palmer similarity of the words' first senses, as NLTK 3.5 gave it for the published scores.

    That release added a virtual root only if the first sense was a verb, so this is not symmetric.
    """
    if first == second:
        return 1.0
    one, other = _first_sense(first), _first_sense(second)
    if one is None or other is None:
        return 0.0
    rooted = one.pos() == "v"
    shared = _ancestors(one, rooted).keys() & _ancestors(other, rooted).keys()
    if not shared:
        return 0.0
    lowest = min(shared, key=lambda s: (-s.min_depth(), s is not one, s.name()) if s else (0, True, ""))
    depth = lowest.max_depth() + 1 if lowest else 1
    return 2 * depth / (2 * depth + _distance(one, lowest, rooted) + _distance(other, lowest, rooted))


def _covered(words: Words, by: Words, threshold: float) -> float:
    best = (max((word_similarity(word, other) for other in by), default=0.0) for word in words)
    factors = [value if value >= threshold else 0.1 * value for value in best if value]
    return math.prod(factors) if factors else 0.0


def wups(said: Words, right: Words, threshold: float = 0.0) -> float:
    """From 0 to 1. Words that resemble nothing on the other side are left out, as in NExT-OE's code."""
    return min(_covered(said, right, threshold), _covered(right, said, threshold))


def _as_written(answer: str) -> Words:
    return tuple(word for word in answer.split() if word not in STOP_WORDS)


def values(pair: QAPair, answer: str) -> dict[str, float]:
    """Each score against the best of the pair's references."""
    references = pair.answers or [pair.answer]
    said = lemmas(answer)

    def best(threshold: float) -> float:
        if pair.type in EXACT_TYPES:
            return float(any(said == lemmas(right) for right in references))
        return max(wups(said, lemmas(right), threshold) for right in references)

    paper = max(wups(_as_written(answer), _as_written(right)) for right in references)
    exact = any(answer.casefold().split() == right.casefold().split() for right in references)
    return {"wups": best(0.0), "wups_strict": best(STRICT), "accuracy": float(exact), "paper_wups": paper}
