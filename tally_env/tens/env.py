"""`Tens-v0` in Gymnasium: one learner at a table of opponents."""

from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium as gym

from tally_env.adapters.single import SingleEnv
from tally_env.adapters.vector import BatchVectorEnv
from tally_env.core.checks import whole_numbers
from tally_env.core.types import Array, Info
from tally_env.tens import rules
from tally_env.tens.seat import Opponent, SeatBatch, SeatOptions


class TensOptions(SeatOptions, total=False):
    opponents: Opponent | Sequence[Opponent]


class TensEnv(SingleEnv[SeatBatch]):
    """One game of Tens from seat 0. It takes `SeatBatch`'s options."""

    def __init__(self, render_mode: str | None = None, **options: Unpack[TensOptions]) -> None:
        super().__init__(SeatBatch(1, **options), render_mode)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if self.batch.is_finished(0):
            raise gym.error.ResetNeeded("the game is over: call reset()")
        frame = self.batch.step(whole_numbers("action", action, rules.NUM_ACTIONS, ()))
        if self.render_mode == "human":
            self.render()
        return frame.observation[0], frame.reward.item(), frame.terminated.item(), False, self._own(frame.info)

    def _own(self, info: Info) -> Info:
        """The hand is a list, as Gymnasium cannot stack arrays whose lengths differ."""
        own = super()._own(info)
        return own | {"hand": own["hand"][own["hand"] >= 0].tolist(), "selections": self.batch.selections(0, 0)}


def make_vector(num_envs: int = 1, render_mode: str | None = None, **options: Unpack[TensOptions]) -> BatchVectorEnv:
    """What `gym.make_vec("Tens-v0")` calls."""
    return BatchVectorEnv(SeatBatch(num_envs, **options), render_mode)
