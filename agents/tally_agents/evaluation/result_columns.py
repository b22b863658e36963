"""The columns of an evaluation's results, and how each one is computed.

To add a column, declare a field of `AgentResult` and compute it in `summarize_agent`. `reporting.column_declarations`
explains the declarations. In Tens an agent plays each deal once in every seat. A mean and its interval come from
`outcome.mean_score_by_deal`, since deals are independent. Any other statistic of single games, such as a percentile,
needs `outcome.by_game["score"]`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from tally_agents.core.estimates import Estimate, Interval
from tally_agents.core.game import Game
from tally_agents.core.scoring import STALLS, Limits, Scoring
from tally_agents.evaluation.matches import Outcome
from tally_agents.evaluation.shared_columns import ACTIONS, AGENT, ILLEGAL, ILLEGAL_RATE, SCORE, UNREADABLE
from tally_agents.evaluation.statistics import RATE_LIMITS, estimate, estimate_rate
from tally_agents.reporting.column_declarations import INTERVAL_SUFFIX, Column, ResultRow
from tally_agents.reporting.number_formats import percent_with_ends
from tally_env.core.types import Array

VS_BASELINE = "vs baseline"  # tables replace this heading with one that names the baseline
WINS = Column(
    "Wins", "The share of its games that it won, with a 95% interval. A shared win counts its share.", percent_with_ends
)
MARGIN = Column(
    "Margin",
    "Its score in a game less the mean score of its opponents. This, and not the score, is its lead in points. "
    "An agent that plays to win may give up points.",
    "+,.1f",
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Versus(ResultRow):
    """An agent's results in one match of a round robin, in which one other agent filled every other seat."""

    win_rate: Annotated[float, WINS]
    win_rate_ci95: Interval
    margin: Annotated[float, MARGIN]
    margin_ci95: Interval


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AgentResult(ResultRow):
    """One agent's results. A field that does not apply is None as an attribute, and is missing as a key.

    Wins, margins and the opponents' illegal actions apply to multi-player games, and `shares` to single-player games.
    `elo`, `rating` and `versus` apply to a round robin. The differences from the baseline are paired by deal.
    """

    name: Annotated[str, AGENT]
    win_rate: Annotated[float | None, WINS] = None
    win_rate_ci95: Interval = None
    elo: Annotated[
        float | None,
        Column(
            "Elo",
            "A rating fitted to the wins. A lead of 400 means ten times the chance of winning, seat for seat.",
            "+,.0f",
        ),
    ] = None
    elo_ci95: Interval = None
    win_difference: Annotated[
        float | None,
        Column(VS_BASELINE, "Its wins less the baseline's.", "+.1%"),
    ] = None
    win_difference_ci95: Interval = None
    mean: Annotated[float, SCORE]
    ci95: Interval
    margin: Annotated[float | None, MARGIN] = None
    margin_ci95: Interval = None
    difference: Annotated[  # in score, or in a multi-player game in margin
        float | None,
        Column(VS_BASELINE, "Its score less the baseline's.", "+,.1f", shown_if=lambda agent: agent.margin is None),
    ] = None
    difference_ci95: Interval = None
    rating: float | None = None  # fitted to the margins, in points a game
    rating_ci95: Interval = None
    shares: dict[str, float | None] = field(default_factory=dict)  # each is a key of its own: see `share_columns`
    sampled: Annotated[bool | None, ACTIONS] = None  # applies to a policy that has a distribution over actions
    illegal: Annotated[int, ILLEGAL]
    unreadable: Annotated[int | None, UNREADABLE] = None  # applies to a language model
    illegal_rate: Annotated[float, ILLEGAL_RATE]
    opponents_illegal: Annotated[
        int | None,
        Column(
            "Opponents' illegal",
            "How many illegal moves the other seats made, which flatters it.",
            ",",
            shown_if=lambda agent: agent.opponents_illegal,
        ),
    ] = None
    versus: dict[str, Versus] | None = None  # by the other agent's name

    def entries(self) -> dict[str, Any]:
        """Return the fields, with each of the `shares` as a key of its own."""
        entries: dict[str, Any] = {}
        for key, value in super().entries().items():
            entries |= value if key == "shares" else {key: value}
        return entries

    def has_key(self, key: str) -> bool:
        """Return whether a key applies. An interval applies whenever its estimate does, even if it is None."""
        if key == "ci95" or key in self.shares:
            return True
        return getattr(self, key.removesuffix(INTERVAL_SUFFIX)) is not None


def share_columns(scoring: Scoring) -> dict[str, Column]:
    """Declare the columns of `AgentResult.shares`, which depend on the game: its own rates, and the optimum."""
    columns = {}
    for key, rate in scoring.rates.items():
        shown_if = (lambda agent: agent.shares[STALLS] > 0) if key == STALLS else None
        columns[key] = Column(rate.heading, f"The share of games in which {rate.meaning}.", ".1%", shown_if)
    columns["share_of_optimum"] = Column("Of optimum", "Its score as a share of the mean score of perfect play.", ".2%")
    return columns


def summarize_agent(
    name: str,
    game: Game,
    outcome: Outcome,
    *,
    baseline: Outcome | None,
    by_opponent: Mapping[str, Outcome],
    elo: Estimate | None,
    rating: Estimate | None,
    sampled: bool | None,
) -> AgentResult:
    """Compute an agent's results from its games.

    Args:
        name: The agent's name.
        game: The game that was played.
        outcome: All of the agent's games, by deal and seat.
        baseline: The baseline's games on the same deals, if there is a baseline. For the baseline, this is `outcome`.
        by_opponent: In a round robin, the agent's games in each match. Otherwise this is empty.
        elo: In a round robin, the agent's rating by wins.
        rating: In a round robin, the agent's rating by margins.
        sampled: Whether the agent sampled its actions, if it is a policy.
    """
    scoring = game.scoring
    score = estimate(outcome.mean_score_by_deal, scoring.limits)
    values: dict[str, Any] = _with_intervals(elo=elo, rating=rating)
    if game.seats == 1:
        share_of_optimum = score.mean / scoring.optimum if scoring.optimum else None
        values["shares"] = {**outcome.rates, "share_of_optimum": share_of_optimum}
    else:
        values |= _wins_and_margin(outcome, scoring)
    if baseline is not None:
        values |= _differences(outcome, baseline, game)
    versus = {other: Versus(**_wins_and_margin(match, scoring)) for other, match in by_opponent.items()}
    return AgentResult(
        name=name,
        mean=score.mean,
        ci95=score.interval,
        sampled=sampled,
        illegal=outcome.illegal,
        unreadable=outcome.unreadable,
        illegal_rate=outcome.illegal_rate,
        opponents_illegal=outcome.opponents_illegal,
        versus=versus or None,
        **values,
    )


def _wins_and_margin(outcome: Outcome, scoring: Scoring) -> dict[str, Any]:
    margin = estimate(outcome.margins, scoring.difference_limits)
    return _with_intervals(win_rate=estimate_rate(outcome.wins), margin=margin)


def _differences(outcome: Outcome, baseline: Outcome, game: Game) -> dict[str, Any]:
    """Compute the paired differences from the baseline. The baseline's own differences are exactly 0."""

    def paired(values: Array, baseline_values: Array, limits: Limits | None) -> Estimate:
        if outcome is baseline:
            return Estimate(0.0, 0.0, 0.0)
        return estimate(values - baseline_values, limits.of_difference if limits else None)

    if game.seats == 1:
        return _with_intervals(
            difference=paired(outcome.mean_score_by_deal, baseline.mean_score_by_deal, game.scoring.limits)
        )
    return _with_intervals(
        difference=paired(outcome.margins, baseline.margins, game.scoring.difference_limits),
        win_difference=paired(outcome.wins, baseline.wins, RATE_LIMITS),
    )


def _with_intervals(**estimates: Estimate | None) -> dict[str, Any]:
    """Turn each estimate into two fields: its mean and its interval. An estimate that is None is left out."""
    values: dict[str, Any] = {}
    for key, value in estimates.items():
        if value is not None:
            values[key] = value.mean
            values[key + INTERVAL_SUFFIX] = value.interval
    return values
