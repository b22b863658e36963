"""Deals that follow Gymnasium's `np_random`, as CartPole's states do."""

from typing import Any

import numpy as np
from gymnasium.utils import seeding


class FollowsNpRandom:
    """After a reset with no seed, `np_random_seed` deals the same game again. Assigning `np_random` reseeds too."""

    np_random: Any
    _np_random: np.random.Generator | None
    _np_random_seed: Any
    _seeded_from: np.random.Generator | None = None

    def _seed_for_reset(self, seed: Any) -> Any:
        """The seed to deal with. None goes on to the next game."""
        if seed is not None or self.np_random is self._seeded_from:
            return seed
        return int(self.np_random.integers(2**63)) if self._np_random_seed == -1 else self._np_random_seed

    def _note_seed(self, seed: Any) -> None:
        """Call this with the caller's seed, once the deal has been accepted."""
        if isinstance(seed, int | np.integer):
            self._np_random, self._np_random_seed = seeding.np_random(int(seed))
        elif seed is not None:
            self._np_random = self.np_random
            self._np_random_seed = tuple(seed)
        self._seeded_from = self.np_random
