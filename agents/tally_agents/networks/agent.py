"""A torch network as an agent. The built-in kinds have quicker ones, which need no torch."""

from typing import Any

import numpy as np
import torch

from tally_agents.inputs import RatedByChances, Sizes, batched
from tally_agents.networks.generators import drawing_from
from tally_agents.networks.network import Network, Weights
from tally_env.core.types import Array

CHUNK = 512  # rows to a forward pass: the activations of their legal actions still fit in the cache


class PolicyAgent(RatedByChances):
    """Plays the likeliest legal action.

    Args:
        masking: If false, it ignores the masks, as a policy trained without them did.
        sampling_seed: If given, it draws its actions from the policy instead.
        observation: The kind that it was trained on.
    """

    def __init__(
        self, network: Network, masking: bool = True, sampling_seed: int | None = None, observation: str = "default"
    ) -> None:
        self.network, self.masking, self.observation = network, masking, observation
        self.rng = None if sampling_seed is None else np.random.default_rng(sampling_seed)
        self.sizes = Sizes.of(network.observation_space, network.action_space)

    def load_weights(self, weights: Weights, source: object) -> None:
        self.network.load_weights(weights, source)

    @batched
    @torch.no_grad()
    def act(self, observations: Array, masks: Array) -> Array:
        masks = np.asarray(masks, bool)
        live = np.flatnonzero(masks.any(axis=1))  # a finished row has no legal action, and gets 0
        actions = np.zeros((len(masks), *(self.network.action_space.shape or ())), np.int64)
        for start in range(0, len(live), CHUNK):
            rows = live[start : start + CHUNK]
            distribution = self._distribution(observations[rows], masks[rows])
            if self.rng is None:
                actions[rows] = distribution.mode().cpu().numpy()
            else:
                with drawing_from(self.rng):
                    actions[rows] = distribution.sample().cpu().numpy()
        return actions

    @batched
    @torch.no_grad()
    def chances(self, observations: Array, masks: Array) -> Array:
        """The policy's probability of every action."""
        distribution = self._distribution(observations, np.asarray(masks, bool))
        return distribution.legal.dense(distribution.probs, 0).cpu().numpy()

    def _distribution(self, observations: Array, masks: Array) -> Any:
        if self.network.training:  # dropout and batch normalisation are for updates alone
            self.network.eval()
        return self.network.distribution(self.network.read(observations, masks if self.masking else masks | True))
