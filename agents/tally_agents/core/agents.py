"""Agents under a name, and the agent that every game has."""

from typing import NamedTuple

import numpy as np

from tally_agents.errors import TallyError
from tally_env import sample_actions
from tally_env.core.checks import whole_numbers
from tally_env.core.types import Agent, Array


class Entrant(NamedTuple):
    name: str
    agent: Agent

    def ask(self, observations: Array, masks: Array) -> Array:
        """The agent's actions, if they are well formed."""
        actions = self.agent.act(observations, masks)
        try:
            return whole_numbers("its actions", actions, masks.shape[1], (len(masks),))
        except ValueError as error:
            raise TallyError(f"agent {self.name}: {error}") from None


class PlayedGame(NamedTuple):
    """Enough to play a game again, given its seed."""

    deal: int
    agents: list[str]  # by seat
    scores: list[int]
    actions: list[int]  # of every seat, in the order played


class RandomAgent:
    """Uniform over the legal actions."""

    def __init__(self, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)

    def act(self, observations: Array, masks: Array) -> Array:
        return sample_actions(masks, self.rng)
