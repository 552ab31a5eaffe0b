"""Text as embedding rows."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_data.errors import VqlaError
from vqla_data.runtime.hub import hub_file

PAD, UNKNOWN = 0, 1
TOKENIZER = "tokenizer.json"


def read_tokenizer(path: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        raise VqlaError(f"{path} is missing or damaged ({error}); copy or download it again.") from error


class Words:
    """A tokenizer, and a row for each token that training has met.

    Adam never moves the row of a token that it does not meet, so a model needs no others; they all share `UNKNOWN`.
    """

    def __init__(self, tokenizer: Tokenizer, tokens: Iterable[int] = ()) -> None:
        self.tokenizer = tokenizer
        self.rows = {token: row for row, token in enumerate(tokens, UNKNOWN + 1)}
        """Each known token's row."""

    @classmethod
    def named(cls, name: str) -> "Words":
        """With the tokenizer of a hub id or folder."""
        return cls(read_tokenizer(hub_file(Path(name) if Path(name).is_dir() else name, TOKENIZER)))

    def __len__(self) -> int:
        return len(self.rows) + UNKNOWN + 1

    def _tokenize(self, texts: Iterable[str]) -> dict[str, list[int]]:
        distinct = list(dict.fromkeys(texts))
        return {
            text: found.ids for text, found in zip(distinct, self.tokenizer.encode_batch_fast(distinct), strict=True)
        }

    def learn(self, texts: Iterable[str]) -> None:
        for token in sorted(
            {token for tokens in self._tokenize(texts).values() for token in tokens} - self.rows.keys()
        ):
            self.rows[token] = len(self)

    def encode(self, texts: Sequence[str], longest: int) -> Tensor:
        """texts × rows, cut at `longest` tokens and padded to the longest text."""
        tokenized = self._tokenize(texts)
        width = min(longest, max(map(len, tokenized.values())))
        rows = [
            [self.rows.get(token, UNKNOWN) for token in tokens[:width]] + [PAD] * (width - len(tokens))
            for tokens in tokenized.values()
        ]
        places = {text: place for place, text in enumerate(tokenized)}
        return torch.tensor(rows)[torch.tensor([places[text] for text in texts])]


def append_rows(layer: nn.Module, name: str, fresh: Tensor) -> None:
    """Replace a layer's parameter by `fresh`, keeping the rows that it already has."""
    old = getattr(layer, name)
    rows = torch.cat([old.detach(), fresh[len(old) :].to(old)])
    setattr(layer, name, nn.Parameter(rows, requires_grad=old.requires_grad))


class WordEmbedding(nn.Module):
    """From `tokens` to Q × length × width, with zeros for padding. It grows with its model's words."""

    def __init__(self, width: int, deviation: float = 1.0) -> None:
        super().__init__()
        self.weight, self.deviation = nn.Parameter(torch.empty(0, width)), deviation

    def resize(self, words: int) -> None:
        fresh = self.deviation * torch.randn(words, self.weight.shape[1])
        fresh[: UNKNOWN + 1] = 0  # a word that training never met says nothing
        append_rows(self, "weight", fresh)

    def forward(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.weight, padding_idx=PAD)
