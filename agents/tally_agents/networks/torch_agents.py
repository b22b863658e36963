"""Agents that play a torch network, such as a user's own.

The built-in policy kinds are normally played by the agents in `compiled/`, which are faster and need no torch.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from tally_agents.agent_base import RatedByProbabilities, RecurrentStates, Sizes, batched
from tally_agents.networks.distribution import Distribution, LegalCategorical, logits_of
from tally_agents.networks.inputs import Inputs
from tally_agents.networks.network import Network
from tally_agents.networks.recurrent import RecurrentNetwork
from tally_agents.networks.torch_defaults import torch_defaults
from tally_agents.networks.weights import Weights
from tally_agents.randomness import Randomness
from tally_env.core.types import Array

ROWS_PER_PASS = 512  # of the network. The activations for this many rows' legal actions still fit in the CPU's cache.


class TorchAgent:
    """The base class of these agents. By default an agent plays its policy's most probable legal action.

    Args:
        network: The policy.
        masking: If false, the agent ignores the masks, as a policy that was trained without them did.
        sampling_seed: If given, the agent samples its actions from the policy.
        observation: The kind of observation that the network was trained on.
    """

    def __init__(
        self, network: Network, masking: bool = True, sampling_seed: int | None = None, observation: str = "default"
    ) -> None:
        self.network = network
        self.masking = masking
        self.observation = observation
        self.randomness = None if sampling_seed is None else Randomness(sampling_seed)
        self.sizes = Sizes.of(network.observation_space, network.action_space)

    def load_weights(self, weights: Weights, source: object) -> None:
        self.network.load_weights(weights, source)

    def _read(self, observations: Array, masks: Array) -> Inputs:
        if self.network.training:  # dropout and batch normalisation must be in evaluation mode to play
            self.network.eval()
        return self.network.read(observations, (masks != 0) | (not self.masking))

    def _act(self, masks: Array, random_keys: Array | None, distribution_of: Callable[[Array], Distribution]) -> Array:
        """Choose each row's action from `distribution_of(rows)`. A finished game has an empty mask, and gets 0."""
        unfinished = np.flatnonzero(masks.any(axis=1))
        actions = np.zeros((len(masks), *(self.network.action_space.shape or ())), np.int64)
        for start in range(0, len(unfinished), ROWS_PER_PASS):
            rows = unfinished[start : start + ROWS_PER_PASS]
            distribution = distribution_of(rows)
            actions[rows] = distribution.mode().cpu().numpy()  # this also refuses logits that are not finite
            if self.randomness:
                keys = None if random_keys is None else random_keys[rows]
                actions[rows] = self.randomness.sample(logits_of(distribution), keys)
        return actions


class PolicyAgent(TorchAgent, RatedByProbabilities):
    """Plays a network that has no hidden state."""

    @batched
    @torch_defaults()
    @torch.no_grad()
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        return self._act(
            masks, random_keys, lambda rows: self.network.distribution(self._read(observations[rows], masks[rows]))
        )

    @batched
    @torch_defaults()
    @torch.no_grad()
    def probabilities(self, observations: Array, masks: Array) -> Array:
        """Return the policy's probability of every action."""
        distribution: Any = self.network.distribution(self._read(observations, masks))
        return distribution.legal.to_dense(distribution.probs, 0).cpu().numpy()


class RecurrentAgent(TorchAgent, RecurrentStates):
    """Plays a recurrent network, and keeps a hidden state for each of the `ids` that `act` is given."""

    network: RecurrentNetwork
    rating_unit = "logit"

    @torch_defaults()
    @torch.no_grad()
    def load_weights(self, weights: Weights, source: object) -> None:
        super().load_weights(weights, source)
        initial_state = self.network.eval().initial_state(1)[0]
        self.set_initial_state(initial_state.detach().cpu().numpy().copy())

    @batched
    @torch_defaults()
    @torch.no_grad()
    def act(self, observations: Array, masks: Array, ids: Any = None, random_keys: Array | None = None) -> Array:
        states = self.recall(ids, len(masks))

        def distribution_of(rows: Array) -> Distribution:
            distribution, states[rows] = self._step_network(observations[rows], masks[rows], states[rows])
            return distribution

        actions = self._act(masks, random_keys, distribution_of)
        self.remember(ids, states)
        return actions

    @batched
    @torch_defaults()
    @torch.no_grad()
    def rate(self, observations: Array, masks: Array, ids: Any = None) -> Array:
        """Return the actions' logits, with -inf for illegal ones. This is not a move, so no hidden state changes."""
        distribution, _ = self._step_network(observations, masks, self.recall(ids, len(masks)))
        logits = distribution.legal.to_dense(distribution.shifted_logits, 0).cpu().numpy()
        return np.where(masks, logits, -np.inf)

    def _step_network(self, observations: Array, masks: Array, states: Array) -> tuple[LegalCategorical, Array]:
        """Return the policy for one step, and the hidden states after it."""
        inputs = self._read(observations, masks)
        logits, _, next_states = self.network.step(inputs, torch.as_tensor(states, device=self.network.device))
        return LegalCategorical(logits, inputs.legal), next_states.detach().cpu().numpy()


def agent_for(network: Network, *options: Any) -> PolicyAgent | RecurrentAgent:
    """Create the kind of agent that suits a network. `options` are the further arguments of `TorchAgent`."""
    agent_class = RecurrentAgent if isinstance(network, RecurrentNetwork) else PolicyAgent
    return agent_class(network, *options)
