"""Means with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np

from tally_env.core.types import Array

RESAMPLES = 10_000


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


def estimate(samples: Array) -> Estimate:
    """The mean of independent samples, with Student's interval."""
    from scipy.special import stdtrit  # the quantile of Student's t; scipy.stats takes a second longer to import

    mean, n = float(samples.mean()), len(samples)
    half = float(stdtrit(n - 1, 0.975) * samples.std(ddof=1)) / math.sqrt(n) if n > 1 else math.nan
    return Estimate(mean, mean - half, mean + half)


def interquartile_mean(scores: Array, axis: int = -1) -> Array:
    """The mean of the middle half. A score on a quartile counts in part, where SciPy's `trim_mean` counts it whole."""
    n = scores.shape[axis]
    weights = np.diff(np.clip(np.arange(n + 1), n / 4, 3 * n / 4))
    return np.average(np.sort(scores, axis), axis, weights)


def bootstrap_interval(scores: Array) -> list[float] | None:
    """95% of the interquartile means of the scores drawn again with replacement. One score gives none."""
    from scipy.stats import bootstrap

    if len(scores) < 2:
        return None
    result = bootstrap((scores,), interquartile_mean, n_resamples=RESAMPLES, method="percentile", rng=0)
    return [float(end) for end in result.confidence_interval]
