"""An estimate with its confidence interval. `evaluation.statistics` computes these, and `reporting` shows them."""

import math
from typing import NamedTuple

# The low and high ends of a 95% confidence interval, or None if the samples are too few to give one.
Interval = list[float] | None


class Estimate(NamedTuple):
    """A mean and the ends of its 95% confidence interval. The ends are NaN if the samples are too few to give one."""

    mean: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, mean: float, interval: Interval) -> "Estimate":
        """Make an estimate from a mean and an interval in the form that results store."""
        return cls(mean, *interval) if interval else cls(mean)

    @property
    def interval(self) -> Interval:
        """The ends of the interval in a form that suits JSON, which has no NaN."""
        return None if math.isnan(self.low) else [self.low, self.high]

    @property
    def half_width(self) -> float:
        """The longer side of the interval, which is infinite if there is no interval."""
        return max(self.mean - self.low, self.high - self.mean) if self.interval else math.inf

    def in_percent(self) -> "Estimate":
        """Convert the estimate of a share, from 0 to 1, to a percentage."""
        return Estimate(100 * self.mean, 100 * self.low, 100 * self.high)
