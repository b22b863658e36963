"""What the package's agents share: checks of their inputs, ratings from probabilities, and recurrent states."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from gymnasium import Space, spaces

from tally_agents.errors import TallyError
from tally_env.core.checks import numbers, whole_numbers
from tally_env.core.types import Array

Method = TypeVar("Method", bound=Callable[..., Array])
NO_MOVE_IN_THE_MASK = "a mask allows no move that this agent can play: are the masks those of these observations?"
ID_LIMIT = 2**63  # an id must fit in an int64


class Sizes(NamedTuple):
    """The lengths of one observation and of one action mask, as an agent expects them."""

    observation: int
    mask: int
    shorter_observation: int | None = None  # a second length of observation that the agent accepts

    @classmethod
    def of(cls, observation_space: Space[Any], action_space: Space[Any]) -> "Sizes":
        """Return the sizes for these spaces. A `MultiBinary` action has two mask entries for each bit: off and on."""
        entries_per_dimension = 2 if isinstance(action_space, spaces.MultiBinary) else 1
        return cls(spaces.flatdim(observation_space), entries_per_dimension * spaces.flatdim(action_space))


def batched(method: Method) -> Method:
    """Decorate an agent's method, so that it is only ever called with a batch that fits the agent's `sizes`.

    The caller may pass a single observation and mask instead of a batch, and then gets a single result.
    """

    @wraps(method)
    def checked(self: Any, observations: Any, masks: Any, *args: Any, **kwargs: Any) -> Array:
        if isinstance(observations, dict):
            raise TallyError("pass PettingZoo's observation in two parts: its 'observation', and its 'action_mask'")
        observations = numbers("observations", observations, np.float32)
        masks = numbers("masks", masks)
        sizes = self.sizes
        if observations.ndim > 2 or observations.shape[-1] not in (sizes.observation, sizes.shorter_observation):
            raise TallyError(
                f"this agent takes observations of shape (n, {sizes.observation}), not {observations.shape}: "
                "is it for another game, or were the observations made in another action mode?"
            )
        mask_shape = (*observations.shape[:-1], sizes.mask)
        if masks.shape != mask_shape:
            raise TallyError(f"masks must have shape {mask_shape}, not {masks.shape}")
        if observations.ndim == 1:
            return method(self, observations[None], masks[None], *args, **kwargs)[0]
        if len(masks) == 0:  # `act` returns one action a row, and the other methods one number a mask entry
            return np.zeros(0, np.int64) if method.__name__ == "act" else np.zeros(masks.shape)
        return method(self, observations, masks, *args, **kwargs)

    return cast(Method, checked)


def as_bytes(masks: Array) -> Array:
    """Return masks as the int8 array that kernels take, in which every entry other than 0 allows its action."""
    return masks if masks.dtype == np.int8 else masks.astype(bool, copy=False).view(np.int8)


def checked_against_masks(masks: Array, actions: Array) -> Array:
    """Return an agent's actions, or raise an error if the masks forbid one.

    A row whose mask is empty belongs to a finished game, and gets the action 0.
    """
    is_allowed = masks[np.arange(len(masks)), actions]
    if is_allowed.all():
        return actions
    if masks[is_allowed == 0].any():
        raise TallyError(NO_MOVE_IN_THE_MASK)
    return np.where(is_allowed, actions, 0)


class RatedByProbabilities(ABC):
    """A mixin for a policy, which rates each action by its log-probability."""

    rating_unit = "logit"

    @abstractmethod
    def probabilities(self, observations: Array, masks: Array) -> Array:
        """Return the policy's probability of every action."""

    def rate(self, observations: Array, masks: Array) -> Array:
        """Return the log-probability of every action. It is finite for a legal action, and -inf for an illegal one."""
        probabilities = np.maximum(self.probabilities(observations, masks), np.finfo(np.float32).tiny)
        return np.where(masks, np.log(probabilities), -np.inf)


class RecurrentStates:
    """A mixin for a recurrent agent, which keeps a hidden state for each id. An id stands for one seat in one game."""

    needs_past = True

    def set_initial_state(self, initial_state: Array) -> None:
        """Set the state that each new game starts from.

        An agent calls this whenever it loads weights. Games that are already in play keep their states.
        """
        self._initial_state = initial_state
        self.states: dict[int, Array] = getattr(self, "states", {})

    def recall(self, ids: Any, rows: int) -> Array:
        """Return the stored state of each id, or the initial state for an id that is new."""
        if ids is None:
            raise TallyError(
                "this agent has a memory, so act needs ids: a whole number for each row, "
                "which changes with each new game"
            )
        keys = whole_numbers("ids", np.atleast_1d(ids), ID_LIMIT, (rows,)).tolist()
        return np.array([self.states.get(key, self._initial_state) for key in keys])

    def remember(self, ids: Any, states: Array) -> None:
        """Store a copy of each id's state."""
        keys = np.atleast_1d(ids).tolist()
        self.states.update(zip(keys, map(np.copy, states), strict=True))

    def forget(self, ids: Array) -> None:
        """Drop the states of these ids, whose games are over."""
        for key in np.atleast_1d(ids).tolist():
            self.states.pop(key, None)
