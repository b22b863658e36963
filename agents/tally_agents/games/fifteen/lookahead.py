"""Monte Carlo search for Tally Fifteen over the orders that the unseen cards could be in."""

import numpy as np

from tally_agents.games.fifteen.heuristics import choose, tiers
from tally_env.backend.instructions import scratch
from tally_env.backend.jit import allocating_kernel, kernel
from tally_env.core import rng
from tally_env.core.types import Array
from tally_env.fifteen import GROUPS, decode
from tally_env.fifteen.groups import BONUS, NUM_GROUPS, POINTS, SIZES, holds, legal_groups

# Playouts get rid of tens and save low cards. The weights come from a cross-entropy search on seeds 100 to 109.
APPEAL_BY_VALUE = [-33, -28, -49, -30, -18, -5, -25, -3, -11, 50]  # of clearing an ace, a two, ... a ten
SIZE_AVERSION = 4
PLAYOUT_ORDER = tiers(GROUPS @ APPEAL_BY_VALUE - SIZE_AVERSION * SIZES**2)


@kernel
def _playout(start: Array, deck: Array, size: int, group: int, key: int) -> int:
    """The points from playing `group` and then the playout rule, drawing from the first `size` values of `deck`."""
    board = scratch(10)
    for v in range(10):
        board[v] = start[v]
    points, drawn = BONUS * (size > 0), 0
    while True:
        points += POINTS[group]
        for v in range(10):
            board[v] -= GROUPS[group, v]
        for _ in range(min(SIZES[group], size - drawn)):
            board[deck[drawn]] += 1
            drawn += 1
        low, high = legal_groups(board)
        if not low | high:
            return points - BONUS * (drawn < size)
        key = rng.derive(key, 0)
        group = choose(low, high, PLAYOUT_ORDER, (key & 0xFFFF) / 0x10000)


@allocating_kernel
def _search(boards: Array, decks: Array, budget: int, key: int) -> Array:
    values = np.full((len(boards), NUM_GROUPS), -np.inf)
    deck = np.empty(52, np.int8)
    for i in range(len(boards)):
        low, high = legal_groups(boards[i])
        groups = [group for group in range(NUM_GROUPS) if holds(low, high, group)]
        size = 0
        for v in range(10):
            for _ in range(min(decks[i, v], len(deck) - size)):
                deck[size] = v
                size += 1
        for group in groups:
            values[i, group] = 0
        for sample in range(budget):  # every group meets the same orders, so luck cancels between them
            order = rng.derive(rng.derive(key, i), sample)
            rng.shuffle(deck, size, order)
            for group in groups:
                values[i, group] += _playout(boards[i], deck, size, group, order) / budget
    return values


class Lookahead:
    """Plays each legal group out on `budget` shuffles of the unseen cards, and takes the best on average."""

    def __init__(self, seed: int = 0, budget: int = 64) -> None:
        self.rng, self.budget = np.random.default_rng(seed), budget

    def rate(self, observations: Array, masks: Array) -> Array:
        """The mean points still to come after each group; -inf where it is illegal."""
        view = decode(observations)
        return _search(view.board, view.deck, self.budget, int(self.rng.integers(2**63)))

    def act(self, observations: Array, masks: Array) -> Array:
        return self.rate(observations, masks).argmax(axis=1)
