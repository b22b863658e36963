"""The legal actions of a batch of positions, as a flat list of (row, action) pairs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from tally_agents.errors import TallyError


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

    def masked(self, logits: Tensor) -> Tensor:
        """Every pair is legal here."""
        return logits

    def draw(self, weights: Tensor, totals: Tensor) -> Tensor:
        """One action a row, drawn in proportion to the pairs' weights."""
        device = weights.device
        precise = "cpu" if device.type == "mps" else device  # a sum over all the rows needs float64, which MPS lacks
        running, totals = weights.to(precise).double().cumsum(0), totals.to(precise).double()
        starts, ends = self.edges[:-1], self.edges[1:] - 1
        found = torch.searchsorted(running, running[ends.to(precise)] - torch.rand_like(totals) * totals).to(device)
        return self.actions[found.clamp(starts, ends)]

    def total(self, values: Tensor) -> Tensor:
        """Each row's sum of one value a pair."""
        return values.new_zeros(self.size).scatter_add(0, self.rows, values)

    def spread(self, values: Tensor) -> Tensor:
        """One value a row, repeated for each of the row's pairs."""
        return values.gather(0, self.rows)

    def dense(self, values: Tensor, fill: float) -> Tensor:
        """One value a pair, as a table with a column for every action."""
        return values.new_full((self.size * self.width,), fill).scatter(0, self.flat, values).view(self.size, -1)


class PaddedLegal(Legal):
    """As many pairs in every row, some of them padding. A GPU needs shapes that do not depend on the masks."""

    def __init__(self, actions: Tensor, valid: Tensor, width: int) -> None:
        """Both have shape (rows, places)."""
        self.size, self.width, self.table, self.valid = len(actions), width, actions, valid
        self.actions, row_numbers = actions.flatten(), torch.arange(len(actions) + 1, device=actions.device)
        self.edges = row_numbers * actions.shape[1]
        self.rows = row_numbers[:-1, None].expand_as(actions).flatten()
        self.flat = self.rows * width + self.actions

    @classmethod
    def of_tensor(cls, masks: Tensor, places: int | None) -> "PaddedLegal":
        """`places` is the most legal actions that a row can have. Padding then repeats the row's first action."""
        masks, width = masks.bool(), masks.shape[1]
        if places is None:
            return cls(torch.arange(width, device=masks.device).expand_as(masks), masks, width)
        valid, actions = (part[:, :places] for part in masks.byte().sort(dim=1, descending=True, stable=True))
        return cls(torch.where(valid.bool(), actions, actions[:, :1]), valid.bool(), width)

    @property
    def masks(self) -> Tensor:
        return self.dense(torch.ones_like(self.actions), 0).bool()

    def place_of(self, actions: Tensor) -> Tensor:
        return self.edges[:-1] + (self.table == actions[:, None]).byte().argmax(dim=1)

    def masked(self, logits: Tensor) -> Tensor:
        return torch.where(self.valid.flatten(), logits, -1e8)

    def draw(self, weights: Tensor, totals: Tensor) -> Tensor:
        races = weights.view_as(self.valid) / torch.empty_like(self.valid, dtype=weights.dtype).exponential_()
        return self.actions[self.edges[:-1] + torch.where(self.valid, races, -1).argmax(dim=1)]

    def total(self, values: Tensor) -> Tensor:
        return values.view_as(self.valid).sum(dim=1)

    def dense(self, values: Tensor, fill: float) -> Tensor:
        """`fill` must be the least of the values."""
        values, table = (
            torch.where(self.valid.flatten(), values, fill),
            values.new_full((self.size * self.width,), fill),
        )
        return table.scatter_reduce(0, self.flat, values, "amax").view(self.size, -1)
