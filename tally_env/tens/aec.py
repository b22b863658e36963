"""Tens in PettingZoo's turn-based API."""

from typing import Unpack

import gymnasium as gym
import numpy as np

from tally_env.adapters.aec import TableEnv
from tally_env.core.types import Array, Info
from tally_env.tens import rules
from tally_env.tens.batch import TensBatch, TensBatchOptions


class TensAECEnv(TableEnv):
    """One game of Tens, with agents named `player_0`, `player_1` and so on. It takes `TensBatch`'s options."""

    metadata = TableEnv.metadata | {"name": "tens_v1"}
    batch: TensBatch

    def __init__(
        self,
        num_players: int = 4,
        rounds: int = 10,
        render_mode: str | None = None,
        **options: Unpack[TensBatchOptions],
    ) -> None:
        super().__init__(TensBatch(1, num_players, rounds, **options), render_mode)
        space, seats = self.batch.observation_space, self.batch.players
        low = np.concatenate([*[space.low] * seats, np.zeros(rules.MAX_STOCK, np.float32)])
        high = np.concatenate([*[space.high] * seats, np.ones(rules.MAX_STOCK, np.float32)])
        self.state_space = gym.spaces.Box(low, high, dtype=np.float32)

    def state(self) -> Array:
        """Return the global state for a centralised critic: every seat's observation, and then the stock."""
        return self.batch.state()[0]

    def _info(self, seat: int, illegal: bool) -> Info:
        hand, scores, selections = self.batch.seat_info(seat)
        return {"hand": hand, "scores": scores, "selections": selections, "illegal": illegal}
