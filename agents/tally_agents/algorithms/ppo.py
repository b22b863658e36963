"""Proximal policy optimisation with action masks. The tests hold its updates to those of sb3-contrib's MaskablePPO."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor

from tally_agents.core.learner import Task
from tally_agents.networks.inputs import Inputs, StoredInputs
from tally_agents.networks.optimizers import adam_state, descend, linear, restore_adam
from tally_env.backend.memory import require_memory
from tally_env.core.types import Array

MINIBATCH_STATISTICS = ("entropy_loss", "policy_gradient_loss", "value_loss", "approx_kl", "clip_fraction")


class Rollout(NamedTuple):
    """An entry for each step of each game."""

    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class PPO:
    statistics: Sequence[str] = ("learning_rate", *MINIBATCH_STATISTICS, "explained_variance")

    def __init__(self, task: Task) -> None:
        self.settings, self.network, self.episodes = task.config.ppo, task.network, task.episodes
        step_bytes = 8 * flatdim(self.network.observation_space) + 2 * flatdim(self.network.action_space) + 64
        require_memory("a rollout of n_envs * ppo.n_steps", task.config.n_envs * self.settings.n_steps * step_bytes)
        self.optimizer = torch.optim.Adam(self.network.parameters(), self.settings.learning_rate, eps=1e-5, fused=True)
        self.inputs: Inputs | None = None  # of the positions that the games are in

    def update(self, progress: float) -> Mapping[str, float]:
        ppo = self.settings
        learning_rate = linear(ppo.learning_rate, ppo.final_learning_rate, progress)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        ent_coef = linear(ppo.ent_coef, ppo.final_ent_coef, progress)
        inputs, rollout = self._collect()
        self.network.train()
        records = []
        for _ in range(ppo.n_epochs):
            for rows in self._shuffled().split(ppo.batch_size):
                records.append(self._learn(inputs.take(rows), Rollout(*(part[rows] for part in rollout)), ent_coef))
        means = dict(zip(MINIBATCH_STATISTICS, torch.stack(records).mean(0).tolist(), strict=True))
        explained = float(1 - rollout.advantages.var() / rollout.returns.var())
        return means | {"learning_rate": learning_rate, "explained_variance": explained}

    @torch.no_grad()
    def _collect(self) -> tuple[StoredInputs, Rollout]:
        self.network.eval()
        inputs, seen, steps = self.inputs or self._look(), [], []
        for _ in range(self.settings.n_steps):
            distribution, values = self.network.assess(inputs)
            actions = distribution.sample()
            steps.append((actions, distribution.log_prob(actions), values, *self._play(actions)))
            seen.append(inputs)
            inputs = self.inputs = self._look()
        actions, log_probs, values, rewards, goes_on = map(torch.stack, zip(*steps, strict=True))
        advantages = self._advantages(rewards, goes_on, values, self.network.values(inputs))
        parts = (actions, log_probs, advantages, advantages + values)
        return StoredInputs(seen), Rollout(*(part.flatten(0, 1) for part in parts))

    def _look(self) -> Inputs:
        return self.network.read(self.episodes.observations, self.episodes.masks())

    def _play(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The scaled rewards, and whether each game goes on."""
        step, device = self.episodes.step(actions.cpu().numpy()), actions.device
        _, rewards, terminated, truncated, _ = step.frame
        scaled = torch.as_tensor(rewards, dtype=torch.float32, device=device) * self.settings.reward_scale
        if (cut := truncated[step.finished]).any():  # those games had a future: estimate it
            anything = np.ones((cut.sum(), self.episodes.masks().shape[1]), bool)
            future = self.network.values(self.network.read(step.last_observations[cut], anything))
            scaled[step.finished[cut]] += self.settings.gamma * future
        return scaled, torch.as_tensor(~(terminated | truncated), device=device)

    def _advantages(self, rewards: Tensor, goes_on: Tensor, values: Tensor, last_values: Tensor) -> Tensor:
        """Generalised advantage estimates, shape (steps, games)."""
        discounts = self.settings.gamma * goes_on
        advantages = rewards + discounts * torch.cat([values[1:], last_values[None]]) - values
        for step in reversed(range(len(rewards) - 1)):
            advantages[step] += self.settings.gae_lambda * discounts[step] * advantages[step + 1]
        return advantages

    def _shuffled(self) -> Tensor:
        """The rollout's entries in the order that MaskablePPO would draw. It numbers them game by game."""
        n_steps, n_envs = self.settings.n_steps, self.episodes.batch.num_envs
        games, steps = np.divmod(np.random.permutation(n_steps * n_envs), n_steps)  # noqa: NPY002
        return torch.as_tensor(steps * n_envs + games, device=self.network.device)

    def _learn(self, inputs: Inputs, minibatch: Rollout, ent_coef: float) -> Tensor:
        """One gradient step. Returns the MINIBATCH_STATISTICS."""
        ppo = self.settings
        distribution, values = self.network.assess(inputs)
        log_ratios = distribution.log_prob(minibatch.actions) - minibatch.log_probs
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - ppo.clip_range, 1 + ppo.clip_range)
        advantages = (minibatch.advantages - minibatch.advantages.mean()) / (minibatch.advantages.std() + 1e-8)
        policy_loss = -torch.min(advantages * ratios, advantages * clipped).mean()
        value_loss = torch.nn.functional.mse_loss(values, minibatch.returns)
        entropy_loss = -distribution.entropy().mean()
        descend(self.optimizer, policy_loss + ent_coef * entropy_loss + ppo.vf_coef * value_loss, ppo.max_grad_norm)
        with torch.no_grad():
            divergence, clip_fraction = (ratios - 1 - log_ratios).mean(), (ratios != clipped).float().mean()
            return torch.stack([entropy_loss, policy_loss, value_loss, divergence, clip_fraction])

    def state(self) -> Mapping[str, Array]:
        return adam_state(self.optimizer)

    def restore(self, state: Mapping[str, Array]) -> None:
        restore_adam(self.optimizer, state)
