"""A 95% confidence sequence for the mean of bounded samples: an interval that may be looked at after every sample.

The probability that any interval of the whole sequence misses the mean is at most 5%. The method is the betting
confidence sequence of Waudby-Smith and Ramdas (2024, "Estimating means of bounded random variables by betting"), with
their diversified Kelly strategy, which splits its capital among a grid of constant bets.

To test whether the mean is above some level, a gambler bets on each sample being above it. If the mean is at that
level the game is fair, and by Ville's inequality the capital ever grows 40-fold with a probability of 1/40 at most. The
interval holds the levels at which neither this gambler nor one who bets on the opposite has grown so rich.
"""

import math

import numpy as np

from tally_agents.core.estimates import Estimate
from tally_agents.core.scoring import Limits
from tally_agents.evaluation.statistics import TAIL
from tally_env.core.types import Array

# Each constant bet stakes one of these shares of the most that it could stake without risking ruin. Large stakes find a
# large gap quickly, and small ones find a small gap in the end.
STAKES = np.geomspace(0.9, 0.004, 12)
BISECTIONS = 24


def sequential_estimate(samples: Array, limits: Limits) -> Estimate:
    """Estimate the mean of independent samples, with an interval that is valid whenever the sampling was stopped."""
    values, counts = np.unique(samples, return_counts=True)  # constant bets do not depend on the order of the samples
    low = limits.low + _lower_bound(values - limits.low, counts)
    high = limits.high - _lower_bound(limits.high - values, counts)
    return Estimate(float(samples.mean()), low, high)


def _lower_bound(values: Array, counts: Array) -> float:
    """Return the lower end of the interval for samples that cannot be negative. Each value came up `counts` times."""
    rejected = 0.0
    accepted = float(np.average(values, weights=counts))
    if accepted == 0:
        return 0.0
    for _ in range(BISECTIONS):  # the capital falls as the level rises
        level = (rejected + accepted) / 2
        if _log_capital(values, counts, level) >= -math.log(TAIL):
            rejected = level
        else:
            accepted = level
    return rejected


def _log_capital(values: Array, counts: Array, level: float) -> float:
    """Return the logarithm of the capital of a gambler who began with 1, and bet on each sample being above `level`."""
    returns = values / level - 1  # on a stake of 1, all of which a sample of 0 loses
    log_capital_by_stake = (np.log1p(np.outer(STAKES, returns)) * counts).sum(axis=1)
    largest = log_capital_by_stake.max()
    with np.errstate(under="ignore"):
        return float(largest + np.log(np.exp(log_capital_by_stake - largest).mean()))
