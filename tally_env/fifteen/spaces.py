"""Subset mode's action space."""

from typing import Any

import gymnasium as gym
import numpy as np

from tally_env.core.checks import InputError
from tally_env.core.sampling import sample_actions
from tally_env.core.types import Array


class SubsetSpace(gym.spaces.MultiBinary):
    """A MultiBinary that also samples from a table of legal subsets, which its per-bit masks cannot express."""

    def sample(self, mask: Any = None, probability: Any = None) -> Array:
        if mask is not None and np.ndim(mask) == 2:
            if np.shape(mask)[1:] != self.shape:
                raise InputError(f"a table of subsets must have {self.shape[0]} columns, not {np.shape(mask)[1]}")
            return sample_actions(np.asarray(mask)[None], self.np_random)[0]
        return super().sample(mask, probability)
