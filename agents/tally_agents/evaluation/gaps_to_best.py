"""Ranks agents or settings, and estimates how far each one is behind the best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tally_agents.core.estimates import Estimate
from tally_agents.core.game import Game
from tally_agents.evaluation.matches import Matches, outcomes_by_agent
from tally_agents.evaluation.statistics import estimate, estimate_percent
from tally_agents.evaluation.verdicts import gap_limits


class RankedEntry(NamedTuple):
    """An agent or a setting in a ranking."""

    name: str
    value: Estimate  # what it is ranked by
    gap: Estimate | None  # the best entry's value less its own, or None for the best entry


def rank_agents(matches: Matches, game: Game) -> list[RankedEntry]:
    """Rank agents by their score, or in a multi-player game by their wins in percent.

    A gap is a paired difference: it is taken deal by deal, which removes the variance that the deals have in common.
    """
    by_deal = {name: outcome.ranking_values for name, outcome in outcomes_by_agent(matches).items()}
    best_first = sorted(by_deal, key=lambda name: -by_deal[name].mean())
    best = best_first[0]
    entries = []
    for name in best_first:
        value = estimate_percent(by_deal[name]) if game.seats > 1 else estimate(by_deal[name], game.scoring.limits)
        gap = None if name == best else estimate(by_deal[best] - by_deal[name], gap_limits(game))
        entries.append(RankedEntry(name, value, gap))
    return entries


def rank_settings(best_first: Sequence[tuple[str, Estimate]]) -> list[RankedEntry]:
    """Add the gaps to a ranking of settings, which is given as their names and values.

    Runs are independent, so the sides of the two settings' intervals add in quadrature. A gap has no interval if either
    setting has too few seeds for an interval of its own.
    """
    (best_name, best), *others = best_first
    entries = [RankedEntry(best_name, best, None)]
    for name, value in others:
        gap = best.mean - value.mean
        below = math.hypot(best.mean - best.low, value.high - value.mean)
        above = math.hypot(best.high - best.mean, value.mean - value.low)
        entries.append(RankedEntry(name, value, Estimate(gap, gap - below, gap + above)))
    return entries
