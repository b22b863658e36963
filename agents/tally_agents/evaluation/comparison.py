"""Play several agents on the same deals, and gather their figures."""

from itertools import combinations, permutations

from tally_agents.core.agents import Contender
from tally_agents.core.game import Game
from tally_agents.core.progress import progress_bar
from tally_agents.evaluation import scoring
from tally_agents.evaluation.figures import Interval
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.results import AgentResult, Evaluation, Versus
from tally_agents.evaluation.scoring import Outcome
from tally_agents.evaluation.statistics import ONE_WIN, estimate, estimate_rate
from tally_env.core.types import Array


def compare(
    contenders: list[Contender], opponents: list[Contender], schedule: Schedule, baselines: list[str], progress: bool
) -> Evaluation:
    """At a table with no `opponents`, the contenders play a round robin. `baselines` are the heuristics among them."""
    game, names = schedule.game, [one.name for one in contenders]
    round_robin = game.seats > 1 and not opponents
    matches = len(contenders) * (len(contenders) - 1 if round_robin else 1)
    schedule.require_memory(matches)
    pairs: dict[tuple[str, str], Outcome] = {}
    has_duels = round_robin and game.seats == 2
    with progress_bar("Evaluating", schedule.deals * matches / (2 if has_duels else 1), progress) as bar:
        if round_robin:
            for a, b in (combinations if has_duels else permutations)(contenders, 2):
                if has_duels:
                    pairs[a.name, b.name], pairs[b.name, a.name] = scoring.duel(a.entrant(), b.entrant(), schedule, bar)
                else:
                    pairs[a.name, b.name] = scoring.against(a.entrant(), [b.entrant()], schedule, bar)
            pairs = {pair: pairs[pair] for pair in permutations(names, 2)}  # each agent's together
            outcomes = {name: scoring.pooled([pairs[pair] for pair in pairs if pair[0] == name]) for name in names}
        elif opponents:
            outcomes = {
                one.name: scoring.against(one.entrant(), [other.entrant() for other in opponents], schedule, bar)
                for one in contenders
            }
        else:
            outcomes = {one.name: scoring.alone(one.entrant(), schedule, bar) for one in contenders}
    baseline = max(baselines, key=lambda name: outcomes[name].merit.mean(), default=None)
    against = ", ".join(other.name for other in opponents)
    played = pairs or {(name, against): outcome for name, outcome in outcomes.items()}
    return Evaluation(
        rules=game,
        seed=schedule.seed,
        games=schedule.deals * game.seats,
        agents=[_result(name, game, outcomes, baseline, pairs) for name in names],
        against=against or None,
        baseline=baseline,
        scores={name: outcome.scores for name, outcome in outcomes.items()},
        matches={pair: outcome.by_game for pair, outcome in played.items()},
    )


def _result(
    name: str, game: Game, outcomes: dict[str, Outcome], baseline: str | None, pairs: dict[tuple[str, str], Outcome]
) -> AgentResult:
    def figure(samples: Array | None) -> tuple[float | None, Interval]:
        return (None, None) if samples is None else estimate(samples, game.scoring.swing).with_interval()

    def win_rate_of(outcome: Outcome) -> tuple[float | None, Interval]:
        return (None, None) if outcome.wins is None else estimate_rate(outcome.wins).with_interval()

    own = outcomes[name]
    mean, ci95 = estimate(own.scores, game.scoring.swing).with_interval()
    difference = figure(own.points - outcomes[baseline].points if baseline else None)
    if name == baseline and ci95:
        difference = (0.0, [0.0, 0.0])
    win_difference: tuple[float | None, Interval] = (None, None)
    if baseline and own.wins is not None and (their_wins := outcomes[baseline].wins) is not None:
        win_difference = estimate(own.wins - their_wins, ONE_WIN * (name != baseline)).with_interval()
    rating = figure(scoring.rating(name, pairs, list(outcomes)) if pairs else None)
    versus = {
        other: Versus(*figure(outcome.margins), *win_rate_of(outcome))
        for (one, other), outcome in pairs.items()
        if one == name
    }
    shares: dict[str, float | None] = dict(own.rates)
    if game.seats == 1:
        shares["share_of_optimum"] = mean / game.scoring.optimum if game.scoring.optimum else None
    margin = figure(own.margins)
    win_rate = win_rate_of(own)
    return AgentResult(
        name=name,
        mean=mean,
        ci95=ci95,
        margin=margin[0],
        margin_ci95=margin[1],
        win_rate=win_rate[0],
        win_rate_ci95=win_rate[1],
        shares=shares,
        difference=difference[0],
        difference_ci95=difference[1],
        illegal=own.illegal,
        illegal_rate=own.illegal_rate,
        opponents_illegal=own.opponents_illegal,
        rating=rating[0],
        rating_ci95=rating[1],
        versus=versus or None,
        win_difference=win_difference[0],
        win_difference_ci95=win_difference[1],
        unreadable=own.unreadable,
    )
