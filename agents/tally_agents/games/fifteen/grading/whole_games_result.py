"""The result of `grade` on whole games.

To add a column, declare a field of `Grade`, and compute it in `whole_games`.
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from rich.console import Group
from rich.text import Text

from tally_agents.core.estimates import Estimate, Interval
from tally_agents.evaluation.shared_columns import ACTIONS, AGENT, SCORE, UNREADABLE
from tally_agents.games.fifteen.grading.blunders import Blunder, draw_blunder
from tally_agents.games.fifteen.grading.columns import ILLEGAL_IF_ANY, OPTIMAL_MOVES
from tally_agents.games.fifteen.grading.move_table import Columns, concatenate_columns, move_columns
from tally_agents.reporting.column_declarations import Column, ResultRow, text_columns
from tally_agents.reporting.number_formats import interval_note
from tally_agents.reporting.plots import IntervalPlot, Line, LinePlot, PaperPlot
from tally_agents.reporting.result import Result
from tally_agents.reporting.tables import Table, TextColumn
from tally_env.core.types import Array

LOSS_LABEL = "Points lost a game"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Grade(ResultRow):
    """One agent's results."""

    name: Annotated[str, AGENT]
    points_lost: Annotated[float, Column("Points lost", "The sum of what its moves lost in a game.", ",.2f")]
    points_lost_ci95: Interval
    optimal_moves: Annotated[float, OPTIMAL_MOVES]
    mean: Annotated[float, SCORE]
    ci95: Interval
    optimum_less_score: Annotated[
        float, Column("Optimum less score", "A noisier estimate of the points lost, from the scores alone.", ",.1f")
    ]
    optimum_less_score_ci95: Interval
    sampled: Annotated[bool | None, ACTIONS]  # None unless the agent is a policy with a distribution over actions
    illegal: Annotated[int, ILLEGAL_IF_ANY]  # these moves cost nothing until they end the game
    unreadable: Annotated[int | None, UNREADABLE]  # None unless the agent is a language model
    loss_by_move: list[float]  # the mean points lost at the first move of a game, at the second, and so on
    blunders: list[Blunder]


class Moves(NamedTuple):
    """Arrays with an entry for each move that an agent played."""

    deal: Array
    move: Array  # counted from 1
    observation: Array
    action: Array  # -1 for the illegal move that ended a game
    loss: Array


@dataclass(frozen=True, repr=False)
class Grades(Result):
    """The result of `grade`. It prints as tables, and `agents` has each agent's results."""

    options: dict[str, Any]
    seed: int
    deal_seed: int  # an environment that is reset with this seed deals the same games
    games: int
    optimum: float
    agents: list[Grade]
    moves: dict[str, Moves]  # by agent
    best_moves: dict[str, Array]  # by agent: the best action in the position of each of its moves
    complete: bool = True  # false if the games were interrupted, or an agent failed

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `tally grade --json` prints."""
        return {
            "version": 1,
            "options": self.options,
            "seed": self.seed,
            "deal_seed": self.deal_seed,
            "games": self.games,
            "complete": self.complete,
            "optimum": self.optimum,
            "agents": self.agents,
        }

    def every_move(self) -> Columns:
        """Return columns with an entry for each move, in the form that `pandas.DataFrame` takes.

        The columns are `agent`, `deal`, `move`, `board`, `deck`, `played`, `best` and `loss`. An illegal move is
        included only if it ended a game, and its `played` is empty.
        """
        by_agent = []
        for name, moves in self.moves.items():
            index_columns = {"deal": moves.deal, "move": moves.move}
            best = self.best_moves[name]
            by_agent.append(move_columns(name, index_columns, moves.observation, moves.action, best, moves.loss))
        return concatenate_columns(by_agent)

    def tables(self) -> list[Table]:
        """Describe the table of the agents, and a table of their losses at each move of a game."""
        title = self.marked(f"{self.games:,} games against an optimum of {self.optimum:,.2f}")
        note = interval_note(interval for agent in self.agents for interval in (agent.points_lost_ci95, agent.ci95))
        by_move = [TextColumn("Move", "The move's number in a game.", [str(move) for move in self._move_numbers])]
        for agent in self.agents:
            cells = [f"{loss:.2f}" for loss in agent.loss_by_move]
            by_move.append(TextColumn(agent.name, "The mean points that it lost at that move.", cells))
        return [Table(title, list(text_columns(self.agents).values()), note), Table(LOSS_LABEL, by_move)]

    def plots(self) -> list[PaperPlot]:
        """Describe a plot of the points lost in a game, and a plot of those lost at each move."""
        by_game = {agent.name: Estimate.of(agent.points_lost, agent.points_lost_ci95) for agent in self.agents}
        by_move = {agent.name: Line(self._move_numbers, agent.loss_by_move) for agent in self.agents}
        label = self.marked(LOSS_LABEL)
        return [IntervalPlot(label, by_game, {"perfect": 0}), LinePlot("Move", label, by_move)]

    @property
    def _move_numbers(self) -> range:
        return range(1, len(self.agents[0].loss_by_move) + 1)

    def __rich__(self) -> Group:
        """Render the tables for a terminal, followed by a drawing of each blunder."""
        drawings = (Text(draw_blunder(agent.name, blunder)) for agent in self.agents for blunder in agent.blunders)
        return Group(super().__rich__(), *drawings)
