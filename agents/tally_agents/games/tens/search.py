"""Monte Carlo search for Tens over the ways that the hidden cards could lie."""

import numpy as np

from tally_agents.core.search import Piece, pieces
from tally_agents.errors import TallyError
from tally_agents.games.tens import DEFAULT_SIZES
from tally_agents.games.tens.heuristics import Expert
from tally_agents.inputs import batched
from tally_env.backend.instructions import scratch
from tally_env.backend.jit import kernel
from tally_env.core import rng
from tally_env.core.types import Array, Records
from tally_env.tens import decode, rules
from tally_env.tens.opponents import greedy_action
from tally_env.tens.rules import Game
from tally_env.tens.scoring import HAND

CANDIDATES = 4  # the expert's best actions are the ones played out
REACH = 25  # unless they are this many points behind its first choice
# Playouts that the expert's own opinion counts for. Greedy plays them, so alone they choose worse than the expert does.
PRIOR = 400  # tuned on seed 77


@kernel
def play_out(game: Game) -> float:
    """Finish the round with greedy in every seat, and return seat 0's margin over the game so far."""
    game.rounds = game.round + 1
    while game.phase != rules.OVER:
        rules.play(game, greedy_action(game))
    return rules.earned(game, 0, rules.MARGIN)


@kernel
def _hide(game: Game, unseen: Array, key: int) -> None:
    """Deal the unseen cards at random to the other hands, the stock and the others' discards."""
    cards, count = scratch(104), 0
    for card in range(52):
        for _ in range(unseen[card]):
            cards[count] = card
            count += 1
    rng.shuffle(cards, count, key)
    game.key = key
    for seat in range(1, game.players):
        for size in range(game.sizes[seat]):
            count -= 1
            rules.insert(game, seat, size, cards[count])
    for i in range(game.stock_size):
        game.stock[i] = cards[i]
    for i in range(count - game.stock_size):
        game.pile[i], game.pile_owners[i] = cards[game.stock_size + i], 1


@kernel
def _search(
    games: Records[Game],
    unseen: Array,
    actions: Array,
    budget: int,
    key: int,
    piece: Piece,
    work: Records[Game],
    margins: Array,
) -> None:
    for i in range(piece.first_row, piece.end_row):
        for sample in range(piece.first_sample, piece.end_sample if actions[i, 1] >= 0 else 0):
            _hide(games[i], unseen[i], rng.derive(rng.derive(key, i), sample))
            for j in range(CANDIDATES):  # every candidate meets the same cards, so luck cancels between them
                if actions[i, j] >= 0:
                    work[0] = games[i]
                    rules.play(work[0], actions[i, j])
                    margins[i, j] += play_out(work[0]) / budget


def imagine(observations: Array) -> tuple[Array, Array]:
    """One-round games with the observer in seat 0 and all that it knows filled in, and the cards it has not seen."""
    view, games = decode(observations), np.zeros(len(observations), Game.dtype())
    seen = ("players", "phase", "sizes", "points", "laid", "max_turns", "stock_size", "pile_size", "stack_bonuses")
    for name in seen:
        games[name] = getattr(view, name)
    games["rounds"], games["hands"][:, 0] = 1, view.hand
    held = (view.hand[:, :, None] == np.arange(52)).sum(axis=1)
    packs = np.where(view.players <= 4, 1, 2)
    unseen = packs[:, None] - view.laid - view.discards - held
    hidden = view.sizes[:, 1:].sum(axis=1) + view.stock_size + view.pile_size - view.discards.sum(axis=1)
    seated = np.arange(rules.MAX_SEATS) < view.players[:, None]
    if not (
        ((view.players >= 2) & (view.players <= rules.MAX_SEATS) & (unseen.sum(axis=1) == hidden)).all()
        and (view.stock_size + view.pile_size == 52 * packs - HAND * view.players).all()
        and ((view.sizes >= seated) & (view.sizes <= HAND * seated)).all()
        and ((view.turn < view.max_turns) & (view.phase != rules.OVER)).all()
        and ((view.hand >= 0) == (np.arange(HAND) < view.sizes[:, :1])).all()
        and min(unseen.min(), view.laid.min(), view.discards.min(), view.stock_size.min()) >= 0
        and (view.pile_size >= view.discards.sum(axis=1)).all()
    ):
        raise TallyError("these are not observations of a live game of Tens")
    games["turn"] = view.turn * view.players + -view.opener % view.players
    for game, discards in zip(games, view.discards, strict=True):
        game["pile"][game["pile_size"] - discards.sum() : game["pile_size"]] = np.repeat(np.arange(52), discards)
    return games, unseen


class Search:
    """Plays the expert's best few actions out on `budget` guesses at the hidden cards."""

    sizes = DEFAULT_SIZES

    def __init__(self, seed: int = 0, budget: int = 128) -> None:
        self.rng, self.budget, self.expert = np.random.default_rng(seed), budget, Expert()

    @batched
    def act(self, observations: Array, masks: Array) -> Array:
        ratings = self.expert.rate(observations, masks)
        chosen = ratings.argmax(axis=1)
        if not len(rows := np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)):
            return chosen
        actions = np.argsort(-ratings[rows], axis=1, kind="stable")[:, :CANDIDATES].copy()
        priors = np.take_along_axis(ratings[rows], actions, axis=1)
        actions[priors < priors[:, :1] - REACH] = -1
        margins, work = np.zeros(actions.shape), np.zeros(1, Game.dtype())
        games, unseen = imagine(observations[rows])
        key = int(self.rng.integers(2**63))
        for piece in pieces(len(games), self.budget):
            _search(games, unseen, actions, self.budget, key, piece, work, margins)
        merits = np.where(actions < 0, -np.inf, self.budget * margins + PRIOR * priors)
        chosen[rows] = actions[np.arange(len(rows)), merits.argmax(axis=1)]
        return chosen
