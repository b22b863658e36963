"""An adapter that lets a policy which picks slots, in subset or tap mode, play groups from default observations."""

from collections.abc import Callable

import numpy as np

from tally_agents.agent_base import batched
from tally_agents.games.fifteen import DEFAULT_SIZES
from tally_agents.randomness import derive_each
from tally_env.core.types import Array
from tally_env.fifteen import rules
from tally_env.fifteen.batch import FifteenBatch
from tally_env.fifteen.groups import group_numbers
from tally_env.fifteen.observation import positions

# Takes observations, MaskablePPO's masks and optionally `random_keys`, and returns actions.
Predict = Callable[..., Array]
CARD_VALUES = np.arange(1, 11)


class SlotAgent:
    """Sets each position up in the policy's own action mode, lets the policy pick cards there, and plays their group.

    Slots never affect the future, so this is the same game. A pick that is not worth 15 becomes an illegal group.

    Args:
        predict: The policy.
        action_mode: The mode that the policy was trained in, "subset" or "tap".
        board_size: The game's number of slots.
        suits: The game's number of suits.
        samples: Whether the policy samples its actions. A deterministic policy that taps its way back to an earlier
            pick would repeat itself for ever, so it is stopped there.
    """

    sizes = DEFAULT_SIZES

    def __init__(self, predict: Predict, action_mode: str, board_size: int, suits: int, samples: bool = True) -> None:
        self.predict = predict
        self.samples = samples
        self.batch_options = (action_mode, board_size, suits)

    @batched
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        """Return the group of the cards that the policy picks, for each observation."""
        boards, decks = positions(observations)
        batch = FifteenBatch(len(boards), *self.batch_options)
        batch.set_positions(boards, decks)
        slot_values = batch.games["values"][:, : batch.slots].copy()  # 0 in an empty slot
        pick = self._pick_by_taps if batch.mode == rules.TAP else self._pick_subsets
        picks = pick(batch, random_keys)

        picked_counts = ((slot_values * picks)[:, :, None] == CARD_VALUES).sum(axis=1)
        groups = group_numbers(picked_counts)  # -1 where the cards are not worth 15
        picks_no_empty_slot = (picks <= slot_values).all(axis=1)
        illegal_groups = np.argmin(masks, axis=1)
        return np.where((groups >= 0) & picks_no_empty_slot, groups, illegal_groups)

    def _pick_subsets(self, batch: FifteenBatch, random_keys: Array | None) -> Array:
        """Return the policy's subset in each game, as a 0 or 1 for each slot."""
        observations, info = batch.observe_all()
        return self.predict(observations, batch.action_masks(info), random_keys=random_keys).astype(np.int64)

    def _pick_by_taps(self, batch: FifteenBatch, random_keys: Array | None) -> Array:
        """Tap until each game clears a set or is truncated. Return the sets, as a 0 or 1 for each slot."""
        observations, info = batch.observe_all()
        cleared_bits, taps = np.zeros((2, batch.num_envs), np.int64)
        is_tapping = info["action_mask"].any(axis=1)
        earlier_picks = [batch.games["picked"].copy()]
        tap_number = 0
        while len(rows := np.flatnonzero(is_tapping)):
            tap_keys = None if random_keys is None else derive_each(tap_number, random_keys[rows])
            taps[rows] = self.predict(observations[rows], batch.action_masks(info)[rows], random_keys=tap_keys)
            tap_number += 1
            picked_bits = batch.games["picked"] | (1 << taps)
            observations, rewards, _, truncated, info = batch.step(taps)
            has_cleared = is_tapping & (rewards > 0)  # the batch also steps the finished games, which are ignored
            cleared_bits[has_cleared] = picked_bits[has_cleared]
            is_tapping &= ~(has_cleared | truncated)
            if not self.samples:
                is_tapping &= (batch.games["picked"] != earlier_picks).all(axis=0)
                earlier_picks.append(batch.games["picked"].copy())
        return (cleared_bits[:, None] >> np.arange(batch.slots)) & 1
