"""A batch of games with same-step autoreset, which is how every learner and `VecEnv` plays them."""

from typing import Any, NamedTuple

import numpy as np

from tally_agents.errors import TallyError
from tally_env.core.batch import Batch, Seeds, TimeStep
from tally_env.core.turns import TurnBatch
from tally_env.core.types import Array, Info

# In the step that ends a game, these entries of `info` describe that game. The others describe the next game.
OUTCOME_KEYS = ("score", "scores", "selections", "illegal")


class Step(NamedTuple):
    """The result of `Episodes.step`. Each field after `finished` has one entry for each game that ended."""

    # Gymnasium's five values, for every row. Where a game ended, the observation and the mask are the next game's.
    frame: TimeStep
    finished: Array  # the rows whose games ended
    last_observations: Array
    returns: Array
    lengths: Array
    next_info: Info  # the first `info` of the next games
    last_info: Info  # the last `info` of the games that ended


class Episodes:
    """A batch in which a new game is dealt in the same step that ends the previous one.

    Args:
        batch: The games. Each row of the batch plays one game after another.
        max_steps: If given, a game is truncated after this many steps.
        masking: If false, `masks` allows every action.
        illegal_penalty: Is subtracted from the reward of each illegal action, but not from the reported returns.
    """

    def __init__(
        self, batch: Batch, max_steps: int | None = None, masking: bool = True, illegal_penalty: float = 0
    ) -> None:
        self.batch = batch
        self.observation_space = batch.observation_space
        self.max_steps = max_steps
        self.masking = masking
        self.illegal_penalty = illegal_penalty
        # Totals over all the rows:
        self.steps = 0
        self.finished = 0  # games
        self.total_return = 0.0  # of the finished games
        # The games in play:
        self.observations: Array = np.zeros(0, np.float32)
        self.info: Info = {}
        self._returns = np.zeros(batch.num_envs)  # of seat 0, if the rewards have a column for each seat
        self._lengths = np.zeros(batch.num_envs, np.int64)

    def reset(self, seed: Seeds = None, options: Info | list[Info] | None = None) -> Array:
        """Deal a new game in every row, and return the observations."""
        self.observations, self.info = self.batch.reset(seed, options)
        self._returns[:] = self._lengths[:] = 0
        return self.observations

    def refresh(self, restarted_rows: list[int]) -> None:
        """Read the observations again, after the batch was changed directly."""
        self.observations, self.info = self.batch.observe_all()
        self._returns[restarted_rows] = self._lengths[restarted_rows] = 0

    def masks(self) -> Array:
        """Return the legal actions as booleans. Without masking, every action is allowed."""
        self.batch.require_started()
        masks = self.batch.action_masks(self.info)
        return masks if self.masking else np.ones_like(masks)

    @property
    def seats(self) -> Array:
        """The seat that is to move in each game. It is always 0, unless the learner plays every seat."""
        return self.info["seat"] if "seat" in self.info else np.zeros(self.batch.num_envs, np.int64)

    def states(self) -> Array:
        """Return the whole table of each game, with its hidden cards, for a central critic. See `TurnBatch.state`."""
        if not isinstance(self.batch, TurnBatch):
            raise TallyError(
                "states() is for games with several players: in a single-player game, give the critic the observations"
            )
        return self.batch.state()

    def step(self, actions: Any) -> Step:
        """Play one action in every game, and deal a new game wherever one ends."""
        movers = self.seats
        time_step = self.batch.step(actions)
        self.observations, self.info = time_step.observation, time_step.info
        self.steps += self.batch.num_envs
        rewards_by_seat = time_step.reward.reshape(self.batch.num_envs, -1)  # a view
        self._returns += rewards_by_seat[:, 0]
        self._lengths += 1
        if self.illegal_penalty:
            is_illegal = time_step.info["illegal"]
            rewards_by_seat[is_illegal, movers[is_illegal]] -= self.illegal_penalty
        if self.max_steps:
            time_step.truncated[self._lengths >= self.max_steps] = True

        ended = np.flatnonzero(time_step.terminated | time_step.truncated)
        step = Step(time_step, ended, time_step.observation[ended], self._returns[ended], self._lengths[ended], {}, {})
        if len(ended):
            self.finished += len(ended)
            self.total_return += float(step.returns.sum())
            self._returns[ended] = self._lengths[ended] = 0
            step.last_info.update({key: values[ended] for key, values in time_step.info.items()})
            time_step.observation[ended], next_info = self.batch.restart(ended)
            step.next_info.update(next_info)
            for key in next_info.keys() - OUTCOME_KEYS:
                time_step.info[key][ended] = next_info[key]
        return step
