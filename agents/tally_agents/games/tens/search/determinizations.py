"""Ways to sample determinizations: states that agree with an observation, with the hidden cards dealt at random.

The observer is seat 0 in each state. One random key decides one whole deal of the hidden cards.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from tally_agents.randomness import derive_each
from tally_env.backend.jit import allocating_kernel, kernel
from tally_env.core.cards import RANK, SUIT
from tally_env.core.types import Array
from tally_env.tens import rules
from tally_env.tens.rules import TensState
from tally_env.tens.sampling import determinize, visible_states
from tally_env.tens.scoring import total

OVERSAMPLING = 8  # stratified sampling deals this many determinizations for each that it keeps
SUITS = 4


class Sampler(ABC):
    """Samples determinizations for each of a batch of observations. Each position has a random key of its own."""

    def __init__(self, observations: Array, position_keys: Array) -> None:
        self.observations = observations
        self.position_keys = position_keys

    @cached_property
    def visible(self) -> tuple[Array, Array]:
        """The `visible_states` of the observations. They are built only if some position needs a rollout."""
        return self._visible_states()

    def _visible_states(self) -> tuple[Array, Array]:
        return visible_states(self.observations)

    def sample(self, position: int, start: int, stop: int) -> Array:
        """Return the states of one position's determinizations, from number `start` up to number `stop`."""
        return _deal(*self.visible, position, self.keys(position, start, stop))

    @abstractmethod
    def keys(self, position: int, start: int, stop: int) -> Array:
        """Return the random key of each of those determinizations."""


class OneRoundSampler(Sampler):
    """Samples independent determinizations of a simpler game, for a search that plays for this round's points alone.

    It forgets the totals and any reshuffle, and gives all the opponents' discards to the next seat.
    """

    def _visible_states(self) -> tuple[Array, Array]:
        known, unseen = super()._visible_states()
        known["round"] = known["totals"] = known["reshuffles"] = 0
        known["exchanges"][:, 1] = rules.MAX_STOCK
        return known, unseen

    def keys(self, position: int, start: int, stop: int) -> Array:
        return derive_each(self.position_keys[position], np.arange(start, stop))


class StratifiedSampler(Sampler):
    """Reduces the variance, by giving a fair share of the sample to each outcome that matters most in the next turn.

    The strata are the card that seat 0 would draw, and whether the next seat can go out.
    """

    def keys(self, position: int, start: int, stop: int) -> Array:
        keys = derive_each(self.position_keys[position], np.arange(OVERSAMPLING * start, OVERSAMPLING * stop))
        strata = np.empty(len(keys), np.uint8)  # NumPy sorts so small a type in linear time
        known, unseen = self.visible
        _write_strata(known[position], unseen[position], keys, strata)
        return keys[np.argsort(strata, kind="stable")[OVERSAMPLING // 2 :: OVERSAMPLING]]


@allocating_kernel
def _deal(known: Array, unseen: Array, position: int, keys: Array) -> Array:
    states = np.empty(len(keys), known.dtype)
    for i, key in enumerate(keys):
        states[i] = known[position]
        determinize(states[i], unseen[position], key)
    return states


@kernel
def _write_strata(state: TensState, unseen: Array, keys: Array, strata: Array) -> None:
    """Number each key's stratum, in order of the next card's rank, the next seat's going out, and the card's suit."""
    for i, key in enumerate(keys):
        determinize(state, unseen, key)
        next_card = state.stock[max(state.stock_size - 1, 0)]
        whole_hand = (1 << state.sizes[1]) - 1
        can_go_out = total(state.hands[1], whole_hand, RANK) % 10 == 0
        strata[i] = (2 * RANK[next_card] + can_go_out) * SUITS + SUIT[next_card]
