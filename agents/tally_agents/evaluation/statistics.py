"""Means with 95% intervals."""

import math
from typing import NamedTuple

from tally_env.jit import Array

_T_QUANTILES = (12.706, 4.303, 3.182, 2.776, 2.571)  # Student's t at 97.5%, for 1 to 5 degrees of freedom


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def interval(self) -> list[float] | None:
        """For JSON, which has no NaN: one sample gives no interval."""
        return None if math.isnan(self.low) else [self.low, self.high]


def t_quantile(freedom: int) -> float:
    if freedom <= len(_T_QUANTILES):
        return _T_QUANTILES[freedom - 1]
    return 1.959964 + 2.372272 / freedom + 2.822499 / freedom**2 + 2.555850 / freedom**3  # its series in 1/freedom


def estimate(samples: Array) -> Estimate:
    """The mean of independent samples."""
    mean, n = float(samples.mean()), len(samples)
    half = t_quantile(n - 1) * float(samples.std(ddof=1)) / math.sqrt(n) if n > 1 else math.nan
    return Estimate(mean, mean - half, mean + half)
