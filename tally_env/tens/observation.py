"""What one seat sees of Tens: the observation, its decoder, and the mask."""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from tally_env.cards import RANK, SUIT
from tally_env.jit import Array, Record, inline_kernel, kernel, scratch, unpack_bits
from tally_env.tens import rules
from tally_env.tens.rules import MAX_SEATS
from tally_env.tens.scoring import HAND, subset_totals

_TURNS, _TOTAL = rules.MAX_TURNS, 800 * rules.MAX_ROUNDS
# name: entries, the unit that an entry counts in, and the largest count. Units are powers of two, so decoding is exact.
LAYOUT = {
    "ranks": (HAND, 16, 13),
    "suits": (4 * HAND, 1, 1),
    "laid": (52, 2, 2),
    "discards": (52, 2, 2),
    "recycled": (52, 2, 2),
    "sizes": (MAX_SEATS, 8, HAND),
    "points": (MAX_SEATS, 128, 800),
    "totals": (MAX_SEATS, 1024, _TOTAL),
    "exchanged": (MAX_SEATS, 1, 1),
    "exchanges": (MAX_SEATS, 16, _TURNS),
    "streaks": (MAX_SEATS, 16, _TURNS),
    "players": (1, 8, MAX_SEATS),
    "mover": (1, 8, MAX_SEATS),
    "opener": (1, 8, MAX_SEATS),
    "phase": (1, 1, rules.OVER),
    "round": (1, 16, rules.MAX_ROUNDS),
    "rounds": (1, 16, rules.MAX_ROUNDS),
    "turn": (1, 64, _TURNS),
    "max_turns": (1, 64, _TURNS),
    "stock_size": (1, 64, rules.MAX_STOCK),
    "pile_size": (1, 64, rules.MAX_STOCK),
    "reshuffles": (1, 8, _TURNS),
    "stack_bonuses": (1, 1, 1),
}
_ENTRIES, _UNITS, _LARGEST = zip(*LAYOUT.values(), strict=True)
*_STARTS, SIZE = accumulate(_ENTRIES, initial=0)
RANKS, SUITS, LAID, DISCARDS, RECYCLED, SIZES, POINTS, TOTALS, EXCHANGED, EXCHANGES, STREAKS = _STARTS[:11]
PLAYERS, MOVER, OPENER, PHASE, ROUND, ROUNDS, TURN, TURNS, STOCK, PILE, RESHUFFLES, STACK = _STARTS[11:]
UNITS = np.repeat(_UNITS, _ENTRIES).astype(np.float32)
SCALES = 1 / UNITS
HIGH = np.repeat(_LARGEST, _ENTRIES).astype(np.float32) * SCALES
LOW = np.where(np.repeat(list(LAYOUT), _ENTRIES) == "totals", -HIGH, 0)


@inline_kernel
def write_observation(game: Record, seat: int, out: Array) -> None:
    players = game.players
    out[:] = 0
    for slot in range(game.sizes[seat]):
        card = game.hands[seat, slot]
        out[RANKS + slot] = RANK[card] * SCALES[RANKS]
        out[SUITS + 4 * slot + SUIT[card]] = 1
    for card in range(52):
        out[LAID + card] = np.float32(game.laid[card]) * SCALES[LAID]
    for card in range(52 if game.reshuffles else 0):
        out[RECYCLED + card] = game.recycled[seat, card] * SCALES[RECYCLED]
    for i in range(game.pile_size):
        out[DISCARDS + game.pile[i]] += (game.pile_owners[i] == seat) * SCALES[DISCARDS]
    for place in range(players):
        other = seat + place - players * (seat + place >= players)
        out[SIZES + place] = game.sizes[other] * SCALES[SIZES]
        out[POINTS + place] = game.points[other] * SCALES[POINTS]
        out[TOTALS + place] = game.totals[other] * SCALES[TOTALS]
        out[EXCHANGED + place] = game.exchanged[other]
        out[EXCHANGES + place] = game.exchanges[other] * SCALES[EXCHANGES]
        out[STREAKS + place] = game.streak[other] * SCALES[STREAKS]
    out[PLAYERS] = players * SCALES[PLAYERS]
    out[MOVER] = (game.mover - seat + players * (game.mover < seat)) * SCALES[MOVER]
    out[OPENER] = (game.opener - seat + players * (game.opener < seat)) * SCALES[OPENER]
    out[PHASE] = game.phase
    out[ROUND], out[ROUNDS] = game.round * SCALES[ROUND], game.rounds * SCALES[ROUNDS]
    out[TURN], out[TURNS] = game.turn // players * SCALES[TURN], game.max_turns * SCALES[TURNS]
    out[STOCK], out[PILE] = game.stock_size * SCALES[STOCK], game.pile_size * SCALES[PILE]
    out[RESHUFFLES], out[STACK] = game.reshuffles * SCALES[RESHUFFLES], game.stack_bonuses


@inline_kernel
def write_mask(game: Record, seat: int, out: Array) -> None:
    """The seat's legal actions: none unless it is the mover."""
    out[:] = 0
    size, hand = game.sizes[seat], game.hands[seat]
    if seat != game.mover or game.phase == rules.OVER:
        out[rules.PASS] = game.owed
    elif game.phase == rules.EXCHANGING:
        out[rules.EXCHANGE : rules.EXCHANGE + size] = 1
        out[rules.KEEP] = 1
    else:
        # The 32 lays that share their upper five slots are one word, chosen by those slots' worth modulo ten.
        sums, completing = scratch(32), scratch(10)
        completing[:] = 0
        subset_totals(hand, min(size, 5), RANK, sums)
        for lower in range(1 << min(size, 5)):
            completing[(100 - sums[lower]) % 10] |= 1 << lower
        subset_totals(hand[5:], max(size - 5, 0), RANK, sums)
        for upper in range(1 << max(size - 5, 0)):
            unpack_bits(out, 32 * upper, completing[sums[upper] % 10])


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


def checked(observations: Any) -> Array:
    """Observations that kernels can safely read."""
    observations = np.ascontiguousarray(observations, np.float32)
    if observations.shape[-1] != SIZE:
        raise ValueError(f"a Tens observation has {SIZE} entries, not shape {observations.shape}")
    return observations


@kernel
def read_hand(observation: Array, hand: Array) -> int:
    """Fill in the observer's ids, and return how many there are. Any input gives ids from 0 to 51."""
    for slot in range(HAND):
        rank = int(observation[RANKS + slot] * UNITS[RANKS] + 0.5)
        if not 1 <= rank <= 13:
            return slot
        hand[slot] = rank - 1
        for suit in range(1, 4):
            if observation[SUITS + 4 * slot + suit]:
                hand[slot] = 13 * suit + rank - 1
    return HAND


def decode(observation: Any) -> View:
    """Turn an observation, or a batch of them, back into whole numbers."""
    counts = np.rint(checked(observation) * UNITS).astype(np.int64)
    parts = {
        name: counts[..., start : start + entries] if entries > 1 else counts[..., start]
        for name, start, entries in zip(LAYOUT, _STARTS, _ENTRIES, strict=True)
    }
    suits = parts.pop("suits").reshape(*counts.shape[:-1], HAND, 4).argmax(axis=-1)
    return View(hand=13 * suits + parts.pop("ranks") - 1, **parts)
