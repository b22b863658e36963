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

    def _current_observation(self) -> tuple[Array, Info]:
        return self.batch.observe_one()

    def legal_subsets(self) -> Array:
        """Return every subset of the board that is worth 15, as rows of 0s and 1s with shape (n, slots)."""
        self.batch.require_started()
        game = rules.FifteenState.at(self.batch.games, 0)
        filled_slots = np.flatnonzero(game.values) if game.status == rules.LIVE else ()
        # Start from the empty subset. Each card in turn extends every subset so far that it does not take over 15.
        subsets, sums = np.zeros((1, self.batch.slots), np.int8), np.zeros(1, np.int64)
        for slot in filled_slots:
            fits = sums + game.values[slot] <= TARGET
            extended = subsets[fits]
            extended[:, slot] = 1
            subsets = np.vstack([subsets, extended])
            sums = np.append(sums, sums[fits] + game.values[slot])
        return subsets[sums == TARGET]

    def clear_pick(self) -> tuple[Array, Info]:
        """Put back every picked card, as the Escape key does, and return the new observation and info."""
        self.batch.clear_picks()
        return self._current_observation()


def make_vector(num_envs: int = 1, **options: Any) -> BatchVectorEnv:
    """Make the vector environment. `gym.make_vec("TallyFifteen-v0")` calls this."""
    return BatchVectorEnv.of("TallyFifteen-v0", FifteenBatch, num_envs, **options)
