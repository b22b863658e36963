"""`policy.normalize` and `policy.frame_stack`: what a network is given in place of the game's own observation.

Each observation is standardised first, and then stacked after the earlier ones, as RL Zoo does it. The frames from
before a game began are zeros.
"""

from collections.abc import Mapping

import gymnasium as gym
import numpy as np

from tally_agents.errors import TallyError
from tally_env.core.types import Array

PREFIX = "normalize."  # of the statistics' names among a policy's weights
# These two are the defaults of Stable-Baselines3's `VecNormalize`.
CLIP = 10.0
EPSILON = 1e-8


class RunningStatistics:
    """The mean and the variance of each entry of the observations so far."""

    def __init__(self, size: int) -> None:
        self.mean = np.zeros(size)
        self.variance = np.zeros(size)
        # These have one entry each. They are arrays so that a checkpoint can hold them.
        self.count = np.zeros(1)
        self.clip = np.full(1, CLIP)
        self.epsilon = np.full(1, EPSILON)

    def update(self, observations: Array) -> None:
        """Take in a batch of observations, by the formulas of Chan, Golub and LeVeque (1979)."""
        self.count += len(observations)
        share = len(observations) / self.count
        shift = observations.mean(axis=0, dtype=np.float64) - self.mean
        batch_variance = observations.var(axis=0, dtype=np.float64)
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * batch_variance
        self.mean = self.mean + share * shift

    def standardised(self, observations: Array) -> Array:
        """Return observations in standard deviations from the mean.

        An entry that never varied in training was always 0 to the network, so it stays 0. Otherwise a Tens policy that
        was trained on single rounds would be swamped by the totals of a longer game.
        """
        deviations = (observations - self.mean) / np.sqrt(self.variance + self.epsilon)
        return (deviations.clip(-self.clip, self.clip) * (self.variance > 0)).astype(np.float32)

    def weights(self) -> dict[str, Array]:
        """Return a copy of the statistics, as a part of a policy's weights."""
        return {PREFIX + name: array.copy() for name, array in vars(self).items()}

    def load_weights(self, weights: Mapping[str, Array], source: object) -> None:
        """Take the statistics from among a policy's weights."""
        for name, array in vars(self).items():
            stored = weights.get(PREFIX + name)
            if stored is None or stored.shape != array.shape:
                raise TallyError(f"the weights in {source} lack the statistics of policy.normalize")
            setattr(self, name, stored.astype(np.float64))


def without_statistics(weights: Mapping[str, Array]) -> dict[str, Array]:
    """Return the part of a policy's weights that belongs to its network."""
    return {name: array for name, array in weights.items() if not name.startswith(PREFIX)}


def pushed(stacks: Array, observations: Array) -> Array:
    """Return stacks of frames, of shape (n, frames * entries), with a new frame at the end and without the oldest."""
    return np.hstack([stacks[:, observations.shape[1] :], observations])


def input_space(space: gym.spaces.Box, normalize: bool, frame_stack: int) -> gym.spaces.Box:
    """Return the space of a network's inputs, given the space of the game's observations."""
    if normalize:
        return gym.spaces.Box(-np.inf, np.inf, (frame_stack * space.shape[0],), np.float32)
    return gym.spaces.Box(np.tile(space.low, frame_stack), np.tile(space.high, frame_stack), dtype=np.float32)
