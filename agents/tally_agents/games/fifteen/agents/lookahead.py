"""The agent `lookahead` of Tally Fifteen: a rollout algorithm that samples the order of the cards in the deck."""

import numpy as np

from tally_agents.agent_base import NO_MOVE_IN_THE_MASK, batched
from tally_agents.compiled.search_budget import Piece, pieces
from tally_agents.errors import TallyError
from tally_agents.games.fifteen import DEFAULT_SIZES
from tally_agents.games.fifteen.agents.heuristics import WORD_BITS, choose, tiers
from tally_agents.randomness import Randomness
from tally_env.backend.instructions import lowest_bit, scratch
from tally_env.backend.jit import inner_kernel, kernel
from tally_env.core import rng
from tally_env.core.types import Array
from tally_env.fifteen import GROUPS
from tally_env.fifteen.groups import BONUS, POINTS, SIZES, legal_groups, legal_masks
from tally_env.fifteen.observation import positions

NUM_VALUES = 10
MAX_DECK_SIZE = 52
RANDOM_BITS = 16  # of a key, which break a tie between groups

# The rollout policy gets rid of tens and saves low cards. A cross-entropy search on seeds 100 to 109 found its weights.
PREFERENCE_BY_VALUE = [-33, -28, -49, -30, -18, -5, -25, -3, -11, 50]  # for clearing an ace, a two, and so on to a ten
SIZE_PENALTY = 4  # times the square of a group's size
ROLLOUT_TIERS = tiers(GROUPS @ PREFERENCE_BY_VALUE - SIZE_PENALTY * SIZES**2)


class Lookahead:
    """Rolls out each legal group on `budget` shuffles of the deck, and plays the group with the best mean return."""

    sizes = DEFAULT_SIZES

    def __init__(self, seed: int = 0, budget: int = 64) -> None:
        self.randomness = Randomness(seed)
        self.budget = budget

    @batched
    def rate(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        """Return the mean points still to come after each group, or -inf for an illegal group."""
        boards, deck_counts = positions(observations)
        playable = legal_masks(boards) & (masks != 0)
        if masks[~playable.any(axis=1)].any():
            raise TallyError(NO_MOVE_IN_THE_MASK)
        decks = _sorted_decks(deck_counts)
        deck_sizes = deck_counts.sum(axis=1)
        values = np.where(playable, 0.0, -np.inf)
        keys = self.randomness.keys(len(boards), random_keys)
        for piece in pieces(len(boards), self.budget):
            _add_rollouts(boards, decks, deck_sizes, self.budget, keys, piece, values)
        return values

    @batched
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        """Return the group with the highest rating for each observation."""
        return self.rate(observations, masks, random_keys).argmax(axis=1)


def _sorted_decks(deck_counts: Array) -> Array:
    """Turn counts of each value into rows of cards in ascending order. A card is its value less 1."""
    ends = deck_counts.cumsum(axis=1)  # where the cards of each value end
    return (np.arange(MAX_DECK_SIZE)[:, None] >= ends[:, None]).sum(axis=2, dtype=np.int8)


@kernel
def _add_rollouts(
    boards: Array, decks: Array, deck_sizes: Array, budget: int, keys: Array, piece: Piece, values: Array
) -> None:
    """Add the returns of one piece's rollouts, divided by `budget`, to `values`. The decks are shuffled in place."""
    for i in range(piece.first_row, piece.end_row):
        low, high = legal_groups(boards[i])
        for sample in range(piece.first_sample, piece.end_sample):
            # Every group gets the same shuffle. These common random numbers make the differences less noisy.
            sample_key = rng.derive(keys[i], sample)
            rng.shuffle(decks[i], deck_sizes[i], sample_key)
            for word_index, word in enumerate((low, high)):
                while word:
                    group = WORD_BITS * word_index + lowest_bit(word)
                    word &= word - 1
                    values[i, group] += _rollout(boards[i], decks[i], deck_sizes[i], group, sample_key) / budget


@inner_kernel
def _rollout(start_board: Array, deck: Array, deck_size: int, group: int, key: int) -> int:
    """Return the points from playing `group`, and then following the rollout policy to the end of the game."""
    board = scratch(NUM_VALUES)
    for value in range(NUM_VALUES):
        board[value] = start_board[value]
    points = 0
    drawn = 0
    while True:
        points += POINTS[group]
        for value in range(NUM_VALUES):
            board[value] -= GROUPS[group, value]
        for _ in range(min(SIZES[group], deck_size - drawn)):
            board[deck[drawn]] += 1
            drawn += 1
        low, high = legal_groups(board)
        if not low | high:
            has_emptied_deck = 0 < deck_size == drawn  # if the deck was empty at the start, the bonus is already paid
            return points + BONUS * has_emptied_deck
        key = rng.derive(key, 0)
        uniform = (key & ((1 << RANDOM_BITS) - 1)) / (1 << RANDOM_BITS)
        group = choose(low, high, ROLLOUT_TIERS, uniform)
