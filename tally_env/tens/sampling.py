"""Possible states of Tens, made from one seat's observation alone."""

from typing import Any

import numpy as np

from tally_env.backend.instructions import scratch
from tally_env.backend.jit import kernel
from tally_env.core import rng as keys
from tally_env.core.cards import RANK
from tally_env.core.checks import InputError, generator, numbers
from tally_env.core.types import Array, Records
from tally_env.tens import observation, rules
from tally_env.tens.history import HistoryView, decode
from tally_env.tens.rules import HISTORY, MAX_SEATS, TensState
from tally_env.tens.scoring import HAND
from tally_env.tens.state import fault

NOT_A_MOVERS = "these are not observations of Tens as the seat to move sees a live game"
SHOWN_AS_STORED = set(observation.View._fields) & set(TensState.dtype().fields or ()) - {"recycled", "turn"}
ATTEMPTS = 100_000  # at sharing out the laid cards; a few dozen nearly always do


def sample_states(observations: Any, rng: np.random.Generator | int | None = None) -> Array:
    """One possible state for each row, for `set_state` of a batch of that size and those options.

    The observer must be the mover, and becomes seat 0. The cards that it cannot see, and all later shuffles and deals,
    are drawn afresh.

    Args:
        observations: Default or `history` observations, shape (n, entries).
        rng: A NumPy generator, or a seed for one.
    """
    observations, rng = np.atleast_2d(numbers("observations", observations, np.float32)), generator(rng)
    view = decode(observations)
    games, unseen = known_part(observations[..., : observation.SIZE])
    games["stream"], games["number"] = rng.integers(2**63, size=len(games)), 1
    if isinstance(view, HistoryView):
        _copy_history(games, view)
    _hide_rows(games, unseen, rng.integers(2**63, size=len(games)), not isinstance(view, HistoryView))
    if len(games) and (found := fault(games, games)):
        raise InputError(f"{NOT_A_MOVERS}: {found}")
    return games


def known_part(observations: Array) -> tuple[Array, Array]:
    """Games with the observer in seat 0 and all that it sees filled in, and the unseen copies of each card."""
    view, games = observation.decode(observation.checked(observations)), np.zeros(len(observations), TensState.dtype())
    held = (view.hand[:, :, None] == np.arange(52)).sum(axis=1)
    packs, discarded = np.where(view.players <= 4, 1, 2), view.discards.sum(axis=1)
    unseen = packs[:, None] - view.laid - view.discards - held
    hidden = view.sizes[:, 1:].sum(axis=1) + view.stock_size + view.pile_size - discarded
    seated = np.arange(MAX_SEATS) < view.players[:, None]
    if not (
        ((view.players >= 2) & (view.mover == 0) & (view.opener < view.players)).all()
        and ((view.turn < view.max_turns) & (view.phase != rules.OVER) & (view.round < view.rounds)).all()
        and ((unseen.sum(axis=1) == hidden) & (unseen >= 0).all(axis=1) & (view.pile_size >= discarded)).all()
        and (view.stock_size + view.pile_size == 52 * packs - HAND * view.players).all()
        and ((view.sizes >= seated) & (view.sizes <= HAND * seated)).all()
        and ((view.hand >= 0) == (np.arange(HAND) < view.sizes[:, :1])).all()
    ):
        raise InputError(NOT_A_MOVERS)
    for name in SHOWN_AS_STORED:
        games[name] = getattr(view, name)
    games["hands"] = games["last_lay"] = -1
    games["hands"][:, 0], games["recycled"][:, 0], games["streak"] = view.hand, view.recycled, view.streaks
    games["turn"] = view.turn * view.players + -view.opener % view.players
    _pile_own_discards(games, view.discards)
    return games, unseen


def _copy_history(games: Array, view: HistoryView) -> None:
    """Only the moves that the observer still sees are kept, without the others' cards."""
    counts = np.count_nonzero(view.moves[..., rules.KIND], axis=1)
    ages = (counts[:, None] - 1 - np.arange(HISTORY)) % HISTORY
    games["history"], games["round_moves"] = np.take_along_axis(view.moves, ages[..., None], axis=1), counts
    games["table"] = view.laid_by
    games["lay_starts"] = view.laid_by[..., 0] >= 0


@kernel
def _pile_own_discards(games: Records[TensState], discards: Array) -> None:
    for i in range(len(games)):
        index = games[i].pile_size
        for card in range(52):
            for _ in range(discards[i, card]):
                index -= 1
                games[i].pile[index] = card


@kernel
def _hide_rows(games: Records[TensState], unseen: Array, row_keys: Array, share_out_laid: bool) -> None:
    for i in range(len(games)):
        hide(games[i], unseen[i], row_keys[i])
        if share_out_laid:
            for attempt in range(ATTEMPTS):
                if _share_out_laid(games[i], keys.derive(keys.derive(row_keys[i], -1), attempt)):
                    break


@kernel
def hide(game: TensState, unseen: Array, key: int) -> None:
    """Deal the unseen cards at random to the stock, the others' discards and their hands, in that order."""
    cards, count = scratch(104), 0
    for card in range(52):
        for _ in range(unseen[card]):
            cards[count] = card
            count += 1
    keys.shuffle(cards, count, key)
    game.key = key
    if game.reshuffles:
        _return_recycled(game, unseen, cards, count, keys.derive(key, -2))
    for seat in range(1, game.players):
        for size in range(game.sizes[seat]):
            count -= 1
            rules.insert(game, seat, size, cards[count])
    for i in range(game.stock_size):
        game.stock[i] = cards[i]
    owner, owned = 1, 0
    for i in range(count - game.stock_size):
        while owned >= game.exchanges[owner] and owner + 1 < game.players:
            owner, owned = owner + 1, 0
        game.pile[i], game.pile_owners[i] = cards[game.stock_size + i], owner
        owned += 1


@kernel
def _return_recycled(game: TensState, unseen: Array, cards: Array, count: int, key: int) -> None:
    """Move the observer's recycled discards to where they can be: in the stock, or among the others' draws from it."""
    indices, drawn_indices = scratch(104), scratch(104)  # indices into `cards`
    could_be_drawn, end = 0, count
    for seat in range(1, game.players):
        for i in range(min(game.sizes[seat], game.exchanges[seat])):
            drawn_indices[could_be_drawn] = end - 1 - i
            could_be_drawn += 1
        end -= game.sizes[seat]
    their_discards = end - game.stock_size
    for index in range(game.stock_size + (game.reshuffles == 1), end):  # the first of those came before any draw
        drawn_indices[could_be_drawn] = index
        could_be_drawn += 1
    draws = their_discards + (game.reshuffles - 1) * (game.stock_size + game.pile_size)  # at most
    anyone_drew = draws > 0
    for card in range(52):
        draws -= max(game.recycled[0, card] - unseen[card], 0)  # that card has been drawn and laid
    keys.shuffle(drawn_indices, could_be_drawn, keys.derive(key, 0))
    room = game.stock_size + min(max(draws, 0), could_be_drawn)
    for i in range(room):
        indices[i] = i if i < game.stock_size else drawn_indices[i - game.stock_size]
    keys.shuffle(indices, room, keys.derive(key, 1))
    settled = scratch(104)
    settled[:] = 0
    for card in range(52):
        certain = min(game.recycled[0, card] - anyone_drew * game.laid[card], unseen[card])
        for copy in range(min(certain, room)):
            skipped = keys.below(key, 2 + 2 * card + copy, unseen[card] - copy)  # either of two copies may be the one
            for source in range(count):
                if cards[source] == card and not settled[source]:
                    if skipped == 0:
                        room -= 1
                        cards[source], cards[indices[room]] = cards[indices[room]], card
                        settled[indices[room]] = 1
                        break
                    skipped -= 1


@kernel
def _share_out_laid(game: TensState, key: int) -> bool:
    """Try to give each seat as many of the laid cards as it has laid, worth a multiple of ten.

    The default observation does not say who laid what, and that has no effect on play.
    """
    cards, count = scratch(104), 0
    for card in range(52):
        for _ in range(game.laid[card]):
            cards[count] = card
            count += 1
    for laid in range(1, HAND):  # those who laid fewest have the fewest choices, so they go first
        for seat in range(game.players):
            if HAND - game.sizes[seat] == laid:
                if not _bring_forward(cards, count, laid, keys.derive(key, seat)):
                    return False
                count -= laid
                for i in range(laid):
                    game.table[seat, i] = cards[count + i]
                game.lay_starts[seat] = 1
    return True


@kernel
def _bring_forward(cards: Array, count: int, wanted: int, key: int) -> bool:
    """Try to make the last `wanted` of `count` cards worth a multiple of ten, by a shuffle and one swap."""
    for attempt in range(8):
        keys.shuffle(cards, count, keys.derive(key, attempt))
        first, worth = count - wanted, 0
        for i in range(first + 1, count):
            worth += RANK[cards[i]]
        for i in range(first + 1):
            if (worth + RANK[cards[i]]) % 10 == 0:
                cards[i], cards[first] = cards[first], cards[i]
                return True
    return False
