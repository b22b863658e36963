"""A network as an agent."""

from typing import Any

import numpy as np
import torch

from tally_agents.inputs import Sizes, batched
from tally_agents.networks.network import Network
from tally_env.core.types import Array

CHUNK = 512  # rows to a forward pass: the activations of their legal actions still fit in the cache


class PolicyAgent:
    """Plays the likeliest legal action."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.sizes = Sizes.of(network.observation_space, network.action_space)

    @batched
    @torch.no_grad()
    def act(self, observations: Array, masks: Array) -> Array:
        masks = np.asarray(masks, bool)
        live = np.flatnonzero(masks.any(axis=1))  # a finished row has no legal action, and gets 0
        actions = np.zeros((len(masks), *(self.network.action_space.shape or ())), np.int64)
        for start in range(0, len(live), CHUNK):
            rows = live[start : start + CHUNK]
            actions[rows] = self._distribution(observations[rows], masks[rows]).mode().cpu().numpy()
        return actions

    @batched
    @torch.no_grad()
    def chances(self, observations: Array, masks: Array) -> Array:
        """The policy's probability of every action."""
        distribution = self._distribution(observations, np.asarray(masks, bool))
        return distribution.legal.dense(distribution.probs, 0).cpu().numpy()

    def _distribution(self, observations: Array, masks: Array) -> Any:
        tensor = torch.as_tensor(observations, dtype=torch.float32, device=self.network.device)
        return self.network.distribution(tensor, masks)
