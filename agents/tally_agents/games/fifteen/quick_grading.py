"""Grade agents on the reference positions, which needs no solving."""

from dataclasses import dataclass, field
from typing import Any

from tally_agents.core.agents import Entrant
from tally_agents.core.game import Game
from tally_agents.errors import TallyError, option
from tally_agents.evaluation.figures import Figures, Interval, Sheet, Tabular, plus_minus
from tally_agents.evaluation.statistics import estimate
from tally_agents.games.fifteen.reference import regrets
from tally_env.core.types import Array


@dataclass(frozen=True, repr=False, eq=False)
class QuickGrade(Figures):
    name: str
    regret: float  # the mean points lost in a position
    regret_ci95: Interval
    optimal_moves: float  # their share


@dataclass(frozen=True, repr=False)
class QuickGrades(Tabular):
    """What `grade(quick=True)` returns."""

    positions: int
    agents: list[QuickGrade]
    losses: dict[str, Array] = field(default_factory=dict)  # by agent, in the order of `reference_positions`

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1, "positions": self.positions, "agents": self.agents}

    def sheets(self) -> list[Sheet]:
        cells = [["Agent", "Regret", "Optimal moves"]]
        for agent in self.agents:
            cells.append(
                [agent.name, plus_minus(agent.regret, agent.regret_ci95, ",.3f"), f"{agent.optimal_moves:.1%}"]
            )
        note = "Regret: points lost a position, not a game. ± is a 95% interval."
        return [Sheet(f"{self.positions:,} reference positions of Tally Fifteen", cells, note)]


def grade_quickly(entrants: list[Entrant], game: Game) -> QuickGrades:
    for entrant in entrants:
        if entrant.abilities.needs_past:
            reason = f"the positions of {option('quick', True)} have no past: grade its own games, without that"
            raise TallyError(f"{entrant.name} relies on a game's earlier moves, and {reason}")
    losses = {entrant.name: regrets(entrant, game) for entrant in entrants}
    agents = [
        QuickGrade(name, *estimate(own).with_interval(), float((own == 0).mean())) for name, own in losses.items()
    ]
    return QuickGrades(len(losses[entrants[0].name]), agents, losses)
