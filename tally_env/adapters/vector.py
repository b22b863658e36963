"""A batch engine as a Gymnasium vector environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from tally_env.core.batch import METADATA, RENDER_MODES, Batch, Frame
from tally_env.core.checks import one_of
from tally_env.core.types import Array, Info


class BatchVectorEnv(gym.vector.VectorEnv[Array, Array, Array]):
    """A finished row shows its last position, then ignores one action and deals its next game."""

    def __init__(self, batch: Batch, render_mode: str | None = None) -> None:
        self.batch = batch
        self.num_envs = batch.num_envs
        self.render_mode = one_of("render_mode", render_mode, (None, *RENDER_MODES))
        self.metadata = METADATA | {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}
        self.single_observation_space = batch.observation_space
        self.single_action_space = batch.action_space
        self.observation_space = _batch_box(batch.observation_space, self.num_envs)
        self.action_space = batch_space(batch.action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if options and "reset_mask" in options:
            raise ValueError("reset_mask is not supported: finished rows deal their next game by themselves")
        observation, info = self.batch.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return observation, self._finish(info)

    def step(self, actions: Any) -> Frame:
        frame = self.batch.step(actions, autoreset=True)
        self._finish(frame.info)
        return frame

    def action_masks(self) -> Array:
        """The legal actions as booleans, a row for each game."""
        return self.batch.action_masks(self.batch.look()[1])

    def get_state(self) -> Array:
        """A copy of all the games, hidden cards and later deals included."""
        return self.batch.get_state()

    def set_state(self, state: Array) -> tuple[Array, Info]:
        """Go back to a state from `get_state`, and return its observations and info."""
        self.batch.set_state(state)
        observation, info = self.batch.look()
        return observation, self._finish(info)

    def render(self) -> tuple[Any, ...] | None:
        frames = tuple(self.batch.render(self.render_mode, row) for row in range(self.num_envs))
        return None if frames[0] is None else frames

    def _finish(self, info: Info) -> Info:
        """Add the `_key` entries by which Gymnasium's wrappers learn that every row has every key."""
        if self.render_mode == "human":
            self.render()
        info.update(dict.fromkeys(["_" + key for key in info], np.ones(self.num_envs, bool)))
        return info


def _batch_box(box: gym.spaces.Box, n: int) -> gym.spaces.Box:
    """`batch_space`, with bounds that are views: stored in full they outweigh the games themselves."""
    batched = gym.spaces.Box(box.low[None], box.high[None], dtype=np.float32)
    batched._shape = (n, *box.shape)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, name, np.broadcast_to(getattr(batched, name), batched.shape))
    return batched
