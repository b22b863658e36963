"""Measures one policy at a time, for training, sweeps and comparisons of runs."""

from dataclasses import dataclass
from typing import NamedTuple

from tally_agents.core.agents import AgentFactory, NamedAgent
from tally_agents.core.estimates import Estimate
from tally_agents.core.game import Game
from tally_agents.core.scoring import STALLS
from tally_agents.evaluation.matches import Outcome, play_against, play_alone
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.statistics import estimate, estimate_percent
from tally_env.core.types import Agent


class Measure(NamedTuple):
    """The result of measuring a policy.

    Attributes:
        objective: What the policy should maximize: its score, its margin, or its wins in percent.
        metrics: The other measurements. These are `illegal_rate`, with `stall_rate` in a single-player game that can
            stall, or with `win_rate` and `margin` in a multi-player game.
    """

    objective: Estimate
    metrics: dict[str, float]


@dataclass(frozen=True)
class Evaluator:
    """Measures policies in one game, and in a multi-player game against one opponent."""

    game: Game
    opponent: AgentFactory | None = None  # who fills the other seats of a multi-player game
    by_wins: bool = False  # whether the objective in a multi-player game is the wins, rather than the margin

    @property
    def label(self) -> str:
        """The name of the objective, for a table or the axis of a plot."""
        if self.opponent is None:
            return "Mean score"
        if self.by_wins:
            return f"Wins (%) against {self.opponent.name}"
        return f"Margin over {self.opponent.name}"

    def games_played(self, games: int) -> int:
        """Return how many games `measure` plays when it is asked for `games`, which it rounds up to whole deals."""
        return Schedule.of(self.game, 0, games).games

    def require_memory(self, games: int) -> None:
        """Raise an error if the results of so many games would not fit in memory."""
        Schedule.of(self.game, 0, games).require_memory()

    def measure(self, agent: Agent, games: int, seed: int) -> Measure:
        """Play `games` games on the deals of `seed`."""
        schedule = Schedule.of(self.game, seed, games)
        policy = NamedAgent("policy", agent)
        if self.opponent is None:
            outcome = Outcome.joined([play_alone(policy, schedule, deals) for deals in schedule.chunks()])
            objective = estimate(outcome.mean_score_by_deal, self.game.scoring.limits)
            metrics = {key: rate for key, rate in outcome.rates.items() if key == STALLS}
        else:
            opponents = [self.opponent.create()]
            outcome = Outcome.joined([play_against(policy, opponents, schedule, deals) for deals in schedule.chunks()])
            if self.by_wins:
                objective = estimate_percent(outcome.ranking_values)
            else:
                objective = estimate(outcome.margins, self.game.scoring.difference_limits)
            metrics = {"win_rate": float(outcome.by_game["win"].mean()), "margin": float(outcome.margins.mean())}
        return Measure(objective, {"illegal_rate": outcome.illegal_rate} | metrics)
