"""The result of `evaluate`, and the descriptions of its tables and plots. Its columns are in `result_columns`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tally_agents.core.agents import PlayedGame
from tally_agents.core.estimates import Estimate
from tally_agents.core.game import Game
from tally_agents.evaluation.conclusions import agents_conclusion, lone_agent_conclusion
from tally_agents.evaluation.matches import Matches
from tally_agents.evaluation.result_columns import MARGIN, VS_BASELINE, WINS, AgentResult, share_columns
from tally_agents.evaluation.verdicts import Comparison
from tally_agents.reporting.column_declarations import INTERVAL_SUFFIX, text_columns
from tally_agents.reporting.csv_files import arrays_as_csv, rows_as_csv
from tally_agents.reporting.number_formats import interval_note
from tally_agents.reporting.plots import IntervalPlot, LinePlot, PaperPlot
from tally_agents.reporting.result import Result
from tally_agents.reporting.tables import Table, TextColumn
from tally_env.core.types import Array

# The columns that a round robin also shows for each pair of agents, by their keys in `Versus`.
HEAD_TO_HEAD = {"win_rate": WINS, "margin": MARGIN}
WIN_INTERVALS = {"win_rate": "win_rate_ci95", "win_difference": "win_difference_ci95"}


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """The result of `evaluate`. It prints as a table, and `agents` has each agent's results."""

    rules: Game
    seed: int
    deal_seed: int  # an environment that is reset with this seed deals the same games
    games: int  # in each match. An agent plays one match, or in a round robin one against each other agent.
    agents: list[AgentResult]
    scores: dict[str, Array]  # by agent: its mean score on each deal
    matches: Matches
    against: str | None = None  # who filled the other seats, or None in a single-player game or a round robin
    baseline: str | None = None  # the agent from which the differences are measured
    is_baseline_chosen: bool = False  # whether the user named it
    comparison: Comparison | None = None  # of the two agents that the evaluation is about
    complete: bool = True  # false if the evaluation was interrupted, or an agent failed
    precision: float | None = None  # the half-width that the user asked for
    sampled_opponents: tuple[str, ...] = ()  # the opponents that sampled their actions
    recorded_games: int | None = None  # how many games the replay holds, if one was written
    # Returns the learning curves of the agents that are run folders. Their reference levels take a while to measure.
    learning_curves: Callable[[], list[LinePlot]] = field(default=list)

    @property
    def game(self) -> str:
        """The game's name."""
        return self.rules.name

    @property
    def options(self) -> dict[str, Any]:
        """The options that the game was played with."""
        return self.rules.options

    @property
    def optimum(self) -> float | None:
        """The mean score of perfect play, if it is known."""
        return self.rules.scoring.optimum

    @property
    def is_round_robin(self) -> bool:
        """Whether the agents played each other, rather than alone or against fixed opponents."""
        return self.rules.seats > 1 and self.against is None

    @property
    def games_per_agent(self) -> int:
        """How many games each agent's results come from."""
        return self.games * (len(self.agents) - 1) if self.is_round_robin else self.games

    @property
    def total_games(self) -> int:
        """How many games were played in all. In a round robin of a two-player game, a game counts for both agents."""
        agents_per_game = 2 if self.is_round_robin and self.rules.seats == 2 else 1
        return self.games_per_agent * len(self.agents) // agents_per_game

    @property
    def verdict(self) -> str | None:
        """The name of the agent that `comparison` shows to be better, or None if it shows neither to be."""
        return self.comparison.verdict if self.comparison else None

    @property
    def conclusion(self) -> str:
        """The sentence that ends the evaluation."""
        if self.comparison:
            return agents_conclusion(self.comparison, self.rules.seats, self.against)
        agent = self.agents[0]
        return lone_agent_conclusion(agent.name, Estimate.of(agent.mean, agent.ci95))

    @property
    def half_width(self) -> float:
        """The longest side of any interval of the scores, or in a multi-player game of the wins. See `precision`."""
        rows = [*self.agents, *(match for agent in self.agents for match in (agent.versus or {}).values())]
        keys = {"mean": "ci95", "difference": "difference_ci95"} if self.rules.seats == 1 else WIN_INTERVALS
        estimates = [Estimate.of(row[key], row[ends]) for row in rows for key, ends in keys.items() if key in row]
        if self.comparison and not self.comparison.is_sequential:
            estimates.append(self.comparison.in_units_of_results(self.rules))
        return max(value.half_width for value in estimates)

    @property
    def recorded(self) -> list[PlayedGame]:
        """The games that were kept for a replay."""
        return [game for outcome in self.matches.values() for game in outcome.recorded]

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `tally evaluate --json` prints."""
        return {
            "version": 1,
            "game": self.game,
            "options": self.options,
            "seed": self.seed,
            "deal_seed": self.deal_seed,
            "games": self.games,
            "complete": self.complete,
            "verdict": self.verdict,
            "conclusion": self.conclusion,
            "comparison": self.comparison.to_dict(self.rules) if self.comparison else None,
            "games_per_agent": self.games_per_agent,
            "recorded_games": self.recorded_games,
            "against": self.against,
            "sampled_opponents": list(self.sampled_opponents),
            "baseline": self.baseline,
            "optimum": self.optimum,
            "agents": self.agents,
            "note": self.note,
        }

    def to_csv(self) -> str:
        """Return the results as CSV, with a row for each agent. An interval takes two columns."""
        return rows_as_csv(self.agents, **self._incomplete_column)

    def every_game(self) -> dict[str, Array]:
        """Return columns with an entry for each game, in the form that `pandas.DataFrame` takes.

        The columns are `agent`, `deal` and `score`. A multi-player game adds `against`, `seat`, `margin` and `win`.
        """
        by_match: list[dict[str, Any]] = []
        for (name, against), outcome in self.matches.items():
            deals, seats = np.indices(outcome.by_game["score"].shape)
            labels = {"agent": np.full(deals.shape, name, object), "deal": deals}
            if self.rules.seats > 1:
                labels |= {"against": np.full(deals.shape, against, object), "seat": seats}
            by_match.append(labels | outcome.by_game)
        return {key: np.concatenate([np.ravel(columns[key]) for columns in by_match]) for key in by_match[0]}

    def every_game_csv(self) -> str:
        """Return the columns of `every_game` as CSV."""
        columns = self.every_game()
        marks = {key: np.full(len(columns["deal"]), value) for key, value in self._incomplete_column.items()}
        return arrays_as_csv(columns | marks)

    @property
    def _incomplete_column(self) -> dict[str, bool]:
        """The extra column that marks the CSV files of an incomplete evaluation."""
        return {} if self.complete else {"complete": False}

    @property
    def title(self) -> str:
        """The line above the table, which says what was played."""
        setting = self.rules.description
        if self.against:
            setting += f", against {self.against}"
        games = "1 game" if self.games_per_agent == 1 else f"{self.games_per_agent:,} games"
        if self.is_round_robin:
            games += " for each agent"
        if self.games != self.games_per_agent:
            games += f" ({self.games:,} a match)"
        return self.marked(f"{setting}: {games}, seed {self.seed}")

    @property
    def note(self) -> str:
        """The sentences under the table."""
        intervals = [value for agent in self.agents for key, value in agent.items() if key.endswith("ci95")]
        sentences = [interval_note(intervals)]
        if self.precision and self.half_width > self.precision:
            sentences.append(f"These games were too few for the precision of {self.precision:g}.")
        if self.optimum:
            sentences.append(f"The optimum is {self.optimum:,.2f}.")
        if self.sampled_opponents:
            sentences.append(f"Opponents that sampled their actions: {', '.join(self.sampled_opponents)}.")
        if self.recorded_games is not None:
            sentences.append(f"The replay keeps {self.recorded_games:,} of the {self.total_games:,} games.")
        return " ".join(sentences)

    @property
    def ranked(self) -> list[AgentResult]:
        """The agents in the table's order: by wins in a multi-player game, and otherwise as they were named."""
        return sorted(self.agents, key=lambda agent: -(agent.win_rate or 0))

    def columns(self, agents: Sequence[AgentResult]) -> dict[str, TextColumn]:
        """Write out the main table's columns, by their keys, with a row for each of `agents`."""
        columns = text_columns(agents, share_columns(self.rules.scoring))
        if self.is_round_robin and not self.is_baseline_chosen:  # the Elo ratings say as much
            columns.pop("win_difference", None)
        for key, column in columns.items():
            if column.heading == VS_BASELINE:
                cells = zip(agents, column.cells, strict=True)
                others = ["" if agent.name == self.baseline else cell for agent, cell in cells]
                columns[key] = column._replace(heading=f"vs {self.baseline}", cells=others)
        return columns

    def head_to_head(self, key: str, heading_prefix: str = "") -> Table:
        """Describe a round robin's table of one `HEAD_TO_HEAD` key, for each row's agent against each column's."""
        column = HEAD_TO_HEAD[key]
        names = [agent.name for agent in self.ranked]
        columns = [TextColumn("Agent", "In the same order as above.", names)]
        for opponent in names:
            matches = [agent["versus"].get(opponent, {}) for agent in self.ranked]  # no agent plays itself
            cells = [column.cell(match.get(key), match.get(key + INTERVAL_SUFFIX)) for match in matches]
            meaning = f"Its {column.heading.lower()} when {opponent} fills every other seat."
            columns.append(TextColumn(heading_prefix + opponent, meaning, cells))
        return Table(f"{column.heading} against", columns)

    def tables(self) -> list[Table]:
        """Describe the main table, and for a round robin the head-to-head tables."""
        tables = [Table(self.title, list(self.columns(self.ranked).values()), self.note)]
        if self.is_round_robin:
            tables += map(self.head_to_head, HEAD_TO_HEAD)
        return tables

    def cells(self) -> list[list[str]]:
        """Return the main table as rows of text, of which the first holds the headings."""
        return self.tables()[0].cells

    def plots(self) -> list[PaperPlot]:
        """Describe a plot of the agents, best first, followed by any learning curves."""
        if self.rules.seats > 1:
            ranking = wins_plot({agent.name: agent for agent in self.ranked}, self.rules.seats, self.against)
        else:
            best_first = sorted(self.agents, key=lambda agent: -agent.mean)
            scores = {agent.name: Estimate.of(agent.mean, agent.ci95) for agent in best_first}
            ranking = IntervalPlot("Mean score", scores, self.optimum_level)
        return [replace(ranking, label=self.marked(ranking.label)), *self.learning_curves()]

    @property
    def optimum_level(self) -> dict[str, float]:
        """The optimum as a reference level for a plot of scores. This is empty if the optimum is unknown."""
        return {"optimum": self.optimum} if self.optimum else {}


def wins_plot(agents: dict[str, AgentResult], seats: int, against: str | None) -> IntervalPlot:
    """Describe a plot of win rates in percent, with a row under each of the names that `agents` gives."""
    rows = {name: Estimate.of(agent["win_rate"], agent.win_rate_ci95).in_percent() for name, agent in agents.items()}
    return IntervalPlot(f"Games won against {against or 'the others'} (%)", rows, {"equal share": 100 / seats})
