"""The rules of Tally Fifteen, as kernels on one game's record. A subset is an int whose bit i is slot i."""

from typing import Annotated

import numpy as np

from tally_env.backend.instructions import equal_bits, lowest_bit, popcount
from tally_env.backend.jit import inline_kernel, kernel
from tally_env.core import rng
from tally_env.core.cards import RANK
from tally_env.core.types import Array, Int8, Int32, Record
from tally_env.fifteen.groups import AT_LEAST, BONUS, SIZES, TARGET, VALUES, legal_groups

VALUE = np.minimum(RANK, 10)
MAX_SLOTS = 16
PATIENCE = 100  # steps in a row without a set cleared, after which an episode is truncated
LIVE, TERMINATED, TRUNCATED = range(3)
ACTION_MODES = ("group", "subset", "tap")
GROUP, SUBSET, TAP = range(3)  # how to read an action
ILLEGAL = -1  # in place of a move's points
COUNT_BITS = 3  # for each value in `cleared`


class FifteenState(Record):
    score: Int32
    picked: Int32  # the subset tapped so far
    cards: Annotated[Array, np.int8, MAX_SLOTS]  # id in each slot, -1 if empty
    values: Annotated[Array, np.int8, MAX_SLOTS]  # value in each slot, 0 if empty
    deck: Annotated[Array, np.int8, 52]  # the pack in dealing order, then zeros
    on_board: Annotated[Array, np.int8, 10]  # cards of each value
    in_deck: Annotated[Array, np.int8, 10]
    pack: Int8  # cards in the pack
    slots: Int8
    drawn: Int8  # cards taken from the deck
    stalled: Int8  # steps since a set was cleared
    status: Int8
    cleared: Int32  # by the last move: the cards of each value, with the aces in the lowest bits


@inline_kernel
def draw_into(game: FifteenState, slot: int, drawn: int) -> None:
    card = game.deck[np.uint8(drawn)]
    index = np.uint8(VALUE[np.uint8(card)] - 1)
    game.cards[slot], game.values[slot] = card, index + 1
    game.on_board[index] += 1
    game.in_deck[index] -= 1


@inline_kernel
def can_move(game: FifteenState) -> bool:
    low, high = legal_groups(game.on_board)
    return (low | high) != 0


@kernel
def lay_out(game: FifteenState) -> bool:
    """Start a game from the record's deck, and say whether its board holds a 15."""
    game.score = game.picked = game.stalled = game.cleared = 0
    game.status, suits = LIVE, game.pack // 13
    for v in range(10):
        game.on_board[v], game.in_deck[v] = 0, suits * (4 if v == 9 else 1)
    for slot in range(MAX_SLOTS):
        game.cards[slot], game.values[slot] = -1, 0
    for slot in range(game.slots):
        draw_into(game, slot, slot)
    game.drawn = game.slots
    return can_move(game)


@kernel
def deal(game: FifteenState) -> None:
    """Start the stream's next game. An episode cannot end at its reset, so a board with no 15 is redealt."""
    key = rng.derive(game.stream, game.number)
    game.number += 1
    attempt = 0
    while True:
        pack = game.pack
        for card in range(52):
            game.deck[card] = card * (card < pack)
        rng.shuffle(game.deck, pack, rng.derive(key, attempt))
        if lay_out(game):
            return
        attempt += 1


@inline_kernel
def group_subset(game: FifteenState, group: int) -> int:
    """The lowest slots that make up a group; 0 if the board cannot give it."""
    subset, row = 0, np.uint8(group)
    for i in range(SIZES[row]):
        free = equal_bits(game.values, 0, VALUES[row, i]) & ~subset
        if not free:
            return 0
        subset |= free & -free
    return subset


@kernel
def worth(game: FifteenState, subset: int) -> int:
    """The sum of a subset's values; -1 if it has an empty slot."""
    total = 0
    while subset:
        value = game.values[lowest_bit(subset)]
        if value == 0:
            return -1
        total += value
        subset &= subset - 1
    return total


@kernel
def is_legal(game: FifteenState, action: int, kind: int) -> bool:
    if kind == GROUP:
        return group_subset(game, action) != 0
    if kind == SUBSET:
        return worth(game, action) == TARGET
    return game.values[action] != 0


@inline_kernel
def clear(game: FifteenState, subset: int) -> int:
    """Take a set worth 15 off the board, refill its gaps, and return the points."""
    size, drawn, pack = popcount(subset), np.int64(game.drawn), np.int64(game.pack)
    points = 10 * size * size + BONUS * ((drawn < pack) & (drawn + size >= pack))
    cleared = np.int64(0)
    for depth in range(drawn, drawn + size):
        slot = lowest_bit(subset) & 15
        subset &= subset - 1
        index = np.uint8(game.values[slot] - 1)
        game.on_board[index] -= 1
        cleared += 1 << (COUNT_BITS * np.int64(index))
        if depth < pack:
            draw_into(game, slot, depth)
        else:
            game.cards[slot], game.values[slot] = -1, 0
    game.drawn = int(min(drawn + size, pack))
    game.score += points
    game.cleared = int(cleared)
    game.picked = game.stalled = 0
    if not can_move(game):
        game.status = TERMINATED
    return points


@inline_kernel
def play(game: FifteenState, action: int, kind: int) -> int:
    """Play a well-formed action in a live game, and return its points or ILLEGAL."""
    subset, points = 0, ILLEGAL
    if kind == GROUP:
        subset = group_subset(game, action)
    elif is_legal(game, action, kind):
        pick = action if kind == SUBSET else game.picked ^ (1 << action)
        total, points = worth(game, pick), 0
        game.picked = pick if total < TARGET else 0
        subset = pick if total == TARGET else 0
    if subset:
        return clear(game, subset)
    game.stalled += 1
    game.cleared = 0
    if game.stalled >= PATIENCE:
        game.status = TRUNCATED
    return points


@kernel
def picked_counts(game: FifteenState) -> int:
    """The pick as one int, whose hex digit v counts the value v."""
    counts = 0
    for slot in range(MAX_SLOTS):
        counts += ((game.picked >> slot) & 1) << (4 * game.values[slot])
    return counts


@kernel
def useful_taps(game: FifteenState) -> int:
    """The unpicked cards that can still complete 15; at a dead end, the picked cards, to put back."""
    counts = picked_counts(game)
    low, high = legal_groups(game.on_board)
    for v in range(10):
        count = (counts >> (4 * v + 4)) & 15
        low &= AT_LEAST[v, count, 0]
        high &= AT_LEAST[v, count, 1]
    subset = 0
    for slot in range(MAX_SLOTS):
        value = game.values[slot]
        if value:
            more = AT_LEAST[value - 1, ((counts >> (4 * value)) & 15) + 1]
            subset |= (((low & more[0]) | (high & more[1])) != 0) << slot
    subset &= ~game.picked
    return subset if subset else game.picked


@kernel
def count_cleared(cleared: int, index: int) -> int:
    """Of the value `index + 1`."""
    return (cleared >> (COUNT_BITS * index)) & ((1 << COUNT_BITS) - 1)
