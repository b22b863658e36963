"""The optional methods that an agent may have beyond `act`, and the ids by which it keeps a memory of each game."""

import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tally_env.core.types import Agent, Array

_lock = threading.Lock()
_next_id = 0


def new_ids(*shape: int) -> Array:
    """Return an array of ids that this process has never used. Each id stands for one seat in one game.

    The ids are shuffled. Otherwise an agent could tell that seats with neighbouring ids share a deal.
    """
    global _next_id
    count = int(np.prod(shape))
    with _lock:
        first, _next_id = _next_id, _next_id + count
    return first + np.random.default_rng(first).permutation(count).reshape(shape)


def retire_ids(ids: Array) -> None:
    """Make sure that `new_ids` never returns these ids, which have come from another process."""
    global _next_id
    with _lock:
        _next_id = max(_next_id, int(ids.max(initial=-1)) + 1)


@lru_cache
def _parameter_names(function: Any) -> frozenset[str]:
    with suppress(ValueError):  # a built-in may have no signature
        return frozenset(inspect.signature(function).parameters)
    return frozenset()


class Reply(NamedTuple):
    """What a language model wrote about one position."""

    text: str
    unreadable: bool  # whether it named no move, or more than one


class Abilities(NamedTuple):
    """The optional members of an agent. This is the only place that looks them up."""

    observation: str  # the kind of observation that the agent plays from
    remembers: bool  # whether its `act` takes `ids`, by which it keeps a memory of each game
    # Whether its `act` takes `random_keys`, an int64 for each row that fixes the random numbers of that decision.
    takes_random_keys: bool
    needs_past: bool  # whether it needs the game that led to a position, and cannot play the position alone
    forget: Callable[[Array], object] | None  # takes the ids whose games have ended
    rate: Callable[[Array, Array], Array] | None  # takes observations and masks, and returns a value for every action
    # What `rate` returns: `points`, `win` for probabilities of winning, or `logit` for the logs of `probabilities`.
    rating_unit: str
    probabilities: Callable[[Array, Array], Array] | None  # takes observations and masks, and returns its policy
    # Only the package's compiled agents have this. `play_seats(games, seating, number)` moves, inside a batch's
    # records, the seats whose entry in `seating` is `number`. See `SeatBatch`.
    play_seats: Callable[[Array, Array, int], None] | None
    last_replies: Callable[[], list[Reply]] | None  # returns what a `text_agent` wrote during its latest `act`

    @classmethod
    def of(cls, agent: Agent) -> "Abilities":
        method = getattr(agent.act, "__func__", None)  # the cache must not keep an agent alive
        parameters = _parameter_names(method) if method else _parameter_names.__wrapped__(agent.act)
        remembers = "ids" in parameters
        observation = getattr(agent, "observation", None)  # an agent may use that name for something else
        # `play_seats` bypasses `act`. So it is not used if `act` was replaced, or if a wrapper only forwards it.
        has_original_act = hasattr(type(agent), "play_seats") and getattr(type(agent), "act", None) is method
        observation = observation if isinstance(observation, str) else "default"
        return cls(
            observation=observation,
            remembers=remembers,
            takes_random_keys="random_keys" in parameters,
            needs_past=observation == "board" or getattr(agent, "needs_past", False) is True,
            forget=getattr(agent, "forget", None) if remembers else None,
            rate=getattr(agent, "rate", None),
            rating_unit=getattr(agent, "rating_unit", "points"),
            probabilities=getattr(agent, "probabilities", None),
            play_seats=getattr(agent, "play_seats", None) if has_original_act else None,
            last_replies=getattr(agent, "last_replies", None),
        )

    def optional_arguments(self, ids: Array, random_keys: Array | None) -> dict[str, Array]:
        """Return those of these arguments that the agent's `act` takes."""
        arguments = {"ids": ids} if self.remembers else {}
        if self.takes_random_keys and random_keys is not None:
            arguments["random_keys"] = random_keys
        return arguments


def ask(agent: Agent, observations: Array, masks: Array, ids: Array, random_keys: Array | None = None) -> Any:
    """Return an agent's actions. The ids and the random keys are passed on only if its `act` takes them."""
    return agent.act(observations, masks, **Abilities.of(agent).optional_arguments(ids, random_keys))


def forget(agent: Agent, ids: Array) -> None:
    """Tell an agent that these seats' games have ended."""
    if len(ids) and (agents_forget := Abilities.of(agent).forget):
        agents_forget(ids)
