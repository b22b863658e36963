"""MaskablePPO with its loops over environments replaced by array operations. The update itself is the stock one."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tally_agents.networks.network import Network
from tally_env.core.types import Array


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


class NetworkPolicy(MaskableActorCriticPolicy):
    """One of our networks as a Stable-Baselines3 policy."""

    def __init__(self, observation_space: Any, action_space: Any, lr_schedule: Schedule, network: Network) -> None:
        BasePolicy.__init__(self, observation_space, action_space)  # the parent's own would build the stock networks
        self.network = network
        self.optimizer = torch.optim.Adam(network.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self.network.assess(obs, action_masks)
        actions = distribution.mode() if deterministic else distribution.sample()
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self.network.assess(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def predict_values(self, obs: Any) -> Tensor:
        return self.network.values(obs)


class BatchPPO(MaskablePPO):
    """Trains on a `BatchVecEnv`, with its rewards multiplied by `reward_scale`. It calls no callback."""

    def __init__(self, *args: Any, reward_scale: float = 1.0, **kwargs: Any) -> None:
        kwargs["rollout_buffer_class"] = CompactBuffer
        super().__init__(*args, **kwargs)
        self.reward_scale = reward_scale

    @torch.no_grad()
    def collect_rollouts(
        self, env: Any, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        for _ in range(n_rollout_steps):
            masks = env.action_masks()
            chosen, values, log_probs = self.policy(self._tensor(self._last_obs), action_masks=masks)
            actions = chosen.cpu().numpy()
            step = env.episodes.step(actions)  # `env.step` would also build a dict for every game
            observations, rewards, terminated, truncated, _ = step.frame
            self.num_timesteps += env.num_envs
            rewards = rewards.astype(np.float32) * np.float32(self.reward_scale)
            if (cut := truncated[step.finished]).any():  # those games had a future: estimate it
                future = self.policy.predict_values(self._tensor(step.last_observations[cut]))
                rewards[step.finished[cut]] += self.gamma * future.flatten().cpu().numpy()
            dones = terminated | truncated
            taken = (self._last_obs, actions, rewards, self._last_episode_starts, values, log_probs)
            rollout_buffer.add(*taken, action_masks=masks)
            self._last_obs, self._last_episode_starts = observations, dones
        rollout_buffer.compute_returns_and_advantage(self.policy.predict_values(self._tensor(observations)), dones)
        return True

    def iterate(self, observations: Array) -> dict[str, float]:
        """One rollout from the environment's present observations, and one update. Returns statistics."""
        self._last_obs = observations
        if self._last_episode_starts is None:
            self._last_episode_starts = np.ones(self.n_envs, bool)
        self.collect_rollouts(self.env, self._init_callback(None), self.rollout_buffer, self.n_steps)
        self.train()
        return {key.removeprefix("train/"): float(value) for key, value in self.logger.name_to_value.items()}

    def _tensor(self, observations: Any) -> torch.Tensor:
        return torch.as_tensor(observations, device=self.device)
