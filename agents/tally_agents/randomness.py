"""The random numbers of an agent, which need not depend on the other rows of the batch that it is asked about."""

import math

import numpy as np

from tally_env.backend.jit import allocating_kernel
from tally_env.core.rng import derive, seed_key
from tally_env.core.sampling import FLOAT_STEPS
from tally_env.core.types import Array


class Randomness:
    """An agent's source of random numbers.

    The evaluator gives `act` a random key for each decision. The agent's numbers for that decision then depend only on
    that key and the agent's seed, so a game is played alike in any batch. Other callers give no keys, and the numbers
    come from an ordinary generator.
    """

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.key = seed_key(seed)

    def keys(self, rows: int, random_keys: Array | None) -> Array:
        """Return a random int64 for each row, from which `derive` can make any more that the row needs."""
        if random_keys is None:
            return derive_each(int(self.rng.integers(2**63)), np.arange(rows))
        return derive_each(self.key, random_keys)

    def uniforms(self, rows: int, random_keys: Array | None) -> Array:
        """Return a number in [0, 1) for each row."""
        if random_keys is None:
            return self.rng.random(rows)
        return (self.keys(rows, random_keys) & (FLOAT_STEPS - 1)) / FLOAT_STEPS

    def sample(self, logits: Array, random_keys: Array | None) -> Array:
        """Sample an index along the last axis of some logits, by the Gumbel-max trick. The first axis is the rows."""
        by_row = np.array(logits, np.float64, order="C").reshape(len(logits), -1)
        _add_gumbel_noise(by_row, self.keys(len(logits), random_keys))
        return by_row.reshape(logits.shape).argmax(axis=-1)


@allocating_kernel
def derive_each(key: int, counters: Array) -> Array:
    """Return `derive(key, counter)` for each counter."""
    keys = np.empty(len(counters), np.int64)
    for i in range(len(keys)):
        keys[i] = derive(key, counters[i])
    return keys


@allocating_kernel
def _add_gumbel_noise(logits: Array, keys: Array) -> None:
    for row in range(len(logits)):
        for column in range(logits.shape[1]):
            if logits[row, column] > -np.inf:
                uniform = max(derive(keys[row], column) & (FLOAT_STEPS - 1), 1) / FLOAT_STEPS
                logits[row, column] -= math.log(-math.log(uniform))
