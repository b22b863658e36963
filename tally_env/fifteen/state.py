"""Builds records of Tally Fifteen from counts of cards, and checks that a record is a possible state."""

import numpy as np

from tally_env.backend.instructions import popcount, scratch
from tally_env.backend.jit import allocating_kernel, kernel, merged_kernel
from tally_env.core import rng
from tally_env.core.checks import InputError
from tally_env.core.types import Array, Records
from tally_env.fifteen import rules
from tally_env.fifteen.groups import CARD_VALUES, NUM_VALUES, TARGET

MAX_SCORE = 10_000  # more than any game can score
CARDS_PER_SUIT = np.bincount(rules.VALUE[:13])[1:]  # of each value
CARDS_OF_VALUE = np.equal.outer(CARD_VALUES, rules.VALUE) @ (1 << np.arange(52))  # a bit for each card id
NO_CARD_BIT = 62


@kernel
def arrange(games: Records[rules.FifteenState], boards: Array, decks: Array) -> None:
    """Fill blank records with positions, which are counts of each value on the board and in the deck.

    The slots are shuffled, so that their order gives nothing away, but the same position always gets the same order.
    """
    for i in range(len(games)):
        game = games[i]
        slot = key = 0
        game.drawn = game.pack
        for v in range(NUM_VALUES):
            game.on_board[v], game.in_deck[v] = boards[i, v], decks[i, v]
            key = rng.derive(key, (rules.MAX_SLOTS + 1) * boards[i, v] + decks[i, v])
            for _ in range(boards[i, v]):
                game.values[slot] = v + 1
                slot += 1
            for _ in range(decks[i, v]):
                game.drawn -= 1
                game.deck[game.drawn] = v  # the club of that value
        rng.shuffle(game.values, game.slots, key)
        for slot in range(rules.MAX_SLOTS):
            game.cards[slot] = game.values[slot] - 1


@kernel
def choose_cards(games: Records[rules.FifteenState], keys: Array) -> None:
    """Complete records that have only values and counts: choose a card for each slot, and an order for the deck."""
    pack = scratch(52)
    wanted = scratch(NUM_VALUES)  # the cards of each value that the deck still lacks
    for i in range(len(games)):
        game = games[i]
        for card in range(game.pack):
            pack[card] = card
        rng.shuffle(pack, game.pack, keys[i])
        for v in range(NUM_VALUES):
            wanted[v] = game.in_deck[v]
        game.cards[:] = -1
        # `game.deck` has the cards that have been drawn, and then the undrawn ones. These are the next places in each.
        next_drawn, next_undrawn = 0, np.int64(game.drawn)
        for card in pack[: game.pack]:
            value = rules.VALUE[card]
            if wanted[value - 1]:
                wanted[value - 1] -= 1
                game.deck[next_undrawn] = card
                next_undrawn += 1
                continue
            game.deck[next_drawn] = card
            next_drawn += 1
            for slot in range(game.slots):
                if game.values[slot] == value and game.cards[slot] < 0:
                    game.cards[slot] = card
                    break
        # The deck's order is biased so far, as the values with the most copies tend to come first.
        rng.shuffle(game.deck[game.drawn :], game.pack - game.drawn, rng.derive(keys[i], -1))


def pack_counts(suits: int) -> Array:
    """Return the number of cards of each value in a pack with this many suits."""
    return suits * CARDS_PER_SUIT


def value_counts(values: Array) -> Array:
    """Count the cards of each value 1 to 10 in each row of `values`. A 0 stands for no card."""
    return (values[:, :, None] == CARD_VALUES).sum(axis=1)


def fault(games: Array, slots: int, suits: int, mode: int) -> str | None:
    """Return the reason why `games` cannot be states of a batch with these options, or None if they can."""
    try:
        _check_games(games, slots, suits, mode)
    except InputError as error:
        return str(error)
    return None


@allocating_kernel  # a plain kernel cannot raise an error that has a message
def _check_games(games: Records[rules.FifteenState], slots: int, suits: int, mode: int) -> None:
    """Raise an error at the first impossible record. A field is checked before a later check uses it as an index."""
    for i in range(len(games)):
        game = games[i]
        if game.pack != 13 * suits or game.slots != slots:
            raise InputError("it has another board_size or suits")
        _check_cards(game)
        _check_pick(game, mode)
        _check_cleared(game, suits)
        if not 0 <= game.stalled <= rules.MAX_STALLED_STEPS:
            raise InputError("the count of idle steps is out of range")
        if not 0 <= game.score < MAX_SCORE:
            raise InputError("the score is out of range")
        status = rules.TRUNCATED if game.stalled == rules.MAX_STALLED_STEPS else rules.LIVE
        if game.status != (status if rules.can_move(game) else rules.TERMINATED):
            raise InputError("the status does not match the board")


@merged_kernel
def _check_cards(game: rules.FifteenState) -> None:
    """Check the deck, the board and their counts. A set of cards is an int with a bit for each card id."""
    if not game.slots <= game.drawn <= game.pack:
        raise InputError("the number of cards drawn is out of range")
    drawn_cards = _as_set(game.deck, 0, game.drawn)
    undrawn_cards = _as_set(game.deck, game.drawn, game.pack)
    if drawn_cards | undrawn_cards != (1 << game.pack) - 1:
        raise InputError("the deck is not the pack")

    board_cards = 0
    for slot in range(rules.MAX_SLOTS):
        card = game.cards[slot]
        if not -1 <= card < game.pack:
            raise InputError("a slot holds no card of the pack")
        if card >= 0:
            if slot >= game.slots:
                raise InputError("a card lies beyond the board")
            if (board_cards >> card) & 1:
                raise InputError("a card is on the board twice")
            if (undrawn_cards >> card) & 1:
                raise InputError("a card is both on the board and in the deck")
            board_cards |= 1 << card
        elif slot < game.slots and undrawn_cards:
            raise InputError("a slot is empty while the deck lasts")
        if game.values[slot] != (rules.VALUE[card] if card >= 0 else 0):
            raise InputError("the values do not match the cards")

    for v in range(NUM_VALUES):
        on_board = popcount(board_cards & CARDS_OF_VALUE[v])
        in_deck = popcount(undrawn_cards & CARDS_OF_VALUE[v])
        if game.on_board[v] != on_board or game.in_deck[v] != in_deck:
            raise InputError("the counts do not match the cards")


@merged_kernel
def _as_set(cards: Array, start: int, end: int) -> int:
    """Return the set of `cards[start:end]`. An entry that is no card id sets a bit that no pack has."""
    members = 0
    for position in range(start, end):
        card = int(np.int64(np.uint8(cards[np.uint8(position)])))  # as unsigned, a negative entry is too large
        members |= 1 << min(card, NO_CARD_BIT)
    return members


@merged_kernel
def _check_pick(game: rules.FifteenState, mode: int) -> None:
    """Check the cards that have been tapped. Only tap mode can have any."""
    if not 0 <= game.picked < (1 << game.slots if mode == rules.TAP else 1):
        raise InputError("the pick is out of range")
    worth = rules.worth(game, np.int64(game.picked))  # type: ignore[arg-type]
    if worth < 0:
        raise InputError("the pick has an empty slot")
    if worth >= TARGET:
        raise InputError("the pick is worth 15 or more")


@merged_kernel
def _check_cleared(game: rules.FifteenState, suits: int) -> None:
    """Check the counts of the cards that the last move cleared."""
    worth = 0
    for v in range(NUM_VALUES):
        cleared = rules.count_cleared(game.cleared, v)
        if cleared > suits * CARDS_PER_SUIT[v] - game.on_board[v] - game.in_deck[v]:
            raise InputError("the cards last cleared are still in play")
        worth += cleared * (v + 1)
    if game.cleared != 0 and worth != TARGET:
        raise InputError("the cards last cleared are not worth 15")
