"""The heuristic agents of Tally Fifteen: `greedy`, `tens-first` and `careful`. Each breaks ties at random.

An action is a *group*: some card values that sum to 15. A board is its count of each value from 1 to 10. The kernels
hold a set of groups as the bits of two words, `low` and `high`, as `tally_env.fifteen.groups` does.

A heuristic that always prefers the same groups needs no kernel. Subclass `Greedy`, as `TensFirst` does, and give it
`preferred_tiers`.
"""

import numpy as np

from tally_agents.agent_base import NO_MOVE_IN_THE_MASK, as_bytes, batched
from tally_agents.errors import TallyError
from tally_agents.games.fifteen import DEFAULT_SIZES
from tally_agents.randomness import Randomness
from tally_env.backend.instructions import lowest_bit, nth_bit, pack_bits, popcount
from tally_env.backend.jit import ZERO, inline_kernel, inner_kernel, kernel
from tally_env.core.types import Array
from tally_env.fifteen import GROUPS
from tally_env.fifteen.groups import NUM_GROUPS, SIZES, as_words, legal_groups
from tally_env.fifteen.observation import positions

ACE, TWO, THREE, FOUR, FIVE = range(5)  # indices into a board or a group
TEN = 9
WORD_BITS = 64
USES_TEN = GROUPS[:, TEN]


def tiers(preferences: Array) -> Array:
    """Sort the groups into sets of equal preference, with the most preferred set first.

    Args:
        preferences: A number for each group. A higher number is preferred.

    Returns:
        The two words of each set, shape (tiers, 2).
    """
    highest_first = np.unique(preferences)[::-1]
    words = as_words(preferences == highest_first[:, None])
    words.flags.writeable = False  # as a kernel's constant arrays are, so that one version of `choose` serves them all
    return words


ABOVE_ANY_SIZE = 20  # a preference that outweighs the sizes of any two groups
BIGGEST = tiers(SIZES)
TENS_FIRST = tiers(ABOVE_ANY_SIZE * USES_TEN - SIZES)  # the smallest group with a ten, or else the smallest
TEN_ELSE_BIGGEST = tiers(np.where(USES_TEN, ABOVE_ANY_SIZE - SIZES, SIZES))  # the same, or else the biggest


class Greedy:
    """Plays the group with the most cards."""

    sizes = DEFAULT_SIZES
    preferred_tiers = BIGGEST

    def __init__(self, seed: int = 0) -> None:
        self.randomness = Randomness(seed)

    @batched
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        """Return a group for each observation."""
        boards, _ = positions(observations)
        actions = np.empty(len(boards), np.int64)
        uniforms = self.randomness.uniforms(len(boards), random_keys)
        if not self._write_actions(boards, as_bytes(masks), uniforms, actions):
            raise TallyError(NO_MOVE_IN_THE_MASK)
        return actions

    def _write_actions(self, boards: Array, masks: Array, uniforms: Array, actions: Array) -> bool:
        """Write a group for each board. Return false if some mask has groups, but none that its board allows."""
        return _write_preferred_groups(boards, masks, self.preferred_tiers, uniforms, actions)


class TensFirst(Greedy):
    """Plays the smallest group that has a ten. If no group has one, it plays the smallest group."""

    preferred_tiers = TENS_FIRST


class Careful(Greedy):
    """Plays the biggest group that leaves each ten on the board its own cards worth 5, so that it can be cleared.

    If no group does that, it plays the smallest group that has a ten, or else the biggest group.
    """

    def _write_actions(self, boards: Array, masks: Array, uniforms: Array, actions: Array) -> bool:
        return _write_careful_groups(boards, masks, uniforms, actions)


@inner_kernel
def choose(low: int, high: int, preferred_tiers: Array, uniform: float) -> int:
    """Choose one of a set's most preferred groups, by a random number in [0, 1). An empty set gives 0."""
    for tier in range(len(preferred_tiers)):
        tier_low = low & preferred_tiers[tier, 0]
        tier_high = high & preferred_tiers[tier, 1]
        if tier_low | tier_high:
            in_low = popcount(tier_low)
            choice = int(uniform * (in_low + popcount(tier_high)))
            return nth_bit(tier_low, choice) if choice < in_low else WORD_BITS + nth_bit(tier_high, choice - in_low)
    return 0


@inline_kernel
def playable_groups(board: Array, mask: Array) -> tuple[int, int, bool]:
    """Return the set of groups that both the board and the mask allow, and whether the mask has only illegal groups."""
    mask_low = pack_bits(mask, 0)
    # `pack_bits` reads a whole word of entries, so this reads the mask's last 64 and drops those that `mask_low` has.
    mask_high = pack_bits(mask, NUM_GROUPS - WORD_BITS) >> (2 * WORD_BITS - NUM_GROUPS)
    low, high = legal_groups(board)
    low &= mask_low
    high &= mask_high
    return low, high, (low | high) == 0 and (mask_low | mask_high) != 0


@kernel
def _write_preferred_groups(
    boards: Array, masks: Array, preferred_tiers: Array, uniforms: Array, actions: Array
) -> bool:
    """Write the most preferred group of each board. Return false if some mask has only illegal groups."""
    for i in range(len(boards)):
        low, high, has_only_illegal = playable_groups(boards[i], masks[i])
        if has_only_illegal:
            return False
        actions[i] = choose(low, high, preferred_tiers, uniforms[i])
    return True


@inner_kernel
def count_fives(aces: int, twos: int, threes: int, fours: int) -> int:
    """Return how many separate sets worth 5 these cards can make. Using the larger cards first is never worse."""
    four_and_ace = min(fours, aces)
    aces -= four_and_ace
    three_and_two = min(threes, twos)
    threes -= three_and_two
    twos -= three_and_two
    three_and_aces = min(threes, aces // 2)
    aces -= 2 * three_and_aces
    twos_and_aces = min(aces, (aces + 2 * twos) // 5)  # 5 is odd, so each of these sets needs an ace
    return four_and_ace + three_and_two + three_and_aces + twos_and_aces


@kernel
def _write_careful_groups(boards: Array, masks: Array, uniforms: Array, actions: Array) -> bool:
    """Write `careful`'s group for each board. Return false if some mask has only illegal groups."""
    for i in range(len(boards)):
        board = boards[i]
        low, high, has_only_illegal = playable_groups(board, masks[i])
        if has_only_illegal:
            return False

        # A group is safe if it leaves at least as many sets worth 5 as tens.
        safe_low = safe_high = ZERO
        for word_index in range(2):
            word = high if word_index else low
            while word:
                bit = lowest_bit(word)
                word &= word - 1
                taken = GROUPS[WORD_BITS * word_index + bit]
                sets_of_small_cards = count_fives(
                    board[ACE] - taken[ACE],
                    board[TWO] - taken[TWO],
                    board[THREE] - taken[THREE],
                    board[FOUR] - taken[FOUR],
                )
                if sets_of_small_cards + board[FIVE] - taken[FIVE] >= board[TEN] - taken[TEN]:
                    safe_low |= (word_index == 0) << bit
                    safe_high |= (word_index == 1) << bit
        if safe_low | safe_high:
            actions[i] = choose(safe_low, safe_high, BIGGEST, uniforms[i])
        else:
            actions[i] = choose(low, high, TEN_ELSE_BIGGEST, uniforms[i])
    return True
