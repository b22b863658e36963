"""Decides which of two agents is better, or estimates how many games that would take."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tally_agents.core.estimates import Estimate
from tally_agents.core.game import Game
from tally_agents.core.scoring import Limits
from tally_agents.evaluation.confidence_sequence import sequential_estimate
from tally_agents.evaluation.matches import Outcome
from tally_agents.evaluation.statistics import MIN_DEALS, estimate, estimate_percent
from tally_env.core.types import Array

PERCENT_LIMITS = Limits(0, 100)
POWER_QUANTILE = 0.84  # of the normal distribution: `games_needed` finds a real gap four times in five
SIGNIFICANT_DIGITS = 2  # of `games_needed`


class Comparison(NamedTuple):
    """One agent compared with a rival.

    Attributes:
        agent: The agent. Unless the comparison is head to head, it is the one that did better.
        rival: Another agent that met the same deals, or the opponent in the agent's own games.
        value: Head to head, the agent's wins in percent. Otherwise its lead over the rival, paired by deal: in points,
            or in a multi-player game in percentage points of wins.
        level: What `value` would be between equal agents.
        is_head_to_head: Whether the two played against each other.
        is_sequential: Whether the interval is from a confidence sequence, and so allows for stopping early.
        games: How many games each match had.
        is_tied_in_every_deal: Whether no deal told the two apart, as when they are the same agent.
        games_needed: With no verdict, about how many games would give one if the gap so far were the true one.
    """

    agent: str
    rival: str
    value: Estimate
    level: float
    is_head_to_head: bool
    is_sequential: bool
    games: int
    is_tied_in_every_deal: bool
    games_needed: int | None

    @property
    def verdict(self) -> str | None:
        """The name of the agent that is shown to be better, or None if neither is."""
        if self.value.low > self.level:
            return self.agent
        return self.rival if self.value.high < self.level else None

    def to_dict(self, game: Game) -> dict[str, Any]:
        """Return the comparison for JSON, in which wins are a share from 0 to 1."""
        key = "win_rate" if self.is_head_to_head else "win_difference" if game.seats > 1 else "difference"
        value = self.in_units_of_results(game)
        return {
            "agent": self.agent,
            "rival": self.rival,
            key: value.mean,
            f"{key}_ci95": value.interval,
            "sequential": self.is_sequential,
            "games_needed": self.games_needed,
        }

    def in_units_of_results(self, game: Game) -> Estimate:
        """Return `value` in points, or in a multi-player game as a share of wins from 0 to 1."""
        return Estimate(*(number / 100 for number in self.value)) if game.seats > 1 else self.value


def gap_limits(game: Game) -> Limits | None:
    """Return the limits of the difference between two agents' `ranking_values`, if the game has any."""
    return PERCENT_LIMITS.of_difference if game.seats > 1 else game.scoring.difference_limits


def compare_best_two(
    contenders: Sequence[str], outcomes: Mapping[str, Outcome], game: Game, against: str | None, is_sequential: bool
) -> Comparison | None:
    """Compare the two best of some agents, or a single one with its opponent. With neither, return None.

    Args:
        contenders: The names of the agents to choose from.
        outcomes: The games of every agent in the evaluation.
        game: The game that was played.
        against: The names of the agents' fixed opponents, if they had any.
        is_sequential: Whether the number of games may depend on the results.
    """
    best, *others = sorted(contenders, key=lambda name: -outcomes[name].ranking_values.mean())
    if not others and against is None:
        return None
    rival = others[0] if others else str(against)
    is_lone_pair = game.seats == 2 and against is None and len(outcomes) == 2
    is_head_to_head = not others or is_lone_pair

    samples = outcomes[best].ranking_values
    if is_head_to_head:
        level = 100 / game.seats
        value = sequential_estimate(samples, PERCENT_LIMITS) if is_sequential else estimate_percent(samples)
    else:
        level = 0
        samples = samples - outcomes[rival].ranking_values
        value = _estimate_gap(samples, gap_limits(game), is_sequential)
    if len(samples) < MIN_DEALS:
        value = Estimate(value.mean)

    games = len(samples) * game.seats
    is_tied = bool((samples == level).all())
    comparison = Comparison(
        best, rival, value, level, is_head_to_head, is_sequential, games, is_tied, games_needed=None
    )
    if comparison.verdict or not value.interval or math.isclose(value.mean, level, abs_tol=1e-9):
        return comparison
    return comparison._replace(games_needed=_games_needed(samples, value, level, games))


def _estimate_gap(gaps: Array, limits: Limits | None, is_sequential: bool) -> Estimate:
    if not is_sequential:
        return estimate(gaps, limits)
    return sequential_estimate(gaps, limits) if limits else Estimate(float(gaps.mean()))


def _games_needed(samples: Array, value: Estimate, level: float, games: int) -> int:
    """Extrapolate to the number of games at which the interval would exclude `level`, as it shrinks with their root."""
    gap = abs(value.mean - level)
    side_towards_level = value.mean - value.low if value.mean > level else value.high - value.mean
    standard_error = samples.std() / math.sqrt(len(samples))
    needed = games * ((side_towards_level + POWER_QUANTILE * standard_error) / gap) ** 2
    unit = 10 ** max(len(str(int(needed))) - SIGNIFICANT_DIGITS, 0)
    return int(math.ceil(needed / unit) * unit)
