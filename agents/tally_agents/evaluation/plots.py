"""What a chart shows, apart from how it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tally_agents.evaluation.statistics import Estimate


@dataclass(frozen=True)
class Intervals:
    """A mean and its interval for each name."""

    label: str
    rows: Mapping[str, Estimate]
    levels: Mapping[str, float] = field(default_factory=dict)  # dashed lines to compare with
    samples: Mapping[str, Sequence[float]] = field(default_factory=dict)  # by name, such as each seed's result


@dataclass(frozen=True)
class Line:
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None  # its lower and upper edges


@dataclass(frozen=True)
class Lines:
    x_label: str
    y_label: str
    lines: Mapping[str, Line]
    levels: Mapping[str, float] = field(default_factory=dict)


Plot = Intervals | Lines
