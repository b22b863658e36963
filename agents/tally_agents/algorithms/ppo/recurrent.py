"""PPO for a network with a memory, by backpropagation through time over each rollout."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tally_agents.algorithms.ppo.learner import PPOLearner, Rollout
from tally_agents.core.learner import Task
from tally_agents.errors import TallyError
from tally_agents.networks.distribution import Distribution, LegalCategorical
from tally_agents.networks.inputs import Inputs


class RecurrentLearner(PPOLearner):
    """A minibatch has all the steps of some rows. It starts from the memory that they had when the rollout began."""

    def __init__(self, task: Task, settings: Any) -> None:
        if settings.batch_size % settings.n_steps or settings.n_steps < 2:
            raise TallyError("a memory needs ppo.n_steps of 2 or more, and a ppo.batch_size that is a multiple of that")
        super().__init__(task, settings)
        self.n_envs = task.config.n_envs
        self.memory = self.first_memory = self.network.initial_state(self.n_envs).detach()
        self.starts = [torch.ones(self.n_envs, dtype=torch.bool, device=self.network.device)]  # by step

    def _collect(self) -> tuple[list[Inputs], Rollout]:
        self.first_memory, self.starts = self.memory, self.starts[-1:]
        return super()._collect()

    def _play(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        rewards, goes_on = super()._play(actions)
        self.starts.append(~goes_on)
        return rewards, goes_on

    def _assess_step(self, inputs: Inputs) -> tuple[Distribution, Tensor]:
        logits, values, self.memory = self.network.unroll(inputs, self.memory, self.starts[-1][None])
        return LegalCategorical(logits, inputs.legal), values

    def _last_values(self, inputs: Inputs) -> Tensor:
        """The next rollout begins with this position, so the memory must not take it in yet."""
        return self.network.unroll(inputs, self.memory, self.starts[-1][None])[1]

    def _minibatches(self) -> Sequence[Tensor]:
        n_steps, device = self.settings.n_steps, self.network.device
        steps = torch.arange(n_steps, device=device)[:, None]
        shares = torch.randperm(self.n_envs).to(device).split(self.settings.batch_size // n_steps)
        return [(steps * self.n_envs + games).flatten() for games in shares]

    def _assess_again(self, rows: Tensor) -> tuple[Distribution, Tensor]:
        games, inputs = rows[: len(rows) // self.settings.n_steps], self.store.take(rows)
        starts = torch.stack(self.starts[:-1])[:, games]
        logits, values, _ = self.network.unroll(inputs, self.first_memory[games], starts)
        return LegalCategorical(logits, inputs.legal), values
