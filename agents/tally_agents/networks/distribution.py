"""A categorical distribution that holds only the legal actions.

The stock one pushes illegal logits to -1e8 and normalises the whole row, more than once. With 1,035 actions, a few of
them legal, that is most of the time spent training.
"""

from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from tally_agents.errors import TallyError


class Distribution(Protocol):
    """What training and playing ask of a policy's distribution, ours or sb3-contrib's."""

    def log_prob(self, actions: Tensor) -> Tensor: ...
    def entropy(self) -> Any: ...
    def sample(self) -> Tensor: ...
    def mode(self) -> Tensor: ...


class Legal:
    """The legal (row, action) pairs of a batch of masks, in row order."""

    def __init__(self, counts: Tensor, actions: Tensor, width: int) -> None:
        """From the number of legal actions in each row, and all of them in order."""
        self.size, self.width, self.actions = len(counts), width, actions
        self.edges = torch.nn.functional.pad(counts.cumsum(0), (1, 0))  # where each row's pairs start
        self.rows = torch.repeat_interleave(counts, output_size=len(actions))
        self.flat = self.rows * width + actions

    @classmethod
    def of(cls, masks: Any, device: torch.device) -> "Legal":
        masks = np.asarray(masks.cpu() if isinstance(masks, Tensor) else masks).astype(bool, copy=False)
        (size, width), flat = masks.shape, np.flatnonzero(masks)
        counts = np.diff(np.searchsorted(flat, np.arange(size + 1) * width))
        if not counts.all():
            raise TallyError(f"row {counts.argmin()} of the masks has no legal action")
        return cls(torch.as_tensor(counts, device=device), torch.as_tensor(flat % width, device=device), width)

    @property
    def masks(self) -> Tensor:
        return self.dense(torch.ones_like(self.actions, dtype=torch.bool), False)

    def place_of(self, actions: Tensor) -> Tensor:
        """The index of each row's action among the pairs. It must be legal."""
        wanted = torch.arange(self.size, device=actions.device) * self.width + actions
        return torch.searchsorted(self.flat, wanted).clamp(max=len(self.flat) - 1)

    def total(self, values: Tensor) -> Tensor:
        """Each row's sum of one value a pair."""
        return values.new_zeros(self.size).scatter_add(0, self.rows, values)

    def spread(self, values: Tensor) -> Tensor:
        """One value a row, repeated for each of the row's pairs."""
        return values.gather(0, self.rows)

    def dense(self, values: Tensor, fill: float) -> Tensor:
        """One value a pair, as a table with a column for every action."""
        return values.new_full((self.size * self.width,), fill).scatter(0, self.flat, values).view(self.size, -1)


class LegalCategorical:
    """A softmax over each row's legal actions."""

    def __init__(self, logits: Tensor, legal: Legal) -> None:
        self.legal = legal
        top = logits.new_full((legal.size,), -torch.inf).scatter_reduce(0, legal.rows, logits.detach(), "amax")
        # exp() is many times slower where its result is subnormal, and such a chance is as good as none.
        self.shifted = logits - legal.spread(top)
        self.weights = self.shifted.clamp(min=-60).exp()
        self.totals = legal.total(self.weights)

    @cached_property
    def probs(self) -> Tensor:
        """The chance of each legal pair."""
        return self.weights / self.legal.spread(self.totals)

    def log_prob(self, actions: Tensor) -> Tensor:
        found = self.legal.place_of(actions)
        log_probs = self.shifted.gather(0, found) - self.totals.log()
        return torch.where(self.legal.actions[found] == actions, log_probs, -1e8)

    def entropy(self) -> Tensor:
        return self.totals.log() - self.legal.total(self.weights * self.shifted) / self.totals

    def sample(self) -> Tensor:
        device = self.weights.device
        precise = "cpu" if device.type == "mps" else device  # a sum over all the rows needs float64, which MPS lacks
        running = self.weights.detach().to(precise).double().cumsum(0)
        starts, ends = self.legal.edges[:-1], self.legal.edges[1:] - 1
        totals = self.totals.detach().to(precise).double()
        found = torch.searchsorted(running, running[ends.to(precise)] - torch.rand_like(totals) * totals).to(device)
        return self.legal.actions[found.clamp(starts, ends)]

    def mode(self) -> Tensor:
        legal = self.legal
        best = torch.where(self.shifted == 0, legal.actions, legal.width)
        return best.new_full((legal.size,), legal.width).scatter_reduce(0, legal.rows, best, "amin")
