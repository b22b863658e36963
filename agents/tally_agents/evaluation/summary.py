"""Turns the outcomes of an evaluation's matches into its result."""

from collections.abc import Mapping
from itertools import combinations

from tally_agents.core.estimates import Estimate
from tally_agents.core.game import Game
from tally_agents.evaluation.matches import (
    Matches,
    matches_of,
    outcomes_by_agent,
)
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.question import Question
from tally_agents.evaluation.ratings import elo_ratings, margin_ratings
from tally_agents.evaluation.result_columns import summarize_agent
from tally_agents.evaluation.results import Evaluation
from tally_agents.evaluation.statistics import estimate
from tally_agents.evaluation.verdicts import compare_best_two


def summarize(
    matches: Matches,
    schedule: Schedule,
    against: str | None,
    question: Question,
    sampled: Mapping[str, bool | None],
    complete: bool,
) -> Evaluation:
    """Compute the results of some matches, which were played on the first deals of a schedule.

    Args:
        matches: The outcomes.
        schedule: The deals.
        against: The names of the agents' fixed opponents, if they had any.
        question: What the evaluation is to find out.
        sampled: For the agents that are policies, whether each one samples its actions.
        complete: False if the evaluation was cut short.
    """
    game = schedule.game
    is_round_robin = game.seats > 1 and against is None
    outcomes = outcomes_by_agent(matches)
    baseline = max(question.baselines, key=lambda name: outcomes[name].ranking_values.mean(), default=None)
    elo, ratings = _fit_ratings(matches, list(outcomes), game) if is_round_robin else ({}, {})
    agents = [
        summarize_agent(
            name,
            game,
            outcome,
            baseline=None if baseline is None else outcomes[baseline],
            by_opponent=matches_of(name, matches) if is_round_robin else {},
            elo=elo.get(name),
            rating=ratings.get(name),
            sampled=sampled.get(name),
        )
        for name, outcome in outcomes.items()
    ]
    contenders = list(question.contenders or outcomes)
    if baseline is not None and question.is_baseline_a_contender:
        contenders.append(baseline)
    # A user may press Ctrl-C because of the running estimate, so an incomplete run also allows for stopping early.
    is_sequential = question.until_decided or not complete
    return Evaluation(
        rules=game,
        seed=schedule.chosen_seed,
        deal_seed=schedule.seed,
        games=next(iter(matches.values())).games,
        agents=agents,
        against=against,
        baseline=baseline,
        is_baseline_chosen=question.is_baseline_chosen,
        comparison=compare_best_two(contenders, outcomes, game, against, is_sequential),
        complete=complete,
        precision=question.precision,
        scores={name: outcome.mean_score_by_deal for name, outcome in outcomes.items()},
        matches=matches,
    )


def _fit_ratings(matches: Matches, names: list[str], game: Game) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """Return the ratings of a round robin's agents by wins, and their ratings by margins."""
    separate_matches = combinations(names, 2) if game.seats == 2 else matches  # no two of these share their games
    by_wins = elo_ratings({pair: matches[pair].wins for pair in separate_matches}, names, game.seats)
    by_deal = margin_ratings({pair: outcome.margins for pair, outcome in matches.items()}, names)
    by_margins = {name: estimate(ratings, game.scoring.difference_limits) for name, ratings in by_deal.items()}
    return by_wins, by_margins
