"""The batch engine as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor, ResultsWriter
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from tally_agents.envs.episodes import Episodes
from tally_env.adapters.sub_envs import SubEnvs
from tally_env.core.batch import METADATA, Seeds
from tally_env.core.checks import whole_number
from tally_env.core.types import Array, Info

MONITOR_DECIMALS = 6  # to which a `Monitor` rounds returns and times


def _infos_by_row(columns: Info) -> list[Info]:
    """Turn a dict of arrays into Stable-Baselines3's form of `info`, which is a list with one dict for each game."""
    values = [column.tolist() if column.ndim == 1 else column for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


class RowMonitor:
    """The finished episodes of one row of the batch, with the methods of a `Monitor` that list them."""

    def __init__(self) -> None:
        self.episodes: list[Info] = []

    def get_episode_rewards(self) -> list[float]:
        return [episode["r"] for episode in self.episodes]

    def get_episode_lengths(self) -> list[int]:
        return [episode["l"] for episode in self.episodes]

    def get_episode_times(self) -> list[float]:
        return [episode["t"] for episode in self.episodes]


class BatchVecEnv(VecEnv):
    """Behaves as a `DummyVecEnv` of `Monitor`s does, except that a finished game's info has the next game's mask.

    Args:
        episodes: The games. Each row of their batch stands for one environment.
        sub_envs: Lets `get_attr`, `set_attr` and `env_method` treat a row as a Gymnasium environment.
        render_mode: As in Gymnasium.
    """

    monitor_file: ResultsWriter | None = None
    info_keywords: Sequence[str] = ()  # copied into each episode's record

    def __init__(self, episodes: Episodes, sub_envs: SubEnvs | None = None, render_mode: str | None = None) -> None:
        self.episodes = episodes
        self.batch = episodes.batch
        self.sub_envs = sub_envs
        self.render_mode = render_mode
        self.num_envs = self.batch.num_envs
        super().__init__(self.num_envs, self.batch.observation_space, self.batch.action_space)
        self.metadata = dict(METADATA)
        self._next_seed: Seeds = None
        self._actions: Array | None = None
        self._start_time = time.time()
        self._monitors = [RowMonitor() for _ in range(self.num_envs)]

    def seed(self, seed: Seeds = None) -> list[int | None]:
        """Choose the deals from the next reset on. One seed serves every row; a list gives each its own."""
        if isinstance(seed, list | tuple):
            self._next_seed = list(seed)
            return list(seed)
        seed = int(np.random.randint(2**31)) if seed is None else whole_number("seed", seed, 0)  # noqa: NPY002
        self._next_seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Array:
        observations = self.episodes.reset(self._next_seed, self._options if any(self._options) else None)
        self.reset_infos = _infos_by_row(self.episodes.info)
        self._next_seed = None
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        step = self.episodes.step(self._actions)
        observations, rewards, terminated, truncated, info = step.frame
        infos = _infos_by_row(info | {"TimeLimit.truncated": truncated & ~terminated})
        seconds = round(time.time() - self._start_time, MONITOR_DECIMALS)
        for i, (row, next_info) in enumerate(zip(step.finished, _infos_by_row(step.next_info), strict=True)):
            episode = {"r": round(float(step.returns[i]), MONITOR_DECIMALS), "l": int(step.lengths[i]), "t": seconds}
            infos[row]["terminal_observation"] = step.last_observations[i]
            infos[row]["episode"] = episode
            episode |= {key: infos[row][key] for key in self.info_keywords}
            if self.monitor_file:
                self.monitor_file.write_row(episode)
            self._monitors[row].episodes.append(episode)
            self.reset_infos[row] = next_info
        if self.render_mode == "human":
            self.env_method("render")
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def action_masks(self) -> Array:
        return self.episodes.masks()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":  # MaskablePPO asks at every step, and accepts one array for all the rows
            return self.action_masks() if indices is None else self.action_masks()[self._row_numbers(indices)]
        if method_name == "render":
            return [self.batch.render(self.render_mode, row) for row in self._row_numbers(indices)]
        results = [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        restarted_rows = self._row_numbers(indices) if method_name == "reset" else []
        self.episodes.refresh(restarted_rows)  # the method may have changed the games
        return results

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "get_total_steps":
            return [lambda: self.episodes.steps // self.num_envs for _ in self._row_numbers(indices)]
        if attr_name.startswith("get_episode_"):
            return [getattr(self._monitors[row], attr_name) for row in self._row_numbers(indices)]
        if self.sub_envs is None or attr_name == "render_mode":
            return [getattr(self, attr_name) for _ in self._row_numbers(indices)]
        return [self.sub_envs.get(row, attr_name) for row in self._row_numbers(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        assert self.sub_envs is not None
        for row in self._row_numbers(indices):
            self.sub_envs.set(row, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: Any = None) -> list[bool]:
        """Claim to be wrapped in a `Monitor`, since `evaluate_policy` trusts `info["episode"]` only under one."""
        return [issubclass(Monitor, wrapper_class) for _ in self._row_numbers(indices)]

    def get_images(self) -> list[Any]:
        return [self.batch.render("rgb_array", row) for row in range(self.num_envs)]

    def close(self) -> None:
        if self.monitor_file:
            self.monitor_file.close()

    def _row_numbers(self, indices: VecEnvIndices) -> list[int]:
        """List the rows that `indices` selects, with negative indices counted from the end."""
        return [range(self.num_envs)[index] for index in self._get_indices(indices)]


class TrainingVecEnv(BatchVecEnv):
    """The `VecEnv` that a model gets in our run loop. It scales the rewards, and its infos are empty.

    The run loop counts the episodes itself. Without `TimeLimit.truncated` in the info, a model does not bootstrap from
    a game that is truncated for stalling, and neither does our PPO.
    """

    def __init__(self, episodes: Episodes, reward_scale: float = 1) -> None:
        super().__init__(episodes)
        self.observation_space = episodes.observation_space
        self.action_space = plain_action_space(episodes.batch.action_space)
        self.reward_scale = reward_scale

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, _ = self.episodes.step(self._actions).frame
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        return observations, (self.reward_scale * rewards).astype(np.float32), terminated | truncated, infos

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._row_numbers(indices)]


def plain_action_space(space: Any) -> Any:
    """Return an action space as a plain Gymnasium class, so that a saved model opens without this package."""
    return gym.spaces.MultiBinary(space.shape[0]) if space.shape else space
