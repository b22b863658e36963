"""How a number and its confidence interval are written in the cell of a table."""

from collections.abc import Iterable

from tally_agents.core.estimates import Interval

# An interval is asymmetric if one side is more than this many times as long as the other.
ASYMMETRY_THRESHOLD = 1.5


def plus_minus(mean: float, interval: Interval, spec: str) -> str:
    """Write a mean ± the longer side of its interval, or with both ends if the interval is asymmetric.

    Args:
        mean: The number to write.
        interval: Its interval. With None, the number is written alone.
        spec: A format specification, such as `,.1f`.
    """
    if not interval:
        return f"{mean:{spec}}"
    low, high = interval
    shorter, longer = sorted([mean - low, high - mean])
    if longer > ASYMMETRY_THRESHOLD * shorter:
        return f"{mean:{spec}} ({low:{spec}} to {high:{spec}})"
    return f"{mean:{spec}} ± {longer:{spec.lstrip('+')}}"


def interval_ends(interval: list[float]) -> str:
    """Write an interval by its ends, as in `1.5 to 2.5`."""
    low, high = interval
    return f"{low:z,.1f} to {high:z,.1f}"


def with_ends(mean: float, interval: Interval, spec: str = ",.1f") -> str:
    """Write a mean, followed by the ends of its interval in brackets if it has one."""
    return f"{mean:{spec}} ({interval_ends(interval)})" if interval else f"{mean:{spec}}"


def percent_with_ends(rate: float, interval: Interval) -> str:
    """Write a rate as a percentage with the ends of its interval, which is asymmetric near 0 and 1."""
    return with_ends(rate, [100 * end for end in interval] if interval else None, ".1%")


def interval_note(intervals: Iterable[Interval], samples: str = "games") -> str:
    """Return the note that explains a table's intervals. `samples` names what they were computed from."""
    note = "± shows a 95% confidence interval. Brackets show the two ends of one, for rates and where it is uneven."
    if None in list(intervals):
        note += f" A number has no interval if the {samples} are too few, or too alike, to give one."
    return note
