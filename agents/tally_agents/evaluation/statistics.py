"""Means with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np

from tally_env.core.types import Array

RESAMPLES = 10_000
MANY = 1000  # samples
ONE_WIN = 0.5  # the `swing` of a difference in wins: one game of a deal's two goes the other way
FEW_DEALS, FEW_SEEDS = 30, 5  # with fewer, no method gives an interval that can be trusted


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def interval(self) -> list[float] | None:
        """For JSON, which has no NaN: one sample gives no interval."""
        return None if math.isnan(self.low) else [self.low, self.high]

    def with_interval(self) -> tuple[float, list[float] | None]:
        return self.mean, self.interval


def estimate(samples: Array, swing: float = 0) -> Estimate:
    """The mean of independent samples, with Student's interval.

    A small sample often misses a rare and costly event altogether, and then looks far steadier than it is. So below
    MANY samples the variance includes one more game that is `swing` away from the mean.
    """
    from scipy.special import stdtrit  # the quantile of Student's t; scipy.stats takes a second longer to import

    mean, n = float(samples.mean()), len(samples)
    if n < 2:
        return Estimate(mean, math.nan, math.nan)
    variance = samples.var(ddof=1) + (swing**2 / n if n < MANY else 0)
    half = float(stdtrit(n - 1, 0.975)) * math.sqrt(variance / n)
    return Estimate(mean, mean - half, mean + half)


def estimate_rate(shares: Array) -> Estimate:
    """The mean of samples from 0 to 1, with an interval that stays in that range.

    It is Clopper and Pearson's, for the number of coin tosses that would be as precise (Korn and Graubard, 1998).
    That number is worked out with a 0 and a 1 added, so that samples which all agree still leave some doubt.
    """
    from scipy.special import betaincinv  # the quantile of the beta distribution

    mean, n = float(shares.mean()), len(shares)
    if n < 2:
        return Estimate(mean, math.nan, math.nan)
    padded = np.append(shares, [0, 1])
    tosses = n * padded.mean() * (1 - padded.mean()) / padded.var()
    wins, losses = mean * tosses, (1 - mean) * tosses
    low = float(betaincinv(wins, losses + 1, 0.025)) if wins else 0.0
    high = float(betaincinv(wins + 1, losses, 0.975)) if losses else 1.0
    return Estimate(mean, low, high)


def estimate_percent(percentages: Array) -> Estimate:
    """`estimate_rate`, from 0 to 100."""
    return Estimate(*(100 * share for share in estimate_rate(percentages / 100)))


def interquartile_mean(scores: Array, axis: int = -1) -> Array:
    """The mean of the middle half. A score on a quartile counts in part, where SciPy's `trim_mean` counts it whole."""
    n = scores.shape[axis]
    weights = np.diff(np.clip(np.arange(n + 1), n / 4, 3 * n / 4))
    return np.average(np.sort(scores, axis), axis, weights)


def bootstrap_interval(scores: Array) -> list[float] | None:
    """A 95% interval for the interquartile mean, from the scores drawn again with replacement. One score gives none.

    Plain percentiles are too narrow for a few seeds, so they are widened as in Hesterberg (2015).
    """
    from scipy import stats

    if (n := len(scores)) < 2:
        return None
    level = min(1 - 2 * float(stats.norm.cdf(math.sqrt(n / (n - 1)) * stats.t.ppf(0.025, n - 1))), 0.9999)
    result = stats.bootstrap(
        (scores,), interquartile_mean, n_resamples=RESAMPLES, confidence_level=level, method="percentile", rng=0
    )
    return [float(end) for end in result.confidence_interval]
