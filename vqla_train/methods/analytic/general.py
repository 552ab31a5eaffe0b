"""Answers to questions outside the templates, from the question's words and the whole frame."""

import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from vqla_data.schema import Box, Frame, QAPair
from vqla_train.core.tensors import prefixed, under
from vqla_train.guard.lexicon import words_of
from vqla_train.methods.analytic.expansion import Expansion, projection, signs
from vqla_train.methods.analytic.grids import Grid, to_shares
from vqla_train.methods.analytic.ridge import Regression, likeliest
from vqla_train.models.boxes import from_corners, to_corners

WORDS, AVERAGES, PEAKS, UNITS, PRODUCTS = 512, 256, 256, 512, 1024
SEEN_SLOTS = 1 << 20


@lru_cache(maxsize=8192)
def _code(term: str) -> Tensor:
    return signs(term, WORDS)


def _slot(text: str) -> int:
    return zlib.crc32(text.encode()) % SEEN_SLOTS


class GeneralHead:
    """One regression to the answers and to whether there is a box, and one to the box where there is."""

    def __init__(self, grid: Grid, key: str, ridge: float) -> None:
        self.grid, self.ridge, device = grid, ridge, grid.device
        self.quarters = grid.cover(torch.tensor([(x, y, x + 0.5, y + 0.5) for y in (0, 0.5) for x in (0, 0.5)]))
        self.averages = projection(f"{key} averages", 4 * grid.channels, AVERAGES, device)
        self.peaks = projection(f"{key} peaks", grid.channels, PEAKS, device)
        self.expansion = Expansion(f"{key} general", WORDS + AVERAGES + PEAKS, UNITS, device)
        self.word_factors = projection(f"{key} word factors", WORDS, PRODUCTS, device)
        self.image_factors = projection(f"{key} image factors", AVERAGES + PEAKS, PRODUCTS, device)
        self.answers = Regression(self.expansion.width + PRODUCTS, 1, device)
        self.boxes = Regression(self.expansion.width + PRODUCTS, 4, device)
        self.seen = torch.zeros(SEEN_SLOTS, dtype=torch.bool)
        """Hashes of the words and whole questions that were learned; a set of them would grow without bound."""
        self._weights: tuple[list[str], Tensor] | None = None

    def has_seen(self, question: str) -> bool:
        return bool(self.seen[_slot(" ".join(words_of(question)) + "?")])

    def familiarity(self, question: str) -> float:
        """The share of its words that were in learned questions."""
        words = words_of(question)
        return self.seen[[_slot(word) for word in words]].float().mean().item() if words else 0.0

    def _describe(self, patches: Tensor, frames: Sequence[int], questions: Sequence[str]) -> Tensor:
        # Averages show the scene; the strongest responses show small things anywhere in it.
        responses = patches @ self.peaks
        peaks = responses.amax(1) - responses.mean(1)
        image = torch.cat([(self.quarters @ patches).flatten(1) @ self.averages, peaks / 2], 1)[list(frames)]
        terms = [[*words, *map(" ".join, pairwise(["", *words, ""]))] for words in map(words_of, questions)]
        text = torch.stack([torch.stack([_code(term) for term in some]).sum(0) for some in terms]).to(image)
        text = functional.normalize(text) * WORDS**0.5
        # Products let each question read the picture in its own way.
        products = (text @ self.word_factors) * (image @ self.image_factors)
        return torch.cat([self.expansion(torch.cat([text, image], 1)), products], 1)

    def add(self, patches: Tensor, asked: Sequence[tuple[int, Frame, QAPair]]) -> None:
        """Learn pairs, each given with its frame's place in `patches`."""
        pairs, self._weights = [pair for *_, pair in asked], None
        x = self._describe(patches, [place for place, *_ in asked], [pair.question for pair in pairs])
        boxed = torch.tensor([pair.box is not None for pair in pairs])
        self.answers.add(x, boxed[:, None] * 2 - 1)
        right = [(row, *item) for row, pair in enumerate(pairs) for item in (pair.answers or {pair.answer: 1}).items()]
        rows, answers, weights = zip(*right, strict=True)
        self.answers.columns.add(answers, x[list(rows)] * x.new_tensor(weights)[:, None])
        if boxes := [to_shares([pair.box], frame.width, frame.height) for _, frame, pair in asked if pair.box]:
            self.boxes.add(x[boxed], from_corners(torch.cat(boxes)) - 0.5)
        for words in map(words_of, {pair.question for pair in pairs}):
            self.seen[[_slot(text) for text in (*words, " ".join(words) + "?")]] = True

    def predict(
        self, patches: Tensor, frames: Sequence[int], questions: Sequence[str]
    ) -> list[tuple[str, Box | None, float]]:
        """Each question's answer, box and confidence."""
        if self._weights is None:
            solved = torch.cat([self.answers.weights(self.ridge), self.boxes.weights(self.ridge)], 1)
            self._weights = self.answers.columns.names, solved
        (names, weights), found = self._weights, []
        for scores in (self._describe(patches, frames, questions) @ weights).cpu():
            column, confidence = likeliest(scores[:-5])
            box = Box(*to_corners((scores[-4:] + 0.5).clamp(0.01, 1)).clamp(0, 1).tolist())
            found.append((names[column], box if scores[-5] > 0 else None, confidence))
        return found

    def state(self) -> dict[str, Tensor]:
        seen = {} if self.answers.empty else {"seen": self.seen}
        return prefixed("answers", self.answers.state()) | prefixed("boxes", self.boxes.state()) | seen

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        self.answers.restore(under("answers", tensors))
        self.boxes.restore(under("boxes", tensors))
        self.seen = tensors.get("seen", self.seen).cpu()
