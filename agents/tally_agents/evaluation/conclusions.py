"""Says in one sentence who is best, by how much, and whether the difference is beyond the noise."""

from collections.abc import Sequence

from tally_agents.core.estimates import Estimate
from tally_agents.evaluation.gaps_to_best import RankedEntry
from tally_agents.evaluation.statistics import MIN_SEEDS
from tally_agents.evaluation.verdicts import Comparison
from tally_agents.reporting.number_formats import interval_ends

SMALL_GAP = 0.1


def gap_unit(is_by_wins: bool) -> str:
    """Name the unit of the gaps in a ranking."""
    return "percentage points of wins" if is_by_wins else "points a game"


def agents_conclusion(comparison: Comparison, seats: int, against: str | None) -> str:
    """Say which of two agents is better and by how much, or that this is undecided and what would settle it.

    Args:
        comparison: The two agents.
        seats: The number of players in a game.
        against: The names of the opponents, if the agents had fixed ones.
    """
    agent, rival = comparison.agent, comparison.rival
    where = f" against {against}" if against and not comparison.is_head_to_head else ""
    evidence = _evidence(comparison, seats)
    if winner := comparison.verdict:
        loser = rival if winner == agent else agent
        return f"{winner} is better than {loser}{where}: {evidence}."

    undecided = f"It is undecided whether {agent} or {rival} is better{where}"
    if not comparison.value.interval:
        return f"{undecided}: {_too_few(comparison.games // seats, 'deal')} to tell."
    if comparison.is_tied_in_every_deal:
        return f"{undecided}: they are level in every one of {comparison.games // seats:,} deals."
    if comparison.games_needed is None:
        return f"{undecided}: {evidence}, and about {4 * comparison.games:,} games would halve that interval."
    return f"{undecided}: {evidence}, and about {comparison.games_needed:,} games would settle a gap of that size."


def lone_agent_conclusion(name: str, score: Estimate) -> str:
    """Give the score of an agent that has no rival."""
    return f"{name} is the only agent here, and scores {score.mean:,.1f} points a game{_interval(score)}."


def running_estimate(comparison: Comparison, seats: int) -> str:
    """Write a comparison briefly, to stand beside a progress bar."""
    value = comparison.value
    sign = "" if comparison.is_head_to_head else "+"
    unit = "% wins" if seats > 1 else " points"
    ends = f" ({interval_ends(value.interval)})" if value.interval else ""
    pair = f"{comparison.agent} vs {comparison.rival}"
    return f"{pair}: {value.mean:{sign}z,.1f}{unit}{ends} in {comparison.games:,} games"


def _evidence(comparison: Comparison, seats: int) -> str:
    """Write the clause that gives a comparison's figure and its interval."""
    value = comparison.value
    # One more decimal is shown where rounding would hide on which side of the level a figure lies.
    is_close = any(0 < abs(figure - comparison.level) < SMALL_GAP for figure in value)
    number = "z,.2f" if is_close else "z,.1f"
    kind = "anytime-valid 95% interval" if comparison.is_sequential else "95% interval"
    interval = f"({kind} {value.low:{number}} to {value.high:{number}})"
    if comparison.is_head_to_head:
        equal_share = f", where an equal share is {comparison.level:.3g}%" if seats > 2 else ""
        return f"{comparison.agent} wins {value.mean:{number}}% of their games {interval}{equal_share}"
    if value.mean == 0:
        return f"they are level {interval}"
    return f"{comparison.agent} leads by {value.mean:{number}} {gap_unit(is_by_wins=seats > 1)} {interval}"


def settings_conclusion(entries: Sequence[RankedEntry], is_by_wins: bool, fewest_seeds: int) -> str:
    """Compare the best setting with the second best.

    Args:
        entries: The settings, best first.
        is_by_wins: Whether they are ranked by wins.
        fewest_seeds: The number of runs of the setting that has fewest.
    """
    best = entries[0]
    if len(entries) == 1 or not entries[1].gap:
        return f"There is only one setting here, and its result is {best.value.mean:,.1f}{_interval(best.value)}."
    if fewest_seeds < MIN_SEEDS:
        return f"{_too_few(fewest_seeds, 'seed')} to tell these settings apart: that takes {MIN_SEEDS} for each."
    return _ahead_of(f"“{best.name}”", f"“{entries[1].name}”", entries[1].gap, gap_unit(is_by_wins))


def _ahead_of(best: str, rival: str, gap: Estimate, unit: str) -> str:
    if gap.mean == 0:
        return f"{best} and {rival} are level: neither leads."
    claim = "is best" if gap.low > 0 else "comes first"
    return f"{best} {claim}, {gap.mean:,.1f} {unit} ahead of {rival}{_interval(gap)}, {_significance(gap)}."


def _significance(gap: Estimate) -> str:
    return "which is beyond the noise" if gap.low > 0 else "but that is within the noise"


def _too_few(count: int, noun: str) -> str:
    return f"1 {noun} is too few" if count == 1 else f"{count:,} {noun}s are too few"


def _interval(estimate: Estimate) -> str:
    return f" (95% interval {interval_ends(estimate.interval)})" if estimate.interval else ""
