"""`Tens-v0` in Gymnasium: one learner at a table of opponents."""

from typing import Any

import gymnasium as gym

from tally_env.batch import Info
from tally_env.checks import whole_numbers
from tally_env.jit import Array
from tally_env.single import SingleEnv
from tally_env.tens import rules
from tally_env.tens.learner import LearnerBatch
from tally_env.vector import BatchVectorEnv


class TensEnv(SingleEnv[LearnerBatch]):
    """One game of Tens from seat 0. It takes `LearnerBatch`'s options."""

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(LearnerBatch(1, **options), render_mode)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        game = self.batch.games[0]
        if game["phase"] == rules.OVER and not game["owed"]:
            raise gym.error.ResetNeeded("the game is over: call reset()")
        frame = self.batch.step(whole_numbers("action", action, rules.NUM_ACTIONS, ()))
        if self.render_mode == "human":
            self.render()
        return frame.observation[0], frame.reward.item(), frame.terminated.item(), False, self._own(frame.info)

    def _own(self, info: Info) -> Info:
        """The hand is a list, as Gymnasium cannot stack arrays whose lengths differ."""
        own = super()._own(info)
        return own | {"hand": own["hand"][own["hand"] >= 0].tolist(), "selections": self.batch.selections(0, 0)}


def make_vector(num_envs: int = 1, render_mode: str | None = None, **options: Any) -> BatchVectorEnv:
    """What `gym.make_vec("Tens-v0")` calls."""
    return BatchVectorEnv(LearnerBatch(num_envs, **options), render_mode)
