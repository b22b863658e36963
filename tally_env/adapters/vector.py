"""A batch engine as a Gymnasium vector environment."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from tally_env.adapters.seeding import NpRandomSeeding
from tally_env.adapters.sub_envs import SubEnvs
from tally_env.core.batch import METADATA, RENDER_MODES, Batch, Seeds, TimeStep
from tally_env.core.checks import InputError, one_of, whole_number
from tally_env.core.types import Array, Info


class BatchVectorEnv(gym.vector.VectorEnv[Array, Array, Array], NpRandomSeeding):
    """A Gymnasium vector environment whose games are all stepped by one batch engine.

    Given a list of seeds, it plays exactly as Gymnasium's `SyncVectorEnv` over single environments does.
    """

    def __init__(
        self,
        sub_envs: SubEnvs,
        render_mode: str | None,
        autoreset_mode: AutoresetMode | str,
        max_episode_steps: int | None,
    ) -> None:
        self.sub_envs = sub_envs
        self.batch = sub_envs.batch
        self.num_envs = self.batch.num_envs
        self.device = self.batch.device  # None on the CPU
        self.render_mode = one_of("render_mode", render_mode, (None, *RENDER_MODES))
        modes = (*AutoresetMode, *(mode.value for mode in AutoresetMode))
        self.autoreset_mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, modes))
        self.max_episode_steps = None
        if max_episode_steps is not None and max_episode_steps != -1:  # `gym.make` takes -1 for no limit
            self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self.batch.observation_space
        self.single_action_space = self.batch.action_space
        self.observation_space = _batch_box(self.batch.observation_space, self.num_envs)
        self.action_space = batch_space(self.batch.action_space, self.num_envs)
        # With the default options the engine resets games by itself, and the two arrays below are not updated.
        self._engine_autoresets = self.autoreset_mode is AutoresetMode.NEXT_STEP and self.max_episode_steps is None
        if not self._engine_autoresets:
            self.batch.compute_device.require_cpu("max_episode_steps, or an autoreset_mode other than the default,")
        self._ended = np.zeros(self.num_envs, bool)  # rows that wait for their next game
        self._episode_lengths = np.zeros(self.num_envs, np.int64)

    @classmethod
    def of(
        cls,
        env_id: str,
        engine: Callable[..., Batch],
        num_envs: int,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        device: Any = None,
        **options: Any,
    ) -> "BatchVectorEnv":
        """Make a vector environment from the arguments of `gym.make_vec`. `engine` is the batch's class."""
        sub_envs = SubEnvs(engine(num_envs, device=device, **options), env_id, options | {"render_mode": render_mode})
        return cls(sub_envs, render_mode, autoreset_mode, max_episode_steps)

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Array, Info]:
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            reset_mask = self._checked_reset_mask(options.pop("reset_mask"))
            self.batch.reset_some(np.flatnonzero(reset_mask), seed, options)
            observations, info = self.batch.observe_all()
        else:
            reset_mask = np.ones(self.num_envs, bool)
            observations, info = self._reset_batch(self.batch, seed, options)
        self._record_seed(seed)
        self._ended[reset_mask] = False
        self._episode_lengths[reset_mask] = 0
        return observations, self._finish_call(info, reset_mask)

    def step(self, actions: Any) -> TimeStep:
        if self._engine_autoresets:
            time_step = self.batch.step(actions, autoreset=True)
        else:
            time_step = self._step_tracking_episodes(actions)
        self._finish_call(time_step.info)
        return time_step

    def _step_tracking_episodes(self, actions: Any) -> TimeStep:
        """Step with a time limit, or with an autoreset mode that the engine does not have itself."""
        rows_to_reset = np.flatnonzero(self._ended)
        if len(rows_to_reset) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded(f"row {rows_to_reset[0]} is over: call reset(options={{'reset_mask': ...}})")
        if len(rows_to_reset):
            time_step = self.batch.step_abandoning(actions, rows_to_reset)
        else:
            time_step = self.batch.step(actions)
        self._episode_lengths += 1
        self._episode_lengths[rows_to_reset] = 0
        if self.max_episode_steps:
            time_step.truncated[self._episode_lengths >= self.max_episode_steps] = True
        self._ended = time_step.terminated | time_step.truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            self._autoreset_in_same_step(time_step)
        return time_step

    def _autoreset_in_same_step(self, time_step: TimeStep) -> None:
        """Deal new games in the rows that have ended, and move their last step to `final_obs` and `final_info`."""
        rows = np.flatnonzero(self._ended)
        last_observations = time_step.observation[rows]
        last_info = {key: values[rows] for key, values in time_step.info.items()}
        time_step.observation[rows], info = self.batch.restart(rows)
        for key, values in info.items():
            time_step.info[key][rows] = values
        add_final_step(time_step.info, self._ended, last_observations, last_info)
        self._ended = np.zeros(self.num_envs, bool)
        self._episode_lengths[rows] = 0

    def action_masks(self) -> Array:
        """Return the legal actions as booleans, with a row for each game."""
        _, info = self.batch.observe_all()
        return self.batch.action_masks(info)

    def get_state(self) -> Array:
        """Return a copy of all the games, including the hidden cards and all later deals."""
        return self.batch.get_state()

    def set_state(self, state: Array) -> tuple[Array, Info]:
        """Restore a state from `get_state`, and return its observations and info. Time limits count from there."""
        self.batch.set_state(state)
        self._record_seed(None)
        observations, info = self.batch.observe_all()
        if not self._engine_autoresets:
            has_legal_action = info["action_mask"].reshape(self.num_envs, -1).any(axis=1)
            self._ended = ~has_legal_action
            self._episode_lengths[:] = 0
        return observations, self._finish_call(info)

    def render(self) -> tuple[Any, ...] | None:
        frames = tuple(self.batch.render(self.render_mode, row) for row in range(self.num_envs))
        return None if frames[0] is None else frames

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of the single environment in every row, or read an attribute."""
        if name == "action_masks":
            return tuple(self.action_masks())
        if name == "np_random_seed":
            seeds: Any = self.np_random_seed
            return seeds if isinstance(seeds, tuple) else (seeds,) * self.num_envs
        found = (self.sub_envs.get(row, name) for row in range(self.num_envs))
        return tuple(value(*args, **kwargs) if callable(value) else value for value in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give every row an attribute of your own. If `values` is a list or a tuple, it has one value for each row."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"values must have one entry for each of the {self.num_envs} rows, not {len(values)}")
        for row, value in enumerate(values):
            self.sub_envs.set(row, name, value)

    def _checked_reset_mask(self, mask: Any) -> Array:
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,) and mask.any()):
            raise InputError(f"reset_mask must be a boolean array of shape ({self.num_envs},) with a True in it")
        return mask.copy()

    def _finish_call(self, info: Info, present: Array | None = None) -> Info:
        """Render in `human` mode, and mark `info` as holding for the rows in `present`, which by default are all."""
        if self.render_mode == "human":
            self.render()
        device = self.batch.compute_device
        if present is None:
            return _add_key_masks(info, device.full((self.num_envs,), True, np.bool_))
        return _add_key_masks(info, device.send(present))


def add_final_step(info: Info, has_ended: Array, last_observations: Array, last_info: Info) -> None:
    """Add `final_obs` and `final_info` to a step's info, from arrays with an entry for each game that ended."""
    final_observations = np.full(len(has_ended), None, object)
    for row, observation in zip(np.flatnonzero(has_ended), last_observations, strict=True):
        final_observations[row] = observation
    final_info = {key: np.zeros_like(info[key]) for key in last_info}
    for key, values in last_info.items():
        final_info[key][has_ended] = values
    final = {"final_obs": final_observations, "final_info": _add_key_masks(final_info, has_ended)}
    info.update(_add_key_masks(final, has_ended))


def _add_key_masks(info: Info, present: Array) -> Info:
    """Add a `_key` entry for each key of `info`. It tells Gymnasium's wrappers which rows have that key."""
    for key in [key for key in info if key[0] != "_"]:
        info.setdefault("_" + key, present)
    return info


def _batch_box(box: gym.spaces.Box, n: int) -> gym.spaces.Box:
    """Do what Gymnasium's `batch_space` does, but with bounds that are broadcast views.

    Bounds that were stored in full would take more memory than the games themselves.
    """
    batched = gym.spaces.Box(box.low[None], box.high[None], dtype=np.float32)
    batched._shape = (n, *box.shape)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, name, np.broadcast_to(getattr(batched, name), batched.shape))
    return batched
