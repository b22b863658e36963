"""Which records are possible states of Tally Fifteen, and records made from counts of cards."""

import numpy as np

from tally_env.backend.instructions import scratch
from tally_env.backend.jit import kernel
from tally_env.core import rng
from tally_env.core.batch import first_fault
from tally_env.core.types import Array, Records
from tally_env.fifteen import rules
from tally_env.fifteen.groups import GROUPS, TARGET


@kernel
def arrange(games: Records[rules.FifteenState], boards: Array, decks: Array) -> None:
    """Fill blank records with positions. The slots' order looks random, and depends on the position alone."""
    for i in range(len(games)):
        game = games[i]
        slot = key = 0
        game.drawn = game.pack
        for v in range(10):
            game.on_board[v], game.in_deck[v] = boards[i, v], decks[i, v]
            key = rng.derive(key, 17 * boards[i, v] + decks[i, v])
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
    """Give records that have only values and counts a random card for each slot, and a deck in a random order."""
    pack, wanted = scratch(104), scratch(10)
    for i in range(len(games)):
        game = games[i]
        for card in range(game.pack):
            pack[card] = card
        rng.shuffle(pack, game.pack, keys[i])
        for v in range(10):
            wanted[v] = game.in_deck[v]
        game.cards[:] = -1
        drawn, waiting = 0, np.int64(game.drawn)
        for card in pack[: game.pack]:
            value = rules.VALUE[card]
            if wanted[value - 1]:
                wanted[value - 1] -= 1
                game.deck[waiting] = card
                waiting += 1
                continue
            game.deck[drawn] = card
            drawn += 1
            for slot in range(game.slots):
                if game.values[slot] == value and game.cards[slot] < 0:
                    game.cards[slot] = card
                    break
        # So far the values with the most copies tend to come first.
        rng.shuffle(game.deck[game.drawn :], game.pack - game.drawn, rng.derive(keys[i], -1))


def fault(games: Array, slots: int, suits: int, mode: int) -> str | None:
    """Why `games` cannot be states of a batch with these options, if they cannot."""
    pack, cards, values = 13 * suits, games["cards"], games["values"]
    deck, drawn, picked = games["deck"][:, :pack], games["drawn"][:, None], games["picked"][:, None]
    if found := first_fault(
        ("it has another board_size or suits", (games["pack"] == pack) & (games["slots"] == slots)),
        ("the deck is not the pack", np.sort(deck) == np.arange(pack)),
        ("the number of cards drawn is out of range", (slots <= drawn) & (drawn <= pack)),
        ("a slot holds no card of the pack", (cards >= -1) & (cards < pack)),
        ("a card lies beyond the board", cards[:, slots:] == -1),
    ):
        return found
    ordered, waiting = np.sort(cards), np.arange(pack) >= drawn
    depth = np.take_along_axis(np.argsort(deck), np.maximum(cards, 0), axis=1)
    on_board, in_deck = (
        (array[:, :, None] == np.arange(1, 11)).sum(axis=1) for array in (values, rules.VALUE[deck] * waiting)
    )
    pick = (picked >> np.arange(rules.MAX_SLOTS)) & 1
    movable = np.logical_or.reduce([(on_board >= group).all(axis=1) for group in GROUPS])
    stalled, score = games["stalled"], games["score"]
    cleared = rules.count_cleared.py_func(games["cleared"][:, None], np.arange(10))  # type: ignore[attr-defined]
    gone = np.bincount(rules.VALUE[:pack])[1:] - on_board - in_deck
    status = np.select([~movable, stalled == rules.PATIENCE], [rules.TERMINATED, rules.TRUNCATED], rules.LIVE)
    return first_fault(
        ("a card is on the board twice", (ordered[:, 1:] != ordered[:, :-1]) | (ordered[:, 1:] < 0)),
        ("a card is both on the board and in the deck", (depth < drawn) | (cards < 0)),
        ("a slot is empty while the deck lasts", (cards[:, :slots] >= 0) | (drawn == pack)),
        ("the values do not match the cards", values == np.where(cards < 0, 0, rules.VALUE[cards])),
        ("the counts do not match the cards", (games["on_board"] == on_board) & (games["in_deck"] == in_deck)),
        ("the pick is out of range", (picked >= 0) & (picked < (1 << slots if mode == rules.TAP else 1))),
        ("the pick has an empty slot", pick <= (values > 0)),
        ("the pick is worth 15 or more", (pick * values).sum(axis=1) < TARGET),
        ("the cards last cleared are still in play", cleared <= gone),
        ("the cards last cleared are not worth 15", (cleared @ np.arange(1, 11) == TARGET) | (games["cleared"] == 0)),
        ("the count of idle steps is out of range", (stalled >= 0) & (stalled <= rules.PATIENCE)),
        ("the score is out of range", (score >= 0) & (score < 10_000)),
        ("the status does not match the board", games["status"] == status),
    )
