"""MaskablePPO with its loops over environments replaced by array operations. The update itself is the stock one."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback

from tally_env.jit import Array


class CompactBuffer(MaskableRolloutBuffer):
    """Keeps masks as booleans on the host, and draws the stock minibatches without transposing the rollout."""

    def reset(self) -> None:
        RolloutBuffer.reset(self)
        self.masks: list[Array] = []

    def add(self, *args: Any, action_masks: Array | None = None, **kwargs: Any) -> None:
        assert action_masks is not None
        self.masks.append(action_masks)
        RolloutBuffer.add(self, *args, **kwargs)

    def get(self, batch_size: int | None = None) -> Generator[MaskableRolloutBufferSamples, None, None]:  # type: ignore[override]
        size = self.buffer_size * self.n_envs
        if len(self.masks) > 1:
            self.masks = [np.concatenate(self.masks)]
        games, steps = np.divmod(np.random.permutation(size), self.buffer_size)  # noqa: NPY002
        order = steps * self.n_envs + games
        tables = (self.observations.reshape(size, -1), self.actions.reshape(size, -1))
        columns = (array.ravel() for array in (self.values, self.log_probs, self.advantages, self.returns))
        arrays = (*tables, *columns)
        for start in range(0, size, batch_size or size):
            rows = order[start : start + (batch_size or size)]
            fields = [self.to_torch(array.take(rows, axis=0), copy=False) for array in arrays]
            yield MaskableRolloutBufferSamples._make([*fields, torch.from_numpy(self.masks[0].take(rows, axis=0))])


class BatchPPO(MaskablePPO):
    """Trains on a `BatchVecEnv`, with its rewards multiplied by `reward_scale`."""

    def __init__(self, *args: Any, reward_scale: float = 1.0, **kwargs: Any) -> None:
        kwargs["rollout_buffer_class"] = CompactBuffer
        super().__init__(*args, **kwargs)
        self.reward_scale = reward_scale
        self.returns: list[Array] = []  # of the episodes that ended in the last rollout, unscaled

    @torch.no_grad()
    def collect_rollouts(
        self, env: Any, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        self.returns = []
        callback.on_rollout_start()
        for _ in range(n_rollout_steps):
            masks = env.action_masks()
            chosen, values, log_probs = self.policy(self._tensor(self._last_obs), action_masks=masks)
            actions = chosen.cpu().numpy()
            observations, rewards, dones, infos = env.step(actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self.returns.append(infos.returns)
            rewards = rewards * np.float32(self.reward_scale)
            if (cut := infos.frame.truncated[infos.finished]).any():  # those games had a future: estimate it
                future = self.policy.predict_values(self._tensor(infos.last_observations[cut]))
                rewards[infos.finished[cut]] += self.gamma * future.flatten().cpu().numpy()
            step = (self._last_obs, actions, rewards, self._last_episode_starts, values, log_probs)
            rollout_buffer.add(*step, action_masks=masks)
            self._last_obs, self._last_episode_starts = observations, dones
        rollout_buffer.compute_returns_and_advantage(self.policy.predict_values(self._tensor(observations)), dones)
        callback.on_rollout_end()
        return True

    def iterate(self, total_timesteps: int) -> dict[str, float]:
        """One rollout and one update, at the schedules' place in a run of `total_timesteps`. Returns statistics."""
        if self._last_obs is None:
            _, self._callback = self._setup_learn(total_timesteps, reset_num_timesteps=False)
        self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
        self.collect_rollouts(self.env, self._callback, self.rollout_buffer, self.n_steps)
        self.train()
        statistics = {key.removeprefix("train/"): float(value) for key, value in self.logger.name_to_value.items()}
        if len(returns := np.concatenate(self.returns)):
            statistics["train_return"] = float(returns.mean())
        return statistics

    def _tensor(self, observations: Any) -> torch.Tensor:
        return torch.as_tensor(observations, device=self.device)
