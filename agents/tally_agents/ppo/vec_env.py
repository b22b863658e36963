"""The batch engine as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from tally_agents.errors import TallyError
from tally_env.batch import METADATA, Batch, Frame, Info
from tally_env.jit import Array
from tally_env.vector import BatchVectorEnv


class Infos(Sequence[Info]):
    """Stable-Baselines3's list of one dict a game, with each dict built only when someone asks for it."""

    def __init__(self, frame: Frame, finished: Array, last_observations: Array, returns: Array, lengths: Array):
        self.frame = frame
        self.finished = finished  # the rows whose episodes ended; the next three have one entry for each
        self.last_observations, self.returns, self.lengths = last_observations, returns, lengths
        self._built: dict[int, Info] = {}

    def __len__(self) -> int:
        return len(self.frame.reward)

    def __getitem__(self, index: Any) -> Any:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[i] for i in row]
        if row not in self._built:
            info = self._built[row] = {key: value[row] for key, value in self.frame.info.items()}
            info["TimeLimit.truncated"] = bool(self.frame.truncated[row])
            if self.frame.terminated[row] or self.frame.truncated[row]:
                i = np.searchsorted(self.finished, row)
                info["terminal_observation"] = self.last_observations[i]
                info["episode"] = {"r": float(self.returns[i]), "l": int(self.lengths[i])}
        return self._built[row]


class BatchVecEnv(VecEnv):
    """A finished game is dealt again in the same step. Its observation and its mask are then the new game's."""

    def __init__(self, batch: Batch, seed: int | None = None, render_mode: str | None = None) -> None:
        self.batch, self.render_mode = batch, render_mode
        super().__init__(batch.num_envs, batch.observation_space, batch.action_space)
        self.metadata = dict(METADATA)
        self._next_seed = seed
        self._info: Info = {}
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Choose the deals from the next reset on. One seed serves every row."""
        self._next_seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Array:
        options = {key: [row[key] for row in self._options] for key in self._options[0]}
        observations, self._info = self.batch.reset(self._next_seed, options)
        self._next_seed = None
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        frame = self.batch.step(self._actions)
        self._info = frame.info
        self._returns += frame.reward
        self._lengths += 1
        dones = frame.terminated | frame.truncated
        rows = np.flatnonzero(dones)
        infos = Infos(frame, rows, frame.observation[rows], self._returns[rows], self._lengths[rows])
        if len(rows):
            self._returns[rows] = self._lengths[rows] = 0
            frame.observation[rows], info = self.batch.restart(rows)
            for key in info.keys() & {"action_mask", "board", "hand"}:  # these go with the observation
                frame.info[key][rows] = info[key]
        return frame.observation, frame.reward.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        self.batch.require_started()
        return self.batch.action_masks(self._info)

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
    return BatchVecEnv(vector.batch, seed, vector.render_mode)
