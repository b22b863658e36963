"""Checks that a record is a possible state of Tens."""

import numpy as np

from tally_env.backend.instructions import scratch
from tally_env.backend.jit import allocating_kernel, merged_kernel
from tally_env.core.cards import RANK
from tally_env.core.checks import InputError
from tally_env.core.types import Array, Records
from tally_env.tens import rules
from tally_env.tens.rules import HISTORY, MAX_SEATS, MOVE_ENTRIES, TensState
from tally_env.tens.scoring import HAND

LAST_CARD = 51  # the largest card id
NO_CARD = -1
MAX_COPIES = 2  # of a card, when two packs are in use
MAX_PENALTY = 13 * HAND  # no hand can cost more at the end of a round
MIN_TOTAL = -MAX_PENALTY * rules.MAX_ROUNDS
MAX_TOTAL = rules.MAX_POINTS * rules.MAX_ROUNDS
# The bounds of each entry of a move in the history.
SMALLEST_MOVE = np.array([0, 0, 0, NO_CARD, NO_CARD], np.int8)
LARGEST_MOVE = np.array([MAX_SEATS - 1, rules.EXCHANGED, HAND, LAST_CARD, LAST_CARD], np.int8)


def fault(games: Array, batch_games: Array) -> str | None:
    """Return why `games` cannot be states of the batch whose records are `batch_games`, or None if they can."""
    try:
        _check_games(games, batch_games)
    except InputError as error:
        return str(error)
    return None


@allocating_kernel  # a plain kernel cannot raise an error that has a message
def _check_games(games: Records[TensState], batch_games: Records[TensState]) -> None:
    """Raise an error at the first impossible record. A field is checked before a later check uses it as an index."""
    for i in range(len(games)):
        game = games[i]
        _check_options(game, batch_games[i % len(batch_games)])
        _check_progress(game)
        _check_seat_counters(game)
        _check_card_ids(game)
        _check_pack(game)
        _check_hands_and_lays(game)


@merged_kernel
def _check_options(game: TensState, model: TensState) -> None:
    if game.players != model.players:
        raise InputError("it has another num_players")
    if game.rounds != model.rounds:
        raise InputError("it has another rounds")
    if game.max_turns != model.max_turns:
        raise InputError("it has another max_turns")
    if game.stack_bonuses != model.stack_bonuses:
        raise InputError("it has another stack_bonuses")


@merged_kernel
def _check_progress(game: TensState) -> None:
    """Check the fields that say how far the game has come."""
    is_live = game.phase != rules.OVER
    earliest_round = 0 if is_live else game.rounds - 1
    undealt = 52 * rules.packs(game.players) - HAND * game.players  # the stock and the discards together
    if not 0 <= game.phase <= rules.OVER:
        raise InputError("phase is out of range")
    if not 0 <= game.mover < game.players:
        raise InputError("mover is out of range")
    if not 0 <= game.opener < game.players:
        raise InputError("opener is out of range")
    if not earliest_round <= game.round < game.rounds:
        raise InputError("round is out of range")
    if not 0 <= game.turn <= game.max_turns * game.players - is_live:
        raise InputError("turn is out of range")
    if not 0 <= game.stock_size <= undealt:
        raise InputError("stock_size is out of range")
    if game.pile_size != undealt - game.stock_size:
        raise InputError("pile_size is out of range")
    if not 0 <= game.round_moves <= 2 * rules.MAX_TURNS * MAX_SEATS:
        raise InputError("round_moves is out of range")
    if not 0 <= game.reshuffles <= rules.MAX_TURNS:
        raise InputError("reshuffles is out of range")


@merged_kernel
def _check_seat_counters(game: TensState) -> None:
    """Check the fields that have one number for each seat."""
    for seat in range(MAX_SEATS):
        is_seated = seat < game.players
        fewest_cards = is_seated and game.phase != rules.OVER  # a seat that goes out ends the round
        if not fewest_cards <= game.sizes[seat] <= HAND * is_seated:
            raise InputError("sizes is out of range")
        if not 0 <= game.points[seat] <= rules.MAX_POINTS:
            raise InputError("points is out of range")
        if not MIN_TOTAL <= game.totals[seat] <= MAX_TOTAL:
            raise InputError("totals is out of range")
        if not 0 <= game.lay_starts[seat] < 2**HAND:
            raise InputError("lay_starts is out of range")
        if not 0 <= game.exchanges[seat] <= rules.MAX_TURNS:
            raise InputError("exchanges is out of range")
        if not 0 <= game.streak[seat] <= rules.MAX_TURNS:
            raise InputError("streak is out of range")


@merged_kernel
def _are_within(values: Array, count: int, low: int, high: int) -> bool:
    """Return whether the first `count` values are all from `low` to `high`. The loop has no branch, for speed."""
    are_within = True
    for i in range(count):
        are_within &= (values[i] >= low) & (values[i] <= high)
    return are_within


@merged_kernel
def _check_card_ids(game: TensState) -> None:
    """Check that every entry of the arrays of cards is in its range, whether it is in use or not."""
    if not _are_within(game.stock, rules.MAX_STOCK, NO_CARD, LAST_CARD):
        raise InputError("stock is out of range")
    if not _are_within(game.pile, rules.MAX_STOCK, NO_CARD, LAST_CARD):
        raise InputError("pile is out of range")
    if not _are_within(game.pile_owners, game.pile_size, 0, game.players - 1):
        raise InputError("a discard has no owner")
    for seat in range(MAX_SEATS):
        if not _are_within(game.hands[seat], HAND, NO_CARD, LAST_CARD):
            raise InputError("hands is out of range")
        if not _are_within(game.table[seat], HAND, NO_CARD, LAST_CARD):
            raise InputError("table is out of range")
        if not _are_within(game.last_lay[seat], HAND, NO_CARD, LAST_CARD):
            raise InputError("last_lay is out of range")
        if not _are_within(game.recycled[seat], 52, 0, MAX_COPIES):
            raise InputError("recycled is out of range")
    is_history_sound = True
    for move in range(HISTORY):
        for entry in range(MOVE_ENTRIES):
            value = game.history[move, entry]
            is_history_sound &= (value >= SMALLEST_MOVE[entry]) & (value <= LARGEST_MOVE[entry])
    if not is_history_sound:
        raise InputError("history is out of range")


@merged_kernel
def _add_cards(cards: Array, count: int, copies: Array) -> None:
    """Count the first `count` cards in `copies`, which has an entry for each card id."""
    for i in range(count):
        if cards[i] == NO_CARD:
            raise InputError("a hand, the table, the stock or the pile has a gap")
        copies[np.uint8(cards[i])] += 1


@merged_kernel
def _check_pack(game: TensState) -> None:
    """Check that each card of the pack is in exactly one place, or in two if there are two packs."""
    copies = scratch(52)
    copies[:] = 0
    for seat in range(game.players):
        _add_cards(game.table[seat], HAND - game.sizes[seat], copies)
    matches_table = True
    for card in range(52):
        matches_table &= copies[card] == game.laid[card]

    for seat in range(game.players):
        _add_cards(game.hands[seat], game.sizes[seat], copies)
    _add_cards(game.stock, game.stock_size, copies)
    _add_cards(game.pile, game.pile_size, copies)
    packs = rules.packs(game.players)
    if not _are_within(copies, 52, packs, packs):
        raise InputError("the cards are not the pack")
    if not matches_table:
        raise InputError("the laid cards do not match the table")


@merged_kernel
def _check_hands_and_lays(game: TensState) -> None:
    """Check the order of each hand, and that every lay is a multiple of ten."""
    for seat in range(MAX_SEATS):
        size = game.sizes[seat]
        hand = game.hands[seat]
        latest_lay = game.last_lay[seat]
        has_card_beyond_size = is_out_of_order = has_gap_in_lay = False
        table_worth = latest_worth = 0
        for slot in range(HAND):
            previous = max(slot - 1, 0)
            has_card_beyond_size |= (slot >= size) & (hand[slot] != NO_CARD)
            is_out_of_order |= (slot < size) & (hand[slot] < hand[previous])
            has_gap_in_lay |= (latest_lay[previous] == NO_CARD) & (latest_lay[slot] != NO_CARD)
            if latest_lay[slot] != NO_CARD:
                latest_worth += RANK[latest_lay[slot]]
        for slot in range(HAND - size if seat < game.players else 0):
            table_worth += RANK[game.table[seat, slot]]

        if has_card_beyond_size:
            raise InputError("a hand has a gap")
        if is_out_of_order:
            raise InputError("a hand is not in order")
        if table_worth % 10:
            raise InputError("a lay is not a multiple of ten")
        if has_gap_in_lay:
            raise InputError("a latest lay has a gap")
        if latest_worth % 10:
            raise InputError("a latest lay is not a multiple of ten")
