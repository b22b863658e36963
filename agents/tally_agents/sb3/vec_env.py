"""The batch engine as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from tally_agents.core.episodes import Episodes, Step
from tally_agents.errors import TallyError
from tally_env.adapters.vector import BatchVectorEnv
from tally_env.core.batch import METADATA
from tally_env.core.types import Array, Info


def _infos(step: Step) -> list[Info]:
    """Stable-Baselines3's list of one dict a game."""
    columns = step.frame.info | {"TimeLimit.truncated": step.frame.truncated.tolist()}
    infos = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for i, row in enumerate(step.finished):
        infos[row]["terminal_observation"] = step.last_observations[i]
        infos[row]["episode"] = {"r": float(step.returns[i]), "l": int(step.lengths[i])}
    return infos


class BatchVecEnv(VecEnv):
    """A finished game is dealt again in the same step. Its observation and its mask are then the new game's."""

    def __init__(self, episodes: Episodes, seed: int | None = None, render_mode: str | None = None) -> None:
        self.episodes, self.batch, self.render_mode = episodes, episodes.batch, render_mode
        super().__init__(self.batch.num_envs, self.batch.observation_space, self.batch.action_space)
        self.metadata = dict(METADATA)
        self._next_seed = seed

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Choose the deals from the next reset on. One seed serves every row."""
        self._next_seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Array:
        options = {key: [row[key] for row in self._options] for key in self._options[0]}
        observations = self.episodes.reset(self._next_seed, options)
        self._next_seed = None
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        step = self.episodes.step(self._actions)
        frame = step.frame
        return frame.observation, frame.reward.astype(np.float32), frame.terminated | frame.truncated, _infos(step)

    def action_masks(self) -> Array:
        return self.episodes.masks()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "render":
            return [self.batch.render(self.render_mode, row) for row in self._get_indices(indices)]
        if method_name != "action_masks":
            raise AttributeError(f"the batch engine has no separate environments to call {method_name!r} on")
        return self.action_masks() if indices is None else self.action_masks()[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"the batch engine cannot change {attr_name!r}: pass options to make_vec_env")

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: Any = None) -> list[bool]:
        return [False] * len(list(self._get_indices(indices)))

    def get_images(self) -> list[Any]:
        return [self.batch.render("rgb_array", row) for row in range(self.num_envs)]

    def close(self) -> None:
        """There is nothing to release."""


def make_vec_env(id: str, n_envs: int = 1, seed: int | None = None, **env_options: Any) -> BatchVecEnv:
    """The batch engine of `TallyFifteen-v0` or `Tens-v0` as a `VecEnv` that suits MaskablePPO.

    `env_options` are those of `gym.make`. Finished episodes are reported as by a `Monitor`.
    """
    vector = gym.make_vec(id, n_envs, **env_options)
    if not isinstance(vector, BatchVectorEnv):
        raise TallyError(f"{id} is not one of tally-env's environments")
    return BatchVecEnv(Episodes(vector.batch), seed, vector.render_mode)
