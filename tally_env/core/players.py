"""Calling agents, which may keep a memory. An id stands for one seat in one game."""

import inspect
import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from tally_env.core.types import Agent, Array

_lock = threading.Lock()
_next_id = 0


def new_ids(*shape: int) -> Array:
    """Ids that this process has never used. They are shuffled, or neighbours would be known to share a deal."""
    global _next_id
    count = int(np.prod(shape))
    with _lock:
        first, _next_id = _next_id, _next_id + count
    return first + np.random.default_rng(first).permutation(count).reshape(shape)


def retire_ids(ids: Array) -> None:
    """Never hand out these ids, which have come from another process."""
    global _next_id
    with _lock:
        _next_id = max(_next_id, int(ids.max(initial=-1)) + 1)


@lru_cache
def _has_ids(function: Any) -> bool:
    with suppress(ValueError):  # a built-in may have no signature
        return "ids" in inspect.signature(function).parameters
    return False


def remembers(agent: Agent) -> bool:
    function = getattr(agent.act, "__func__", None)
    return _has_ids(function) if function else _has_ids.__wrapped__(agent.act)


def ask(agent: Agent, observations: Array, masks: Array, ids: Array) -> Any:
    if remembers(agent):
        return agent.act(observations, masks, ids=ids)  # type: ignore[call-arg]
    return agent.act(observations, masks)


def forget(agent: Agent, ids: Array) -> None:
    """Tell an agent that these seats' games have ended."""
    if len(ids) and hasattr(agent, "forget") and remembers(agent):
        agent.forget(ids)
