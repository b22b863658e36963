"""`TallyFifteen-v0` in Gymnasium."""

from typing import Any, Unpack

import numpy as np

from tally_env.adapters.single import SingleEnv
from tally_env.adapters.vector import BatchVectorEnv
from tally_env.core.types import Array, Info
from tally_env.fifteen import rules
from tally_env.fifteen.batch import FifteenBatch, FifteenOptions
from tally_env.fifteen.groups import TARGET


class FifteenEnv(SingleEnv[FifteenBatch]):
    """One game of Tally Fifteen. It takes `FifteenBatch`'s options."""

    def __init__(self, render_mode: str | None = None, **options: Unpack[FifteenOptions]) -> None:
        super().__init__(FifteenBatch(1, **options), render_mode)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        result = self.batch.step_one(action)
        if self.render_mode == "human":
            self.render()
        return result

    def legal_subsets(self) -> Array:
        """Every 0/1 slot mask that is worth 15, shape (n, slots)."""
        self.batch.require_started()
        game, slots = rules.FifteenState.at(self.batch.games, 0), self.batch.slots
        subsets, sums = np.zeros((1, slots), np.int8), np.zeros(1, np.int64)
        for slot in np.flatnonzero(game.values) if game.status == rules.LIVE else ():
            fits = sums + game.values[slot] <= TARGET
            grown = subsets[fits]
            grown[:, slot] = 1
            subsets, sums = np.vstack([subsets, grown]), np.append(sums, sums[fits] + game.values[slot])
        return subsets[sums == TARGET]

    def clear_pick(self) -> tuple[Array, Info]:
        """Put back every picked card, as the Escape key does, and return the new observation and info."""
        self.batch.clear_picks()
        return self._look()


def make_vector(num_envs: int = 1, **options: Any) -> BatchVectorEnv:
    """What `gym.make_vec("TallyFifteen-v0")` calls."""
    return BatchVectorEnv.of("TallyFifteen-v0", FifteenBatch, num_envs, **options)
