"""PPO for a recurrent network, with backpropagation through time over each rollout."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tally_agents.algorithms.ppo.torch_learner import Rollout, TorchPPOLearner
from tally_agents.core.learner import Task
from tally_agents.errors import TallyError
from tally_agents.networks.distribution import Distribution, LegalCategorical
from tally_agents.networks.inputs import Inputs


class RecurrentPPOLearner(TorchPPOLearner):
    """A minibatch holds every step of some games, and is unrolled from their hidden states at the rollout's start."""

    def __init__(self, task: Task, settings: Any) -> None:
        if settings.batch_size % settings.n_steps or settings.n_steps < 2:
            raise TallyError(
                "a recurrent network needs ppo.n_steps of 2 or more, "
                "and a ppo.batch_size that is a multiple of ppo.n_steps"
            )
        super().__init__(task, settings)
        self.hidden_states = self.network.initial_state(self.n_envs).detach()
        self.hidden_states_before_rollout = self.hidden_states
        # For each step of the rollout, and for the step after it: which games begin a new episode at that step.
        self.episode_starts = [torch.ones(self.n_envs, dtype=torch.bool, device=self.network.device)]

    def _collect_rollout(self) -> tuple[Sequence[Inputs], Rollout]:
        self.hidden_states_before_rollout = self.hidden_states
        self.episode_starts = self.episode_starts[-1:]
        return super()._collect_rollout()

    def _step_games(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        rewards, continues = super()._step_games(actions)
        self.episode_starts.append(~continues)
        return rewards, continues

    def _unroll_one_step(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        return self.network.unroll(inputs, self.hidden_states, self.episode_starts[-1][None])

    def _evaluate_step(self, inputs: Inputs) -> tuple[Distribution, Tensor]:
        logits, values, self.hidden_states = self._unroll_one_step(inputs)
        return LegalCategorical(logits, inputs.legal), values

    def _bootstrap_values(self, inputs: Inputs) -> Tensor:
        """Leave the hidden states as they are, since the next rollout begins with these same inputs."""
        _, values, _ = self._unroll_one_step(inputs)
        return values

    def _minibatches(self) -> Sequence[Tensor]:
        """Split the games at random. A minibatch lists its games' first steps, then their second steps, and so on."""
        n_steps, device = self.settings.n_steps, self.network.device
        steps = torch.arange(n_steps, device=device)[:, None]
        games_per_minibatch = self.settings.batch_size // n_steps
        groups = torch.randperm(self.n_envs).to(device).split(games_per_minibatch)
        return [(steps * self.n_envs + games).flatten() for games in groups]

    def _evaluate_minibatch(self, indices: Tensor) -> tuple[Distribution, Tensor]:
        games = indices[: len(indices) // self.settings.n_steps]  # the index of a game's first step is its number
        inputs = self.rollout_inputs.take(indices)
        episode_starts = torch.stack(self.episode_starts[:-1])[:, games]
        logits, values, _ = self.network.unroll(inputs, self.hidden_states_before_rollout[games], episode_starts)
        return LegalCategorical(logits, inputs.legal), values
