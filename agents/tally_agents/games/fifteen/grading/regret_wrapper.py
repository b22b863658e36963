"""A wrapper that gives the exact regret of every move in a game of Tally Fifteen, in numbers or in words."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from tally_agents.errors import TallyError
from tally_agents.games.fifteen.grading.losses import points_lost
from tally_agents.games.fifteen.solver.values import action_values, require_solvable_in_memory
from tally_env.core.checks import one_of
from tally_env.core.types import Array, Info
from tally_env.fifteen.batch import FifteenBatch
from tally_env.fifteen.env import FifteenEnv
from tally_env.fifteen.groups import group_numbers
from tally_env.fifteen.observation import encode
from tally_env.fifteen.rules import TRUNCATED


def with_regret(env: gym.Env[Any, Any], reward: bool = False) -> "Regret":
    """Wrap a Tally Fifteen environment, so that `info["regret"]` is the exact expected points that each move lost.

    A move's regret is the value of the best move less its own value. An illegal move changes nothing, so it costs
    nothing at first. But if a game that had one is truncated, its last step loses all the points still to come.

    Args:
        env: `TallyFifteen-v0` in any action mode, or `TallyFifteenText-v0`, with fewer than four suits. The first move
            in a variant solves it, and the solution then stays in memory.
        reward: Replace the reward with minus the regret. The optimal policy stays the same, and the luck of the draw
            no longer adds noise.
    """
    return Regret(env, reward)


class Regret(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """The wrapper that `with_regret` returns."""

    def __init__(self, env: gym.Env[Any, Any], reward: bool = False) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, reward=reward)
        if isinstance(env, gym.vector.VectorEnv):
            advice = "for several, call gym.make_vec(..., vectorization_mode='sync', wrappers=[with_regret])"
            raise TallyError(f"with_regret wraps a single environment: {advice}")
        base = getattr(env, "unwrapped", env)
        numeric = getattr(base, "numeric", base)  # a text environment plays in a numeric one
        if not isinstance(numeric, FifteenEnv):
            raise TallyError(f"with_regret needs an environment of Tally Fifteen, not a {type(base).__name__}")
        super().__init__(env)
        self.batch: FifteenBatch = numeric.batch
        self.replaces_reward = one_of("reward", reward, (False, True))
        self.has_played_illegally = False
        require_solvable_in_memory(self.batch.slots, self.batch.suits, "with_regret")

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.has_played_illegally = False
        return observation, info | {"regret": 0.0}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        before = self.batch.get_state()
        observation, reward, terminated, truncated, info = self.env.step(action)
        after = self.batch.get_state()
        self.has_played_illegally |= bool(info.get("illegal"))

        regret = 0.0
        cleared = _cards_in_play(before) - _cards_in_play(after)
        if cleared.any():
            values = self._action_values(before)
            regret += float(points_lost(values.max(), values[group_numbers(cleared)[0]]))
        has_stalled = after["status"][0] == TRUNCATED
        if truncated and (self.has_played_illegally or has_stalled):
            regret += float(self._action_values(after).max(initial=0))
        reward = 0 - regret if self.replaces_reward else reward  # a plain minus sign would give -0.0
        return observation, reward, terminated, truncated, info | {"regret": regret}

    def _action_values(self, state: Array) -> Array:
        observations = encode(state["on_board"], state["in_deck"])
        return action_values(observations, self.batch.slots, self.batch.suits)[0]


def _cards_in_play(state: Array) -> Array:
    """Return the cards of each value on the board and in the deck together, with shape (1, 10)."""
    return np.add(state["on_board"], state["in_deck"], dtype=np.int64)
