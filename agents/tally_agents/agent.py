"""What an agent is, and the agent that every game has."""

from typing import Protocol, runtime_checkable

import numpy as np

from tally_env import sample_actions
from tally_env.jit import Array


@runtime_checkable
class Agent(Protocol):
    """A player. It is given nothing but observations and masks, so it cannot see hidden cards."""

    def act(self, observations: Array, masks: Array) -> Array:
        """One action for each row of the game's default observations and masks."""
        ...


class RandomAgent:
    """Uniform over the legal actions."""

    def __init__(self, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)

    def act(self, observations: Array, masks: Array) -> Array:
        return sample_actions(masks, self.rng)
