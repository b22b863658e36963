"""Grades agents on the reference positions, which needs no solving, and describes the result.

To add a column, declare a field of `QuickGrade` and compute it in `of`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from tally_agents.console.progress import progress_bar
from tally_agents.core.agents import NamedAgent
from tally_agents.core.estimates import Estimate, Interval
from tally_agents.core.game import Game
from tally_agents.errors import TallyError, option
from tally_agents.evaluation.chunks import chunks, keeping_partial_result
from tally_agents.evaluation.shared_columns import ACTIONS, AGENT, UNREADABLE
from tally_agents.games.fifteen.grading.columns import ILLEGAL_IF_ANY, OPTIMAL_MOVES
from tally_agents.games.fifteen.grading.decisions import FORFEIT
from tally_agents.games.fifteen.grading.losses import estimate_regret
from tally_agents.games.fifteen.grading.move_table import Columns, concatenate_columns, move_columns
from tally_agents.games.fifteen.grading.reference import POSITIONS_PER_CALL, Answers, answers, positions_of
from tally_agents.reporting.column_declarations import Column, ResultRow, text_columns
from tally_agents.reporting.number_formats import interval_note
from tally_agents.reporting.plots import IntervalPlot, PaperPlot
from tally_agents.reporting.result import Result
from tally_agents.reporting.tables import Table
from tally_env.core.checks import whole_number
from tally_env.core.players import Reply
from tally_env.core.types import Array

POSITIONS_IN_FIRST_CALL = 16


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class QuickGrade(ResultRow):
    """One agent's results on the reference positions."""

    name: Annotated[str, AGENT]
    regret: Annotated[float, Column("Regret", "The mean points that it lost in a position.", ",.3f")]
    regret_ci95: Interval
    optimal_moves: Annotated[float, OPTIMAL_MOVES]
    sampled: Annotated[bool | None, ACTIONS]  # None unless the agent is a policy with a distribution over actions
    illegal: Annotated[int, ILLEGAL_IF_ANY]  # each of these moves loses all the points that were still to come
    unreadable: Annotated[int | None, UNREADABLE]  # None unless the agent is a language model
    legal_regret: Annotated[  # None if the agent played no legal move
        float | None,
        Column("Regret if legal", "The regret of its legal moves.", ",.3f", shown_if=lambda grade: grade.illegal > 0),
    ]
    legal_regret_ci95: Interval

    @classmethod
    def of(cls, name: str, answered: Answers, sampled: bool | None) -> "QuickGrade":
        """Compute an agent's results from its answers."""
        regret = estimate_regret(answered.losses)
        legal_regret = estimate_regret(answered.losses[answered.is_legal]) if answered.is_legal.any() else None
        return cls(
            name=name,
            regret=regret.mean,
            regret_ci95=regret.interval,
            optimal_moves=float((answered.losses == 0).mean()),
            sampled=sampled,
            illegal=int((~answered.is_legal).sum()),
            unreadable=sum(reply.unreadable for reply in answered.replies) if answered.replies else None,
            legal_regret=legal_regret.mean if legal_regret else None,
            legal_regret_ci95=legal_regret.interval if legal_regret else None,
        )


@dataclass(frozen=True, repr=False)
class QuickGrades(Result):
    """The result of `grade(quick=True)`. It prints as a table, and `agents` has each agent's results."""

    positions: int
    agents: list[QuickGrade]
    rules: Game
    answers: dict[str, Answers]  # by agent
    complete: bool = True  # false if grading was interrupted, or an agent failed

    @property
    def losses(self) -> dict[str, Array]:
        """The points that each agent lost in each position, in the order of `reference_positions`."""
        return {name: answered.losses for name, answered in self.answers.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `tally grade --quick --json` prints."""
        return {"version": 1, "positions": self.positions, "complete": self.complete, "agents": self.agents}

    def every_move(self) -> Columns:
        """Return columns with an entry for each move, in the form that `pandas.DataFrame` takes.

        The columns are `agent`, `position`, `board`, `deck`, `played`, `best` and `loss`. If any agent is a language
        model, there are also `reply` and `unreadable`. `played` is empty for an illegal move.
        """
        reference = positions_of(self.rules)
        observations = reference.observations[: self.positions]
        best_actions = reference.values[: self.positions].argmax(axis=1)
        index_columns = {"position": np.arange(self.positions)}
        has_replies = any(answered.replies for answered in self.answers.values())
        by_agent = []
        for name, answered in self.answers.items():
            actions = np.where(answered.is_legal, answered.actions, FORFEIT)
            columns = move_columns(name, index_columns, observations, actions, best_actions, answered.losses)
            if has_replies:
                replies = answered.replies or [Reply("", False)] * self.positions
                columns["reply"] = np.array([reply.text for reply in replies], object)
                columns["unreadable"] = np.array([reply.unreadable for reply in replies])
            by_agent.append(columns)
        return concatenate_columns(by_agent)

    def tables(self) -> list[Table]:
        """Describe the table of the agents."""
        note = "Regret is the mean of the points lost in one position, not in a whole game. "
        note += interval_note((agent.regret_ci95 for agent in self.agents), "positions")
        if any(agent.illegal for agent in self.agents):
            note += " An illegal move loses all that was still to come."
        title = self.marked(f"{self.positions:,} reference positions of {self.rules.description}")
        return [Table(title, list(text_columns(self.agents).values()), note)]

    def plots(self) -> list[PaperPlot]:
        """Describe a plot of each agent's regret."""
        rows = {agent.name: Estimate.of(agent.regret, agent.regret_ci95) for agent in self.agents}
        return [IntervalPlot(self.marked("Regret: points lost per position"), rows, {"perfect": 0})]


def grade_quickly(
    agents: list[NamedAgent], game: Game, count: int | None, progress: bool, sampled: Mapping[str, bool | None]
) -> QuickGrades:
    """Grade agents on the first `count` reference positions, or on all of them if `count` is None."""
    for agent in agents:
        if agent.abilities.needs_past:
            raise TallyError(
                f"{agent.name} relies on a game's earlier moves, and {option('quick', True)} shows positions without "
                "their history: leave that option out to grade its own games"
            )
    available = len(positions_of(game).observations)
    count = available if count is None else whole_number("positions", count, 1, available)
    finished: list[dict[str, Answers]] = []  # the chunks that every agent has answered

    def graded(complete: bool) -> QuickGrades:
        by_name = {agent.name: Answers.joined([chunk[agent.name] for chunk in finished]) for agent in agents}
        grades = [QuickGrade.of(name, answered, sampled.get(name)) for name, answered in by_name.items()]
        return QuickGrades(len(by_name[agents[0].name].losses), grades, game, by_name, complete)

    with (
        keeping_partial_result(lambda: graded(complete=False) if finished else None),
        progress_bar("Grading", count, progress) as bar,
    ):
        for rows in chunks(count, POSITIONS_IN_FIRST_CALL, POSITIONS_PER_CALL):
            finished.append({agent.name: answers(agent, game, rows) for agent in agents})
            bar.advance(rows.stop - rows.start)
    return graded(complete=True)
