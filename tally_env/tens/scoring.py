"""What a lay is worth. A hand is an array of ids in ascending order, and a lay an int whose bit i is slot i.

The best split needs no search over partitions. Every card scores its rank once. Doubled selections of one suit can
merge, and whatever they leave is still a multiple of ten. So each suit adds the worth of its best subset of two or
more cards that makes a multiple of ten.
"""

from typing import NamedTuple

import numpy as np

from tally_env.backend.instructions import lowest_bit, nth_bit, popcount, scratch
from tally_env.backend.jit import kernel
from tally_env.core.cards import RANK, SUIT
from tally_env.core.types import Array

HAND = 10
REST, MAX_SELECTIONS = 4, 5  # a lay splits into a doubled selection for each suit, and the rest
FULL_HOUSE = 2**HAND - 1
PENALTY = np.where(RANK == 1, 10, RANK)  # for a card still held when the round ends


@kernel
def total(hand: Array, lay: int, table: Array) -> int:
    """The sum of `table[card]` over a lay."""
    result = 0
    while lay:
        result += table[hand[lowest_bit(lay)]]
        lay &= lay - 1
    return result


@kernel
def suit_slots(hand: Array, size: int, suit: int) -> int:
    slots = 0
    for slot in range(size):
        slots |= (SUIT[hand[slot]] == suit) << slot
    return slots


@kernel
def best_double(hand: Array, suited: int) -> int:
    """Among some slots of one suit, the subset of two or more that is worth the largest multiple of ten."""
    best = best_worth = 0
    subset = suited
    while subset:
        if subset & (subset - 1):
            worth = total(hand, subset, RANK)
            if worth % 10 == 0 and worth > best_worth:
                best, best_worth = subset, worth
        subset = (subset - 1) & suited
    return best


@kernel
def full_house_score(hand: Array, worth: int, split_score: int, stack_bonuses: bool) -> int:
    return (3 if SUIT[hand[0]] == SUIT[hand[HAND - 1]] else 2) * (split_score if stack_bonuses else worth)


@kernel
def lay_score(hand: Array, size: int, lay: int, stack_bonuses: bool) -> int:
    """The points of a legal lay, split in the best way."""
    worth = score = total(hand, lay, RANK)
    for suit in range(4):
        score += total(hand, best_double(hand, lay & suit_slots(hand, size, suit)), RANK)
    return full_house_score(hand, worth, score, stack_bonuses) if lay == FULL_HOUSE else score


@kernel
def subset_totals(hand: Array, size: int, table: Array, out: Array) -> None:
    """`total` for every subset of a hand."""
    out[0] = 0
    for slot in range(size):
        lower, upper, add = out[: 1 << slot], out[1 << slot : 2 << slot], np.int32(table[hand[slot]])
        for i in range(len(lower)):
            upper[i] = lower[i] + add


@kernel
def lay_scores(hand: Array, size: int, stack_bonuses: bool, worths: Array, scores: Array) -> None:
    """The worth of every subset of a hand, and its `lay_score`, which means something where the lay is legal."""
    subset_totals(hand, size, RANK, worths)
    doubles = scratch(1024)
    scores[0] = start = 0
    while start < size:  # sorted by id, each suit is a run of slots
        end = start + 1
        while end < size and SUIT[hand[end]] == SUIT[hand[start]]:
            end += 1
        doubles[0] = 0
        for subset in range(1, 1 << (end - start)):
            worth = worths[subset << start]
            best, rest = worth * (worth % 10 == 0 and subset & (subset - 1) != 0), subset
            while rest:
                best = max(best, doubles[subset ^ (rest & -rest)])
                rest &= rest - 1
            doubles[subset] = best
            lower, upper = scores[: 1 << start], scores[subset << start : (subset + 1) << start]
            for i in range(len(lower)):
                upper[i] = lower[i] + np.int32(worth + best)
        start = end
    if size == HAND:
        scores[FULL_HOUSE] = full_house_score(hand, worths[FULL_HOUSE], scores[FULL_HOUSE], stack_bonuses)


@kernel
def split_lay(cards: Array, size: int, stack_bonuses: bool, parts: Array) -> None:
    """The best split of a legal lay, as subsets of its slots: each suit's doubled selection, then the rest."""
    rest = (1 << size) - 1
    for suit in range(4):
        doubles = size < HAND or stack_bonuses  # otherwise a full house is one selection
        parts[suit] = best_double(cards, suit_slots(cards, size, suit)) if doubles else 0
        rest -= parts[suit]
    parts[REST] = rest


@kernel
def write_selections(cards: Array, stack_bonuses: bool, out: Array) -> None:
    """A row for each selection of a lay. Both `cards` and `out` are padded with -1."""
    parts, size, row = scratch(5), 0, 0
    while size < HAND and cards[size] >= 0:
        size += 1
    split_lay(cards, size, stack_bonuses, parts)
    out[:] = -1
    for part in parts:
        for column in range(popcount(part)):
            out[row, column] = cards[nth_bit(part, column)]
        row += part != 0


class Selection(NamedTuple):
    cards: tuple[int, ...]
    score: int


def split(cards: Array, stack_bonuses: bool) -> list[Selection]:
    """The best-scoring selections of the cards of one legal lay, which are in ascending order."""
    hand, size, parts = np.array(cards, np.int8), len(cards), np.empty(MAX_SELECTIONS, np.int32)
    split_lay(hand, size, stack_bonuses, parts)
    factor = full_house_score(hand, 1, 1, True) if size == HAND else 1
    selections = []
    for index, part in enumerate(parts.tolist()):
        if part:
            score = factor * (1 if index == REST else 2) * total(hand, part, RANK)
            selections.append(Selection(tuple(int(hand[i]) for i in range(size) if part >> i & 1), score))
    return selections
