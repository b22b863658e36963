"""What a network computes from. Working it out can cost more than the network does, so a rollout keeps it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tally_agents.networks.legal import Legal, PaddedLegal


class Inputs(NamedTuple):
    legal: Legal
    by_row: tuple[Tensor, ...]  # each has an entry for every position
    by_pair: tuple[Tensor, ...] = ()  # and these one for every legal action in every position

    def only(self, kept: Tensor) -> "Inputs":
        """With just the pairs that are marked. Every row must keep one."""
        legal = self.legal
        if isinstance(legal, PaddedLegal):  # its shapes are fixed, so the other pairs become padding
            valid = legal.valid & kept.view_as(legal.valid)
            return self._replace(legal=PaddedLegal(legal.table, valid, legal.width))
        pairs = kept.nonzero().squeeze(1)
        by_pair = tuple(part.index_select(0, pairs) for part in self.by_pair)
        return Inputs(Legal(legal.total(kept.long()), legal.actions[pairs], legal.width), self.by_row, by_pair)


def stored(batches: Sequence[Inputs]) -> "RaggedStore | PaddedStore":
    """Several batches of inputs as one, from which minibatches are drawn."""
    return PaddedStore(batches) if isinstance(batches[0].legal, PaddedLegal) else RaggedStore(batches)


def _joined(batches: Iterable[tuple[Tensor, ...]]) -> list[Tensor]:
    return [torch.cat(parts) for parts in zip(*batches, strict=True)]


class PaddedStore:
    def __init__(self, batches: Sequence[Any]) -> None:
        self.table, self.valid = _joined((batch.legal.table, batch.legal.valid) for batch in batches)
        self.by_row, self.width = _joined(batch.by_row for batch in batches), batches[0].legal.width
        self.by_pair = [part.unflatten(0, self.valid.shape) for part in _joined(batch.by_pair for batch in batches)]

    def take(self, rows: Tensor) -> Inputs:
        legal = PaddedLegal(self.table[rows], self.valid[rows], self.width)
        by_pair = tuple(part[rows].flatten(0, 1) for part in self.by_pair)
        return Inputs(legal, tuple(part[rows] for part in self.by_row), by_pair)

    def refill(self, other: "PaddedStore") -> None:
        """Take over another's contents in place, since a CUDA graph reads fixed addresses."""
        for mine, theirs in zip(self._tensors(), other._tensors(), strict=True):
            mine.copy_(theirs)

    def _tensors(self) -> list[Tensor]:
        return [self.table, self.valid, *self.by_row, *self.by_pair]


class RaggedStore:
    def __init__(self, batches: Sequence[Inputs]) -> None:
        self.by_row = _joined(batch.by_row for batch in batches)
        self.by_pair = _joined(batch.by_pair for batch in batches)
        self.actions, self.width = torch.cat([batch.legal.actions for batch in batches]), batches[0].legal.width
        self.counts = torch.cat([batch.legal.edges.diff() for batch in batches])
        self.ends = self.counts.cumsum(0)  # of each row's pairs

    def take(self, rows: Tensor) -> Inputs:
        counts = self.counts[rows]
        shifts = torch.repeat_interleave(self.ends[rows] - counts.cumsum(0), counts)
        pairs = torch.arange(len(shifts), device=rows.device) + shifts
        by_row = tuple(part.index_select(0, rows) for part in self.by_row)
        by_pair = tuple(part.index_select(0, pairs) for part in self.by_pair)
        return Inputs(Legal(counts, self.actions[pairs], self.width), by_row, by_pair)
