"""PPO in torch, for games that run on the CPU. The tests compare it with sb3-contrib's MaskablePPO, step by step."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor

from tally_agents.core.learner import Task, linear
from tally_agents.networks.distribution import Distribution, LegalCategorical
from tally_agents.networks.inputs import InputBuffer, Inputs
from tally_agents.networks.optimizers import Optimizer
from tally_env.core.types import Array

MINIBATCH_STATISTICS = ("entropy_loss", "policy_gradient_loss", "value_loss", "approx_kl", "clip_fraction")
# These two are Stable-Baselines3's.
ADAM_EPSILON = 1e-5
ADVANTAGE_EPSILON = 1e-8  # is added to the advantages' standard deviation

# A generous estimate of the memory that one step of one game takes in a rollout.
BYTES_PER_OBSERVATION_ENTRY = 8
BYTES_PER_ACTION = 2
OTHER_BYTES_PER_STEP = 64


class PlayedStep(NamedTuple):
    """One step of every game."""

    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor  # times `reward_scale`
    continues: Tensor  # false where the game ended


class Rollout(NamedTuple):
    """The samples of one rollout. Each tensor is flat, with the sample of a game's step at `step * n_envs + game`."""

    actions: Tensor
    log_probs: Tensor  # of the actions, under the policy that played them
    advantages: Tensor
    returns: Tensor  # the critic's targets


class TorchPPOLearner:
    """Collects a rollout, and then takes gradient steps on minibatches of it.

    The learners for recurrent networks, for every seat of a game and for games on a GPU override some of the steps.

    Args:
        task: The network to train and the games to play.
        settings: The section `ppo` of the config.
        capturable: Whether the optimizer's steps will be captured in a CUDA graph.
    """

    statistics: Sequence[str] = ("learning_rate", *MINIBATCH_STATISTICS, "explained_variance")

    def __init__(self, task: Task, settings: Any, capturable: bool = False) -> None:
        self.settings = settings
        self.network = task.network
        self.episodes = task.episodes
        self.n_envs = self.episodes.batch.num_envs
        rollout_bytes = self.n_envs * settings.n_steps * self._bytes_per_step()
        self.episodes.batch.compute_device.require_memory("a rollout of n_envs * ppo.n_steps", rollout_bytes)
        use_muon = settings.optimizer == "muon"
        self.optimizer = Optimizer(
            self.network, settings.max_grad_norm, use_muon, eps=ADAM_EPSILON, capturable=capturable
        )
        self.ent_coef = torch.zeros((), device=self.network.device)  # a tensor, so that a CUDA graph sees it change
        self.current_inputs: Any = None  # the network's inputs for the states that the games are in
        self.rollout_inputs: Any = None  # the network's inputs for each sample of the rollout
        self.rollout: Rollout

    def _bytes_per_step(self) -> int:
        observation_bytes = BYTES_PER_OBSERVATION_ENTRY * flatdim(self.network.observation_space)
        return observation_bytes + BYTES_PER_ACTION * flatdim(self.network.action_space) + OTHER_BYTES_PER_STEP

    def update(self, progress: float) -> Mapping[str, float]:
        """Collect one rollout, learn from it for `n_epochs`, and return the statistics for the log."""
        settings = self.settings
        learning_rate = linear(settings.learning_rate, settings.final_learning_rate, progress)
        self.optimizer.learning_rate.fill_(learning_rate)
        self.ent_coef.fill_(linear(settings.ent_coef, settings.final_ent_coef, progress))

        self._store_rollout(*self._collect_rollout())
        self.network.train()
        by_minibatch = []
        for _ in range(settings.n_epochs):
            by_minibatch += [self._gradient_step(indices) for indices in self._minibatches()]

        means = dict(zip(MINIBATCH_STATISTICS, torch.stack(by_minibatch).mean(0).tolist(), strict=True))
        explained_variance = float(1 - self.rollout.advantages.var() / self.rollout.returns.var())
        return means | {"learning_rate": learning_rate, "explained_variance": explained_variance}

    def state(self) -> Mapping[str, Array]:
        return self.optimizer.state()

    def restore(self, state: Mapping[str, Array]) -> None:
        self.optimizer.restore(state)

    # Collecting a rollout

    @torch.no_grad()
    def _collect_rollout(self) -> tuple[Sequence[Inputs], Rollout]:
        """Play `n_steps` steps of every game. Return the network's inputs at each step, and the samples."""
        self.network.eval()
        inputs_by_step, steps = zip(*(self._play_step() for _ in range(self.settings.n_steps)), strict=True)
        actions, log_probs, values, rewards, continues = map(torch.stack, zip(*steps, strict=True))
        advantages = self._advantages(rewards, continues, values, self._bootstrap_values(self.current_inputs))
        returns = advantages + values
        return inputs_by_step, Rollout(*(tensor.flatten(0, 1) for tensor in (actions, log_probs, advantages, returns)))

    def _play_step(self) -> tuple[Inputs, PlayedStep]:
        """Play one step of every game. Return the inputs that the gradient steps will need, and what happened."""
        inputs = self.current_inputs or self._observe()
        distribution, values = self._evaluate_step(inputs)
        actions = distribution.sample()
        pruned_inputs, log_probs = self._prune_unlikely_actions(inputs, distribution, actions)
        rewards, continues = self._step_games(actions)
        self.current_inputs = self._observe()
        return pruned_inputs, PlayedStep(actions, log_probs, values, rewards, continues)

    def _observe(self) -> Inputs:
        """Compute the network's inputs for the states that the games are in."""
        return self.network.read(self.episodes.observations, self.episodes.masks())

    def _evaluate_step(self, inputs: Inputs) -> tuple[Distribution, Tensor]:
        """Return the policy and the values for a step that is about to be played."""
        return self.network.distribution_and_values(inputs)

    def _bootstrap_values(self, inputs: Inputs) -> Tensor:
        """Return the values of the states in which the rollout ends."""
        return self.network.values(inputs)

    def _prune_unlikely_actions(
        self, inputs: Inputs, distribution: Distribution, actions: Tensor
    ) -> tuple[Inputs, Tensor]:
        """Drop most of the actions whose probability is below `prune_below`, so that the gradient steps cost less.

        An action that was not played has a gradient in proportion to its probability. So a random sample of the
        unlikely actions is enough, if each is weighted to stand for those that were dropped. This is the sampled
        softmax of Jean and others (2015).

        Returns:
            The inputs with only the actions that are kept, and the played actions' log-probabilities among those.
        """
        # A policy that picks each card of a subset by itself has no list of actions to shorten.
        if not self.settings.prune_below or not isinstance(distribution, LegalCategorical):
            return inputs, distribution.log_prob(actions)
        played = inputs.legal.index_of(actions)
        keep_probabilities = (distribution.probs / self.settings.prune_below).clamp(max=1).index_fill(0, played, 1)
        is_kept = torch.rand_like(keep_probabilities) < keep_probabilities
        totals = inputs.legal.sum_by_row(torch.where(is_kept, distribution.weights / keep_probabilities, 0))
        log_probs = distribution.shifted_logits[played] - totals.log()
        return inputs.keeping_pairs(is_kept, bias=-keep_probabilities.log()), log_probs

    def _step_games(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Play the actions. Return the scaled rewards, and whether each game continues.

        A game that is truncated for stalling earns nothing more, so it counts as ended and is not bootstrapped from.
        """
        _, rewards, terminated, truncated, _ = self.episodes.step(self._actions_for_engine(actions)).frame
        points = torch.as_tensor(rewards, dtype=torch.float32, device=actions.device)
        continues = torch.as_tensor(~(terminated | truncated), device=actions.device)
        return points * self.settings.reward_scale, continues

    def _actions_for_engine(self, actions: Tensor) -> Any:
        return actions.cpu().numpy()

    def _advantages(self, rewards: Tensor, continues: Tensor, values: Tensor, bootstrap_values: Tensor) -> Tensor:
        """Compute generalised advantage estimates (Schulman and others, 2016), of shape (steps, games)."""
        discounts = self.settings.gamma * continues
        next_values = torch.cat([values[1:], bootstrap_values[None]])
        advantages = rewards + discounts * next_values - values  # so far, these are the TD errors
        for step in reversed(range(len(rewards) - 1)):
            advantages[step] += self.settings.gae_lambda * discounts[step] * advantages[step + 1]
        return advantages

    def _store_rollout(self, inputs_by_step: Sequence[Inputs], rollout: Rollout) -> None:
        self.rollout_inputs = InputBuffer(inputs_by_step)
        self.rollout = rollout

    # Learning from the rollout

    def _minibatches(self) -> Sequence[Tensor]:
        """Split the rollout for one epoch. Each minibatch is a tensor of indices into the rollout."""
        return self._shuffled_indices().split(self.settings.batch_size)

    def _shuffled_indices(self) -> Tensor:
        """Shuffle the rollout's samples into the order that MaskablePPO would draw. It numbers them game by game."""
        n_steps = self.settings.n_steps
        order = np.random.permutation(n_steps * self.n_envs)  # noqa: NPY002 (the trainer has seeded it)
        games, steps = np.divmod(order, n_steps)
        return torch.as_tensor(steps * self.n_envs + games, device=self.network.device)

    def _evaluate_minibatch(self, indices: Tensor) -> tuple[Distribution, Tensor]:
        """Return the present policy and values for some samples of the rollout."""
        return self.network.distribution_and_values(self.rollout_inputs.take(indices))

    def _gradient_step(self, indices: Tensor) -> Tensor:
        """Take one gradient step on some samples of the rollout, and return the MINIBATCH_STATISTICS."""
        settings = self.settings
        minibatch = Rollout(*(tensor[indices] for tensor in self.rollout))
        distribution, values = self._evaluate_minibatch(indices)
        log_ratios = distribution.log_prob(minibatch.actions) - minibatch.log_probs
        ratios = log_ratios.exp()
        clipped_ratios = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        advantages = minibatch.advantages
        advantages = (advantages - advantages.mean()) / (advantages.std() + ADVANTAGE_EPSILON)

        policy_loss = -torch.min(advantages * ratios, advantages * clipped_ratios).mean()
        value_loss = torch.nn.functional.mse_loss(values, minibatch.returns)
        entropy_loss = -distribution.entropy().mean()
        self.optimizer.step(policy_loss + self.ent_coef * entropy_loss + settings.vf_coef * value_loss)

        with torch.no_grad():
            approx_kl = (ratios - 1 - log_ratios).mean()
            clip_fraction = (ratios != clipped_ratios).float().mean()
            return torch.stack([entropy_loss, policy_loss, value_loss, approx_kl, clip_fraction])
