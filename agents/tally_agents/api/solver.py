"""The functions that rest on the exact solution of Tally Fifteen: `solve`, `grade` and the exact action values."""

from pathlib import Path
from typing import Any

from tally_agents.api.evaluation_setup import (
    DEFAULT_GAMES,
    Agents,
    agent_factories,
    make_schedule,
    resolve_agents,
    sampled_by_name,
)
from tally_agents.api.trust import Importable, Trust
from tally_agents.errors import TallyError, option
from tally_agents.games.fifteen.grading.quick import QuickGrades, grade_quickly
from tally_agents.games.fifteen.grading.reference import reference_positions
from tally_agents.games.fifteen.grading.whole_games import grade_whole_games
from tally_agents.games.fifteen.grading.whole_games_result import Grades
from tally_agents.games.fifteen.solver.solution import solve
from tally_agents.games.fifteen.solver.values import action_values

__all__ = ["action_values", "grade", "reference_positions", "solve"]


def grade(
    agents: Agents,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    quick: bool = False,
    positions: int | None = None,
    sample: bool | None = None,
    replies: str | Path | None = None,
    allow_pickle: bool = False,
    allow_import: Importable = False,
    progress: bool = False,
    **env_options: Any,
) -> Grades | QuickGrades:
    """Measure what each move of some Tally Fifteen agents loses against perfect play.

    One pass of the solver serves all the agents. For the standard game that takes minutes and about 10 GB. The
    arguments that are not listed here are the same as for `evaluate`.

    If grading is interrupted or an agent fails, the games or positions that have finished are graded, and the exception
    has that result as its `partial`. If the solver's pass is interrupted, `partial` is an `Evaluation` of the games.

    Args:
        quick: Grade the agents' moves in the `reference_positions` instead of in their own games. This takes seconds.
        positions: With `quick`, grade only this many positions. They are always the first, which are a random sample.
    """
    sources = resolve_agents(agents, Trust(allow_pickle, allow_import), sample)
    schedule = make_schedule("fifteen", sources.values(), env_options, games, seed)
    quick_option = option("quick", True)
    if quick and games != DEFAULT_GAMES:
        raise TallyError(
            f"{quick_option} grades fixed positions, so it takes {option('positions')}, and no {option('games')}"
        )
    if positions is not None and not quick:
        raise TallyError(f"{option('positions')} counts reference positions, so it needs {quick_option}")
    factories, _ = agent_factories(sources, schedule, replies=replies)
    named_agents = [factory.create() for factory in factories]
    if quick:
        return grade_quickly(named_agents, schedule.game, positions, progress, sampled_by_name(sources))
    return grade_whole_games(named_agents, schedule, progress, sampled_by_name(sources))
