"""The one figure by which training, sweeps and comparisons of runs rank policies."""

from dataclasses import dataclass

from tally_agents.core.agents import Contender, Entrant
from tally_agents.core.game import Game
from tally_agents.evaluation import scoring
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.statistics import Estimate, estimate, estimate_rate
from tally_env.core.types import Agent


@dataclass(frozen=True)
class Yardstick:
    game: Game
    opponent: Contender | None = None  # at a table: who fills the other seats
    by_wins: bool = False  # rather than by the margin

    @property
    def label(self) -> str:
        if self.opponent is None:
            return "Mean score"
        return f"{'Wins (%) against' if self.by_wins else 'Margin over'} {self.opponent.name}"

    def measure(self, agent: Agent, games: int, seed: int) -> Estimate:
        schedule, entrant = Schedule.of(self.game, seed, games), Entrant("policy", agent)
        if self.opponent is None:
            return estimate(scoring.alone(entrant, schedule).merit, self.game.scoring.swing)
        outcome = scoring.against(entrant, [self.opponent.entrant()], schedule)
        if self.by_wins and outcome.wins is not None:
            return Estimate(*(100 * share for share in estimate_rate(outcome.wins)))
        return estimate(outcome.merit, self.game.scoring.swing)
