"""`solve` and `grade`: what the exact solution of Tally Fifteen offers."""

from typing import Any

from tally_agents.api.evaluation import Agents, enter, named, plan, resolve_all
from tally_agents.games.fifteen.grading import Grades, grade_entrants
from tally_agents.games.fifteen.solver.solution import solve

__all__ = ["grade", "solve"]


def grade(
    agents: Agents,
    *,
    games: int = 10_000,
    seed: int = 0,
    allow_pickle: bool = False,
    progress: bool = False,
    **env_options: Any,
) -> Grades:
    """Measure what each move of some Tally Fifteen agents loses. The arguments are those of `evaluate`.

    One pass of the solver serves all the agents. For the standard game that takes minutes and about 10 GB.
    """
    sources = resolve_all(named(agents), allow_pickle)
    schedule = plan("fifteen", sources.values(), env_options, games, seed)
    return grade_entrants([contender.entrant() for contender in enter(sources, schedule)], schedule, progress)
