"""Play several agents on the same deals, and gather their figures."""

from itertools import permutations

from tally_agents.core.agents import Entrant
from tally_agents.core.game import Game
from tally_agents.core.progress import progress_bar
from tally_agents.evaluation import scoring
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.results import AgentResult, Evaluation, Margin
from tally_agents.evaluation.scoring import Outcome
from tally_agents.evaluation.statistics import estimate
from tally_env.backend.memory import require_memory
from tally_env.core.types import Array


def compare(
    entrants: list[Entrant], opponent: Entrant | None, schedule: Schedule, baselines: list[str], progress: bool
) -> Evaluation:
    """At a table with no `opponent`, the entrants play a round robin. Differences are from the best of `baselines`."""
    game, names = schedule.game, [entrant.name for entrant in entrants]
    round_robin = game.seats > 1 and opponent is None
    matches = len(entrants) * (len(entrants) - 1 if round_robin else 1)
    require_memory(f"keeping {schedule.deals * game.seats:,} scores", 8 * schedule.deals * (3 * matches + 3))
    pairs: dict[tuple[str, str], Outcome] = {}
    with progress_bar("Evaluating", schedule.deals * matches, progress) as bar:
        if round_robin:
            pairs = {(a.name, b.name): scoring.against(a, b, schedule, bar) for a, b in permutations(entrants, 2)}
            outcomes = {name: scoring.pooled([pairs[pair] for pair in pairs if pair[0] == name]) for name in names}
        elif opponent:
            outcomes = {entrant.name: scoring.against(entrant, opponent, schedule, bar) for entrant in entrants}
        else:
            outcomes = {entrant.name: scoring.alone(entrant, schedule, bar) for entrant in entrants}
    baseline = max(baselines, key=lambda name: outcomes[name].merit.mean(), default=None)
    return Evaluation(
        rules=game,
        seed=schedule.seed,
        games=schedule.deals * game.seats,
        agents=[_result(name, game, outcomes, baseline, pairs) for name in names],
        against=opponent.name if opponent else None,
        baseline=baseline,
        scores={name: outcome.scores for name, outcome in outcomes.items()},
    )


def _figure(samples: Array | None) -> tuple[float | None, list[float] | None]:
    """A mean and its interval, where there are samples."""
    return (None, None) if samples is None else estimate(samples).with_interval()


def _result(
    name: str, game: Game, outcomes: dict[str, Outcome], baseline: str | None, pairs: dict[tuple[str, str], Outcome]
) -> AgentResult:
    own = outcomes[name]
    mean, ci95 = estimate(own.scores).with_interval()
    difference = _figure(own.merit - outcomes[baseline].merit if baseline else None)
    rating = _figure(scoring.rating(name, pairs, list(outcomes)) if pairs else None)
    versus = {other: Margin(*estimate(pairs[one, other].merit).with_interval()) for one, other in pairs if one == name}
    shares: dict[str, float | None] = dict(own.rates)
    if game.seats == 1:
        shares["share_of_optimum"] = mean / game.optimum if game.optimum else None
    margin, win_rate = _figure(own.margins), _figure(own.wins)
    return AgentResult(name, mean, ci95, *margin, *win_rate, shares, *difference, own.illegal, *rating, versus or None)
