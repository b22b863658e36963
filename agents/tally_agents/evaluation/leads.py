"""Who is best, by how much, and whether that is beyond the noise."""

import math
from typing import NamedTuple

import numpy as np

from tally_agents.evaluation import scoring
from tally_agents.evaluation.ranking import Ranked, Ranking
from tally_agents.evaluation.results import Evaluation
from tally_agents.evaluation.scoring import Outcome
from tally_agents.evaluation.statistics import FEW_DEALS, FEW_SEEDS, Estimate, estimate
from tally_env.core.types import Array


class Standing(NamedTuple):
    name: str
    merit: Estimate  # the figure that ranks it
    behind: Estimate | None  # the best one's merit less its own; None for the best


def _merits_by_deal(result: Evaluation) -> dict[str, Array]:
    """Each agent's score in a solitaire, its margin against fixed opponents, or its rating in a round robin."""
    outcomes = {pair: Outcome(by_game, 0, 0, {}) for pair, by_game in result.matches.items()}
    names = [agent.name for agent in result.agents]
    if result.is_round_robin:
        return {name: scoring.rating(name, outcomes, names) for name in names}
    return {name: outcome.merit for (name, _), outcome in outcomes.items()}


def agent_standings(result: Evaluation) -> list[Standing]:
    """Best first. A lead is taken deal by deal, so the luck of the cards cancels."""
    merits, swing = _merits_by_deal(result), result.rules.scoring.swing
    best, *rest = sorted(merits, key=lambda name: -merits[name].mean())
    behind = {name: estimate(merits[best] - merits[name], swing) for name in rest}
    return [Standing(name, estimate(merits[name], swing), behind.get(name)) for name in (best, *rest)]


def setting_standings(ranking: Ranking) -> list[Standing]:
    """Best first. Runs are independent, so the two sides of a lead's interval add in quadrature."""
    best = _iqm(ranking.groups[0])
    standings = [Standing(ranking.groups[0].name, best, None)]
    for group in ranking.groups[1:]:
        own = _iqm(group)
        lead = best.mean - own.mean
        below = math.hypot(best.mean - best.low, own.high - own.mean)
        above = math.hypot(best.high - best.mean, own.mean - own.low)
        standings.append(Standing(group.name, own, Estimate(lead, lead - below, lead + above)))
    return standings


def _iqm(group: Ranked) -> Estimate:
    low, high = group.ci95 or (math.nan, math.nan)
    return Estimate(group.iqm, low, high)


def agents_verdict(result: Evaluation, standings: list[Standing]) -> str:
    deals = result.games // result.rules.seats
    doubt = f"{deals} {'deal is' if deals == 1 else 'deals are'} too few" if deals < FEW_DEALS else None
    best, unit = standings[0], "points a game"
    if len(standings) > 1 and (lead := standings[1].behind):
        where = f" against {result.against}" if result.against else ""
        on_points = _verdict(best.name, standings[1].name, lead, unit, doubt, where)
        on_wins = None if doubt else _other_winner(result, best.name)
        return f"{on_wins}; on points, {on_points}" if on_wins else on_points
    if not result.against:
        return f"{best.name} is the only agent here, and scores {best.merit.mean:,.1f} {unit}{_range(best.merit)}."
    opponents = f"the table of {result.against}"
    if best.merit.mean >= 0:
        return _verdict(best.name, opponents, best.merit, unit, doubt)
    deficit = Estimate(*-np.array([best.merit.mean, best.merit.high, best.merit.low]))
    return _verdict(opponents.replace("the", "The", 1), best.name, deficit, unit, doubt)


def _other_winner(result: Evaluation, points_leader: str) -> str | None:
    """An agent that plays to win can trail on points. It is named if its wins are clear of the leader's interval."""
    leader = next(agent for agent in result.agents if agent.name == points_leader)
    winner = max(result.agents, key=lambda agent: agent.win_rate or 0)
    if not (winner.win_rate_ci95 and leader.win_rate_ci95):
        return None
    (winners_least, _), (_, leaders_most) = winner.win_rate_ci95, leader.win_rate_ci95
    if winners_least <= leaders_most:
        return None
    shares = f"{winner.win_rate:.1%} to {leader.win_rate:.1%} for {leader.name}"
    return f"{winner.name} wins the most games, {shares}, which is beyond the noise"


def settings_verdict(ranking: Ranking, standings: list[Standing]) -> str:
    best, unit = standings[0], "percentage points" if "%" in ranking.merit else "points a game"
    if len(standings) > 1 and (lead := standings[1].behind):
        seeds = min(group.runs for group in ranking.groups[:2])
        doubt = f"{seeds} {'seed is' if seeds == 1 else 'seeds are'} too few" if seeds < FEW_SEEDS else None
        return _verdict(f"“{best.name}”", f"“{standings[1].name}”", lead, unit, doubt)
    return f"There is only one setting here, and its result is {best.merit.mean:,.1f}{_range(best.merit)}."


def _verdict(best: str, second: str, lead: Estimate, unit: str, doubt: str | None, where: str = "") -> str:
    """`doubt` says why the interval cannot be trusted, if it cannot."""
    if lead.mean == 0:
        return f"{best} and {second} are level{where}: neither leads."
    size = f"{lead.mean:,.1f} {unit} ahead of {second}"
    if doubt:
        return f"{best} comes first{where}, {size}, but {doubt} to tell that from noise."
    if lead.low > 0:
        return f"{best} is best{where}, {size}{_range(lead)}, which is beyond the noise."
    return f"{best} comes first{where}, {size}{_range(lead)}, but that is within the noise."


def _range(figure: Estimate) -> str:
    return f" (95% interval {figure.low:,.1f} to {figure.high:,.1f})" if figure.interval else ""
