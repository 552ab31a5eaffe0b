"""BERT's layer, with the same mathematics and less work."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqla_train.models.config import TransformerConfig

NORM_EPSILON = 1e-12


def drop(values: Tensor, share: float, training: bool) -> Tensor:
    """`F.dropout` with the same draws. On a CPU that keeps its mask as floats for the backward pass; this, as bytes."""
    return torch.native_dropout(values, share, True)[0] if training and share else values


class Packing:
    """Moves between samples × tokens × width and one row a token, in which a CPU keeps no padding.

    On a GPU the padding stays: finding it would make the host wait, and CUDA graphs need fixed shapes.
    """

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask
        self.index = None if mask.is_cuda or mask.all() else mask.flatten().nonzero()[:, 0]

    def pack(self, states: Tensor) -> Tensor:
        rows = states.flatten(0, 1)
        return rows if self.index is None else rows.index_select(0, self.index)

    def unpack(self, rows: Tensor) -> Tensor:
        if self.index is not None:
            # index_copy_ would keep the rows for the backward pass.
            rows = rows.new_zeros(self.mask.numel(), rows.shape[1]).index_put_((self.index,), rows)
        return rows.unflatten(0, self.mask.shape)


class EncoderLayer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads, self.dropout = config.heads, config.dropout
        self.qkv = nn.Linear(config.hidden, 3 * config.hidden)
        self.attention_out = nn.Linear(config.hidden, config.hidden)
        self.attention_norm = nn.LayerNorm(config.hidden, NORM_EPSILON)
        self.expand = nn.Linear(config.hidden, config.feed_forward)
        self.feed_forward_out = nn.Linear(config.feed_forward, config.hidden)
        self.feed_forward_norm = nn.LayerNorm(config.hidden, NORM_EPSILON)

    def forward(self, rows: Tensor, packing: Packing) -> Tensor:
        parts = packing.unpack(self.qkv(rows)).unflatten(-1, (3, self.heads, -1)).unbind(2)
        query, key, value = (part.transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(
            query, key, value, packing.mask[:, None, None], self.dropout if self.training else 0.0
        )
        return self._finish(rows, packing.pack(attended.transpose(1, 2).flatten(2)))

    def first_token(self, states: Tensor, mask: Tensor) -> Tensor:
        """The layer's output for the first token alone, which is all that the pooler reads.

        With one query, q·(Wx) = (Wᵀq)·x and Σp(Wx) = W(Σpx): no other token needs a key or a value. The key's
        bias adds the same to every score, so the softmax does not see it.
        """
        to_query, to_key, to_value = self.qkv.weight.unflatten(0, (3, self.heads, -1)).unbind()
        query_bias, _, value_bias = self.qkv.bias.unflatten(0, (3, self.heads, -1)).unbind()
        first = states[:, 0]
        query = F.linear(first, to_query.flatten(0, 1), query_bias.flatten()).unflatten(1, (self.heads, -1))
        probe = torch.einsum("bhd,hdw->bhw", query * query.shape[-1] ** -0.5, to_key)
        scores = torch.einsum("bhw,btw->bht", probe, states).masked_fill(~mask[:, None], -torch.inf)
        weights = drop(scores.float().softmax(-1), self.dropout, self.training)
        attended = torch.einsum("bhw,hdw->bhd", weights @ states, to_value) + weights.sum(-1, keepdim=True) * value_bias
        return self._finish(first, attended.flatten(1))

    def _finish(self, rows: Tensor, attended: Tensor) -> Tensor:
        rows = self.attention_norm(rows + drop(self.attention_out(attended), self.dropout, self.training))
        fed = self.feed_forward_out(F.gelu(self.expand(rows)))
        return self.feed_forward_norm(rows + drop(fed, self.dropout, self.training))
