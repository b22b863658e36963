"""What one seat sees of Tens: the observation, its decoder, and the mask."""

from typing import Any, NamedTuple

import numpy as np

from tally_env.backend.instructions import scratch, unpack_bits
from tally_env.backend.jit import inline_kernel, inner_kernel, kernel
from tally_env.core.cards import RANK, SUIT
from tally_env.core.checks import InputError, numbers
from tally_env.core.types import Array
from tally_env.tens import rules
from tally_env.tens.rules import MAX_SEATS, TensState
from tally_env.tens.scoring import HAND, subset_totals


class Part(NamedTuple):
    """A stretch of the observation. Each entry is a count divided by `unit`, a power of two, so decoding is exact."""

    start: int
    entries: int
    unit: int
    smallest: int
    largest: int


LAYOUT: dict[str, Part] = {}


def _part(name: str, entries: int = 1, *, unit: int = 1, smallest: int = 0, largest: int = 1) -> int:
    """Add the next part to the layout, and return the index where it starts."""
    LAYOUT[name] = Part(sum(part.entries for part in LAYOUT.values()), entries, unit, smallest, largest)
    return LAYOUT[name].start


_MAX_TOTAL = rules.MAX_POINTS * rules.MAX_ROUNDS
RANKS = _part("ranks", HAND, unit=16, largest=13)
SUITS = _part("suits", 4 * HAND)
LAID = _part("laid", 52, unit=2, largest=2)
DISCARDS = _part("discards", 52, unit=2, largest=2)
RECYCLED = _part("recycled", 52, unit=2, largest=2)
SIZES = _part("sizes", MAX_SEATS, unit=8, largest=HAND)
POINTS = _part("points", MAX_SEATS, unit=128, largest=rules.MAX_POINTS)
TOTALS = _part("totals", MAX_SEATS, unit=1024, smallest=-_MAX_TOTAL, largest=_MAX_TOTAL)
EXCHANGED = _part("exchanged", MAX_SEATS)
EXCHANGES = _part("exchanges", MAX_SEATS, unit=16, largest=rules.MAX_TURNS)
STREAKS = _part("streaks", MAX_SEATS, unit=16, largest=rules.MAX_TURNS)
PLAYERS = _part("players", unit=8, largest=MAX_SEATS)
MOVER = _part("mover", unit=8, largest=MAX_SEATS)
OPENER = _part("opener", unit=8, largest=MAX_SEATS)
PHASE = _part("phase", largest=rules.OVER)
ROUND = _part("round", unit=16, largest=rules.MAX_ROUNDS)
ROUNDS = _part("rounds", unit=16, largest=rules.MAX_ROUNDS)
TURN = _part("turn", unit=64, largest=rules.MAX_TURNS)
TURNS = _part("max_turns", unit=64, largest=rules.MAX_TURNS)
STOCK = _part("stock_size", unit=64, largest=rules.MAX_STOCK)
PILE = _part("pile_size", unit=64, largest=rules.MAX_STOCK)
RESHUFFLES = _part("reshuffles", unit=8, largest=rules.MAX_TURNS)
STACK = _part("stack_bonuses")

_BY_ENTRY = [part for part in LAYOUT.values() for _ in range(part.entries)]
SIZE = len(_BY_ENTRY)
UNITS = np.array([part.unit for part in _BY_ENTRY], np.float32)
SCALES = 1 / UNITS
LOW = np.array([part.smallest for part in _BY_ENTRY], np.float32) * SCALES
HIGH = np.array([part.largest for part in _BY_ENTRY], np.float32) * SCALES

CARD_UNIT = 64  # where one entry holds a card, it is (id + 1) / 64, so that 0 means no card
HALF_HAND = HAND // 2
HALF_SUBSETS = 2**HALF_HAND


@inline_kernel
def write_observation(game: TensState, seat: int, out: Array) -> None:
    """Write a seat's default observation into `out`."""
    players = game.players
    out[:] = 0
    for slot in range(game.sizes[seat]):
        card = game.hands[seat, slot]
        out[RANKS + slot] = RANK[card] * SCALES[RANKS]
        out[SUITS + 4 * slot + SUIT[card]] = 1
    for card in range(52):
        out[LAID + card] = np.float32(game.laid[card]) * SCALES[LAID]
    for card in range(52 if game.reshuffles else 0):  # no card is recycled before the first reshuffle
        out[RECYCLED + card] = game.recycled[seat, card] * SCALES[RECYCLED]
    for i in range(game.pile_size):
        out[DISCARDS + game.pile[i]] += (game.pile_owners[i] == seat) * SCALES[DISCARDS]
    # Seats count clockwise from the observer. Adding or subtracting `players` is a quicker `% players`.
    for distance in range(players):
        other = seat + distance - players * (seat + distance >= players)
        out[SIZES + distance] = game.sizes[other] * SCALES[SIZES]
        out[POINTS + distance] = game.points[other] * SCALES[POINTS]
        out[TOTALS + distance] = game.totals[other] * SCALES[TOTALS]
        out[EXCHANGED + distance] = game.exchanged[other]
        out[EXCHANGES + distance] = game.exchanges[other] * SCALES[EXCHANGES]
        out[STREAKS + distance] = game.streak[other] * SCALES[STREAKS]
    out[PLAYERS] = players * SCALES[PLAYERS]
    out[MOVER] = (game.mover - seat + players * (game.mover < seat)) * SCALES[MOVER]
    out[OPENER] = (game.opener - seat + players * (game.opener < seat)) * SCALES[OPENER]
    out[PHASE] = game.phase
    out[ROUND], out[ROUNDS] = game.round * SCALES[ROUND], game.rounds * SCALES[ROUNDS]
    out[TURN], out[TURNS] = game.turn // players * SCALES[TURN], game.max_turns * SCALES[TURNS]
    out[STOCK], out[PILE] = game.stock_size * SCALES[STOCK], game.pile_size * SCALES[PILE]
    out[RESHUFFLES], out[STACK] = game.reshuffles * SCALES[RESHUFFLES], game.stack_bonuses


@inline_kernel
def write_mask(game: TensState, seat: int, out: Array) -> None:
    """Write a seat's action mask into `out`. The mask is all zeros unless that seat is to move."""
    out[:] = 0
    size, hand = game.sizes[seat], game.hands[seat]
    if seat != game.mover or game.phase == rules.OVER:
        return
    if game.phase == rules.EXCHANGING:
        out[rules.EXCHANGE : rules.EXCHANGE + size] = 1
        out[rules.KEEP] = 1
    else:
        # The plain version would test each of the 1,024 lays. Here a lay is split into its lower and upper five slots.
        # Bit `lower` of `completing[r]` says that this half brings a worth of r, modulo ten, to a multiple of ten.
        # So one look-up gives the mask of all the 32 lays that share an upper half.
        lower_size, upper_size = min(size, HALF_HAND), max(size - HALF_HAND, 0)
        worths, completing = scratch(HALF_SUBSETS), scratch(10)
        completing[:] = 0
        subset_totals(hand, lower_size, RANK, worths)
        for lower in range(1 << lower_size):
            completing[(100 - worths[lower]) % 10] |= 1 << lower  # five cards are worth less than 100
        subset_totals(hand[HALF_HAND:], upper_size, RANK, worths)
        for upper in range(1 << upper_size):
            unpack_bits(out, HALF_SUBSETS * upper, completing[worths[upper] % 10])


class View(NamedTuple):
    """A decoded observation, with the observation's leading dimensions. Seats count clockwise from the observer."""

    hand: Array  # (..., 10) ids in slot order, then -1
    laid: Array  # (..., 52) copies of each card on the table
    discards: Array  # (..., 52) the observer's, still beside the stock
    recycled: Array  # (..., 52) the observer's discards that were shuffled back and not drawn by it since
    sizes: Array  # (..., 8) cards held
    points: Array  # (..., 8) laid in this round
    totals: Array  # (..., 8) of finished rounds
    exchanged: Array  # (..., 8) 1 if the seat exchanged on its last turn
    exchanges: Array  # (..., 8) in this round
    streaks: Array  # (..., 8) exchanges since the seat last laid
    players: Array
    mover: Array
    opener: Array
    phase: Array  # 0 laying, 1 exchanging, 2 game over
    round: Array  # from 0
    rounds: Array
    turn: Array  # turns that every seat has finished in this round
    max_turns: Array
    stock_size: Array
    pile_size: Array  # everyone's discards beside the stock
    reshuffles: Array
    stack_bonuses: Array


def _checked_shape(observations: Any) -> Array:
    observations = numbers("an observation", observations, np.float32)
    if observations.shape[-1] != SIZE:
        raise InputError(f"a Tens observation has {SIZE} entries, not shape {observations.shape}")
    return observations


@kernel
def _all_possible(observations: Array) -> bool:
    """Return whether every entry is within its bounds, and stands for a whole number."""
    possible = True
    for row in range(len(observations)):
        observation = observations[row]
        for i in range(SIZE):
            count = observation[i] * UNITS[i]
            possible &= (observation[i] >= LOW[i]) & (observation[i] <= HIGH[i]) & (count == np.floor(count))
    return possible


def checked(observations: Any) -> Array:
    """Return a batch of observations as an array that kernels can safely read, or raise `InputError`."""
    is_ready = type(observations) is np.ndarray and observations.dtype == np.float32 and observations.flags.c_contiguous
    if not (is_ready and observations.shape[1:] == (SIZE,)):  # `_all_possible` also refuses what is not finite
        observations = _checked_shape(observations)
    if observations.ndim != 2 or not _all_possible(observations):
        raise InputError(
            "these are not observations of Tens: an entry is out of its range, or a count is not a whole number"
        )
    return observations


@inner_kernel
def read_count(observation: Array, index: int) -> int:
    """Return the whole number that an entry of an observation stands for."""
    return int(observation[index] * UNITS[index] + 0.5)


@inner_kernel
def read_hand(observation: Array, hand: Array) -> int:
    """Write the observer's card ids into `hand`, and return how many there are. Any input gives ids from 0 to 51."""
    for slot in range(HAND):
        rank = read_count(observation, RANKS + slot)
        if not 1 <= rank <= 13:
            return slot
        hand[slot] = rank - 1
        for suit in range(1, 4):
            if observation[SUITS + 4 * slot + suit]:
                hand[slot] = 13 * suit + rank - 1
    return HAND


def decode(observation: Any) -> View:
    """Turn an observation, or a batch of them, back into whole numbers."""
    counts = np.rint(_checked_shape(observation) * UNITS).astype(np.int64)
    parts = {
        name: counts[..., part.start : part.start + part.entries] if part.entries > 1 else counts[..., part.start]
        for name, part in LAYOUT.items()
    }
    suits = parts.pop("suits").reshape(*counts.shape[:-1], HAND, 4).argmax(axis=-1)
    return View(hand=13 * suits + parts.pop("ranks") - 1, **parts)
