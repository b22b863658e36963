"""Who is best, by how much, and whether that is beyond the noise."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from tally_agents.core.self_play import PERCENT
from tally_agents.evaluation import scoring
from tally_agents.evaluation.ranking import Ranking
from tally_agents.evaluation.results import Evaluation
from tally_agents.evaluation.scoring import Outcome
from tally_agents.evaluation.statistics import FEW_DEALS, FEW_SEEDS, ONE_WIN, Estimate, estimate, estimate_percent

POINTS, WINS = "points a game", "percentage points of wins"  # the units of a lead


class Standing(NamedTuple):
    name: str
    merit: Estimate  # the figure that ranks it
    behind: Estimate | None  # the best one's merit less its own; None for the best


def agent_standings(result: Evaluation) -> list[Standing]:
    """Best first, by score or at a table by wins. A lead is taken deal by deal, so the luck of the cards cancels."""
    matches = {pair: Outcome(by_game, 0, 0, {}) for pair, by_game in result.matches.items()}
    own = {agent.name: [matches[pair] for pair in matches if pair[0] == agent.name] for agent in result.agents}
    merits, is_table = {name: scoring.pooled(outcomes).merit for name, outcomes in own.items()}, result.rules.seats > 1
    swing = PERCENT * ONE_WIN if is_table else result.rules.scoring.swing
    best, *rest = sorted(merits, key=lambda name: -merits[name].mean())
    behind = {name: estimate(merits[best] - merits[name], swing) for name in rest}
    figure = estimate_percent if is_table else partial(estimate, swing=swing)
    return [Standing(name, figure(merits[name]), behind.get(name)) for name in (best, *rest)]


def setting_standings(ranking: Ranking) -> list[Standing]:
    """Best first. Runs are independent, so the two sides of a lead's interval add in quadrature."""
    best = ranking.groups[0].estimate
    standings = [Standing(ranking.groups[0].name, best, None)]
    for group in ranking.groups[1:]:
        own = group.estimate
        lead = best.mean - own.mean
        below = math.hypot(best.mean - best.low, own.high - own.mean)
        above = math.hypot(best.high - best.mean, own.mean - own.low)
        standings.append(Standing(group.name, own, Estimate(lead, lead - below, lead + above)))
    return standings


def agents_verdict(result: Evaluation, standings: list[Standing]) -> str:
    deals = result.games // result.rules.seats
    doubt = f"{deals} {'deal is' if deals == 1 else 'deals are'} too few" if deals < FEW_DEALS else None
    best, unit = standings[0], WINS if result.rules.seats > 1 else POINTS
    if len(standings) > 1 and (lead := standings[1].behind):
        where = f" against {result.against}" if result.against else ""
        return _verdict(best.name, standings[1].name, lead, unit, doubt, where)
    if not result.against:
        return f"{best.name} is the only agent here, and scores {best.merit.mean:,.1f} {unit}{_range(best.merit)}."
    lead = Estimate(*np.subtract(best.merit, PERCENT / result.rules.seats))
    if lead.mean >= 0:
        return _verdict(best.name, "an equal share", lead, unit, doubt, f" against {result.against}")
    deficit = Estimate(-lead.mean, -lead.high, -lead.low)
    sentence = f"{best.name} is {deficit.mean:,.1f} {unit} short of an equal share against {result.against}"
    if doubt:
        return f"{sentence}, but {doubt} to tell that from noise."
    return f"{sentence}{_range(deficit)}, {'which is beyond' if deficit.low > 0 else 'but that is within'} the noise."


def settings_verdict(ranking: Ranking, standings: list[Standing]) -> str:
    best, unit = standings[0], WINS if ranking.is_by_wins else POINTS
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
