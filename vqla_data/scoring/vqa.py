"""VQA v2's soft accuracy."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from vqla_data.schema import QAPair

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Contractions that are another word without their apostrophe, such as "it's" and "we're", are not restored.
_CONTRACTED = {
    "n't": "ai are ca could did does do had has have is might must need ought sha should was were wo would",
    "'ve": "could might must should they we what where who would you",
    "'d": "he how it somebody someone something there they where who you",
    "'ll": "how it somebody someone something they what who why you",
    "'re": "there they what why you",
    "'s": "he how somebody someone that there what when where who why",
    "'am": "ma",
    "'clock": "o",
    "'all": "y",
}
_WORDS = {
    "none": "0",
    **{word: str(number) for number, word in enumerate(_NUMBER_WORDS)},
    **dict.fromkeys(("a", "an", "the"), ""),
    **{stem + end.replace("'", ""): stem + end for end, stems in _CONTRACTED.items() for stem in stems.split()},
}
_DROPPED = re.compile(r"(?<=\d),(?=\d)|\.(?!\d)")
_SEPARATING = re.compile(r'[;/\[\]"{}()=+\\_<>@`,?!-]')


@lru_cache(maxsize=65536)
def normalise(answer: str) -> str:
    """Lower case, with digits for small numbers, and without articles or punctuation other than decimal points."""
    words = _SEPARATING.sub(" ", _DROPPED.sub("", answer.lower())).split()
    return " ".join(filter(None, (_WORDS.get(word, word) for word in words))) or answer.strip().lower()


def soft_scores(answers: Sequence[str]) -> dict[str, float]:
    """What each of the annotators' answers earns, the commonest first, under its first spelling.

    That is min(1, matches / 3), averaged over the subsets that leave one annotator out.
    """
    spellings = {normalise(answer): answer for answer in reversed(answers)}
    total = len(answers)
    return {
        spellings[key]: round((count * min(3, count - 1) + (total - count) * min(3, count)) / (3 * total), 6)
        for key, count in Counter(map(normalise, answers)).most_common()
    }


def values(pair: QAPair, answer: str) -> dict[str, float]:
    """The soft accuracy, and the exact match with the pair's main answer."""
    said, weights = normalise(answer), pair.answers or {pair.answer: 1.0}
    soft = max((weight for right, weight in weights.items() if normalise(right) == said), default=0.0)
    return {"vqa_accuracy": soft, "accuracy": float(said == normalise(pair.answer))}
