"""Wrappers that give an agent a name and check its answers, and the random agent that every game has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tally_agents.errors import TallyError, users_code
from tally_agents.randomness import Randomness
from tally_env import sample_actions
from tally_env.core import players
from tally_env.core.checks import whole_numbers
from tally_env.core.sampling import pick_actions
from tally_env.core.types import Agent, Array


@dataclass(frozen=True)
class NamedAgent:
    """An agent, and the name by which results and error messages call it."""

    name: str
    agent: Agent

    @cached_property
    def abilities(self) -> players.Abilities:
        """What the agent can do besides `act`, such as keep a memory of each game."""
        return players.Abilities.of(self.agent)

    def ask(self, observations: Array, masks: Array, ids: Array, random_keys: Array | None = None) -> Array:
        """Ask the agent for an action in each game, and refuse a malformed answer.

        `ids` tell the games apart, and `random_keys` are explained in `Randomness`.
        """
        with users_code(f"the agent {self.name}"):
            actions = self.agent.act(observations, masks, **self.abilities.optional_arguments(ids, random_keys))
        try:
            return whole_numbers("its actions", actions, masks.shape[1], (len(masks),))
        except ValueError as error:
            raise TallyError(f"agent {self.name}: {error}") from None

    def replies(self) -> list[players.Reply]:
        """Return the text replies that the latest actions were read from. Only a language model has any."""
        last_replies = self.abilities.last_replies
        return last_replies() if last_replies else []

    def forget(self, ids: Array) -> None:
        """Tell the agent that these games are over, so that it can drop its memory of them."""
        with users_code(f"the agent {self.name}"):
            players.forget(self.agent, ids)

    def ask_once(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        """Ask for actions in unrelated positions. To an agent with a memory, each position is a new game."""
        ids = players.new_ids(len(masks))
        actions = self.ask(observations, masks, ids, random_keys)
        self.forget(ids)
        return actions

    def ask_in_turn(self, observations: Array, masks: Array) -> Array:
        """Ask for actions in the positions that one seat met in one game, in order, so that a memory builds up."""
        ids = players.new_ids(1)
        positions = zip(observations, masks, strict=True)
        actions = [self.ask(observation[None], mask[None], ids)[0] for observation, mask in positions]
        self.forget(ids)
        return np.array(actions)


class AgentFactory:
    """Builds a new copy of an agent for every match, so that no match depends on the ones before it.

    `is_quick` is explained in `Source`.
    """

    def __init__(self, name: str, build: Callable[[], Agent], is_quick: bool = False) -> None:
        self.is_quick = is_quick
        self.name = name
        self.build = build
        self.unused = [build()]  # the first is built now, so that a bad agent fails before any other plays

    def create(self) -> NamedAgent:
        """Return an agent that has not played yet."""
        return NamedAgent(self.name, self.unused.pop() if self.unused else self.build())


class FunctionAgent:
    """Makes an agent of a function from observations and masks to actions."""

    def __init__(self, function: Callable[..., Array]) -> None:
        self.act = function


class PlayedGame(NamedTuple):
    """The record of one game, from which it can be played again if the seed of its deal is known."""

    deal: int  # the game's number among those that the seed deals
    agents: list[str]  # by seat
    scores: list[int]  # by seat
    actions: list[int]  # of every seat, in the order played
    replies: dict[int, str]  # of language models, by the index of their action


class RandomAgent:
    """Chooses uniformly at random among the legal actions."""

    def __init__(self, seed: int = 0) -> None:
        self.randomness = Randomness(seed)

    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        if random_keys is None:
            return sample_actions(masks, self.randomness.rng)
        return pick_actions(masks, self.randomness.uniforms(len(masks), random_keys))
