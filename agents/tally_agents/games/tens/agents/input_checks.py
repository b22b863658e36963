"""The check that stands between a caller's arrays and the kernels of the agents that know the rules of Tens.

Those kernels take an action as a subset of the hand's slots, and count unseen cards by subtraction. So they need an
observation whose cards add up, and a mask with no action that the hand cannot play. The kernels check no index.
"""

import numpy as np

from tally_agents.agent_base import NO_MOVE_IN_THE_MASK, as_bytes
from tally_agents.errors import TallyError
from tally_agents.games.tens.action_features import NUM_CARDS
from tally_env.backend.instructions import scratch
from tally_env.backend.jit import inner_kernel, kernel
from tally_env.core.seats import FORCED_PASS
from tally_env.core.types import Array, Records
from tally_env.tens import observation as layout
from tally_env.tens import rules
from tally_env.tens.observation import read_count, read_hand
from tally_env.tens.opponents import unseen_in_observation
from tally_env.tens.rules import TensState
from tally_env.tens.scoring import HAND

# The verdicts of `_check_batch`.
VALID, MASK_ALLOWS_ILLEGAL_ACTION, IMPOSSIBLE_OBSERVATION = range(3)


def playable(observations: Array, masks: Array) -> tuple[Array, Array]:
    """Return checked default observations, and int8 masks without the actions that the observations rule out.

    A mask may leave out legal actions, and the agent then chooses among the rest.

    Raises:
        TallyError: If an observation contradicts itself, or a mask has actions and none of them is legal.
    """
    observations = layout.checked(observations)
    masks = as_bytes(masks)
    work = np.zeros(1, TensState.dtype())
    verdict = _check_batch(observations, masks, work, np.empty((1, rules.NUM_ACTIONS), np.int8))
    if verdict == IMPOSSIBLE_OBSERVATION:
        raise TallyError(
            "these are not observations of Tens: the cards in a hand, the seats or the turn are inconsistent"
        )
    if verdict == VALID:
        return observations, masks

    legal_masks = np.empty(masks.shape, np.int8)
    _check_batch(observations, masks, work, legal_masks)
    narrowed = legal_masks & (masks != 0)
    if masks[~narrowed.any(axis=1)].any():
        raise TallyError(NO_MOVE_IN_THE_MASK)
    return observations, narrowed


@kernel
def _check_batch(observations: Array, masks: Array, work: Records[TensState], legal_masks: Array) -> int:
    """Check each observation, compare each mask with the one that its observation implies, and return a verdict.

    Args:
        observations: Default observations.
        masks: The caller's int8 masks.
        work: One record, as working memory.
        legal_masks: Receives the implied masks. It has a row for each observation, or else one row that is reused.
    """
    game = work[0]
    verdict = VALID
    for i in range(len(observations)):
        observation = observations[i]
        mask = masks[i]
        size = read_hand(observation, game.hands[0])
        if not _is_consistent(observation, game.hands[0], size) and mask.any():  # an empty mask may mark mere padding
            return IMPOSSIBLE_OBSERVATION

        game.sizes[0] = size
        game.mover = read_count(observation, layout.MOVER)
        game.phase = read_count(observation, layout.PHASE)
        legal = legal_masks[min(i, len(legal_masks) - 1)]
        layout.write_mask(game, 0, legal)
        legal[FORCED_PASS] |= game.phase == rules.OVER

        allows_illegal_action = False
        for action in range(rules.NUM_ACTIONS):
            allows_illegal_action |= (mask[action] != 0) & (legal[action] == 0)
        if allows_illegal_action:
            verdict = MASK_ALLOWS_ILLEGAL_ACTION
    return verdict


@inner_kernel
def _is_consistent(observation: Array, hand: Array, size: int) -> bool:
    """Return whether the parts of an observation agree with each other, as far as the agents rely on that."""
    players = read_count(observation, layout.PLAYERS)
    consistent = players >= 2
    consistent &= size == read_count(observation, layout.SIZES)
    consistent &= read_count(observation, layout.MOVER) < players
    consistent &= read_count(observation, layout.OPENER) < players
    consistent &= observation[layout.TURN] <= observation[layout.TURNS]
    consistent &= observation[layout.ROUND] <= observation[layout.ROUNDS]
    for slot in range(1, HAND):
        if slot < size:
            consistent &= hand[slot - 1] <= hand[slot]  # the cards are sorted
        else:
            consistent &= observation[layout.RANKS + slot] == 0  # the hand has no gaps
    unseen = scratch(NUM_CARDS)
    unseen_in_observation(observation, hand, size, unseen)
    for card in range(NUM_CARDS):
        consistent &= unseen[card] >= 0  # no card is seen more often than the game has it
    return consistent
