"""Compare agents on the same deals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

from tally_agents.agent import Agent
from tally_agents.errors import TallyError
from tally_agents.evaluation import scoring
from tally_agents.evaluation.play import Entrant, Schedule
from tally_agents.evaluation.results import Evaluation, Row
from tally_agents.evaluation.scoring import Outcome
from tally_agents.evaluation.statistics import Estimate, estimate
from tally_agents.fifteen.optima import known_optimum
from tally_agents.files import require_writable, write_atomically
from tally_agents.games import Game, find_game
from tally_agents.loading import Spec, games_of, is_heuristic, load, own_setting
from tally_agents.progress import Bar, progress_bar
from tally_agents.replays import make_replay
from tally_agents.runs import Run
from tally_env.checks import whole_number
from tally_env.jit import Array
from tally_env.memory import require_memory

Agents = Spec | Agent | Sequence[Spec | Agent] | Mapping[str, Spec | Agent]


def evaluate(
    agents: Agents,
    game: str | None = None,
    *,
    games: int = 10_000,
    seed: int = 0,
    against: Spec | Agent | None = None,
    record: str | Path | None = None,
    allow_pickle: bool = False,
    progress: bool = False,
    **env_options: Any,
) -> Evaluation:
    """Play every agent on the same deals. If none of them is a heuristic, the fast heuristics are added.

    Args:
        agents: Whatever `load` takes, or agent objects: one, a list, or a dict by name.
        game: By default the first run's own, else `fifteen`. The same goes for its options.
        games: Games for each agent, or each pair in a round robin, rounded up to whole rotations of the seats.
        seed: Chooses the deals. No seed gives deals that `train` uses.
        against: Tens: who fills the other seats. By default one agent meets greedy, and several a round robin.
        record: A file in which to save each match's first 100 games, for `tally play` to show.
        allow_pickle: As for `load`.
        progress: Show a progress bar on standard error.
        env_options: Options of the game, such as `board_size` or `num_players`.
    """
    specs = named(agents)
    schedule = plan(specs, game, games, seed, env_options)
    if record:
        require_writable(Path(record))
        schedule = replace(schedule, recorded=[])
    if against is not None and schedule.seats == 1:
        raise TallyError(f"{schedule.game.title} has no opponents to play against: add --game tens")
    round_robin = schedule.seats > 1 and len(specs) > 1 and against is None
    if not round_robin and not any(is_heuristic(spec, schedule.game) for spec in specs.values()):
        specs |= {name: name for name in schedule.game.fast_heuristics if name not in specs}
    entrants = enter(specs, schedule, allow_pickle)
    opponent = None
    if schedule.seats > 1 and not round_robin:
        (opponent,) = enter(named([against or "greedy"]), schedule, allow_pickle)
    matches = len(entrants) * (len(entrants) - 1 if round_robin else 1)
    require_memory(f"keeping {games:,} scores", 8 * schedule.deals * (3 * matches + 3))
    with progress_bar("Evaluating", schedule.deals * matches, progress) as bar:
        if round_robin:
            outcomes, extras = _round_robin(entrants, schedule, bar)
        else:
            outcomes = {entrant.name: _outcome(entrant, opponent, schedule, bar) for entrant in entrants}
            extras = {name: {} for name in outcomes}
    if record:
        if not schedule.recorded:
            raise TallyError(f"cannot write {record}: every game is too long for a replay")
        replay = make_replay(schedule.game, schedule.options, schedule.seed, schedule.recorded)
        write_atomically(Path(record), replay.model_dump_json() + "\n")
    heuristics = [name for name, spec in specs.items() if is_heuristic(spec, schedule.game)]
    baseline = max(heuristics, key=lambda name: outcomes[name].merit.mean(), default=None)
    optimum = known_optimum(schedule.options)
    return Evaluation(
        game=schedule.game.name,
        options=schedule.options,
        seed=schedule.seed,
        games=schedule.deals * schedule.seats,
        agents=[_row(name, outcomes, baseline, optimum) | extras[name] for name in outcomes],
        against=opponent.name if opponent else None,
        baseline=baseline,
        optimum=optimum,
        scores={name: outcome.scores for name, outcome in outcomes.items()},
        runs={name: Path(str(spec)) for name, spec in specs.items() if _is_run(spec)},
    )


def validation_score(agent: Agent, game: Game, options: dict[str, Any], games: int, seed: int) -> Estimate:
    """The one figure by which training and sweeps compare policies: the score, or the margin over greedy."""
    schedule = Schedule.of(game, game.table_options(options), seed, games)
    opponent = Entrant("greedy", game.heuristics["greedy"]()) if schedule.seats > 1 else None
    return estimate(_outcome(Entrant("policy", agent), opponent, schedule).merit)


def named(agents: Agents) -> dict[str, Spec | Agent]:
    """The agents under distinct names."""
    if isinstance(agents, Mapping):
        specs = dict(agents)
    else:
        specs = {}
        for spec in [agents] if isinstance(agents, Spec | Agent) else agents:
            name = base = str(spec) if isinstance(spec, Spec) else type(spec).__name__
            copies = 1
            while name in specs:
                name = f"{base} ({(copies := copies + 1)})"
            specs[name] = spec
    if not specs:
        raise TallyError("name at least one agent")
    return specs


def plan(specs: dict[str, Any], game: str | None, games: int, seed: int, options: dict[str, Any]) -> Schedule:
    """The deals to play. What the caller left open is taken from the first run among the agents."""
    games, seed = whole_number("games", games, 1), whole_number("seed", seed, 0, 2**64 - 1)
    own_game, own_options = next(filter(None, map(own_setting, specs.values())), ("fifteen", {}))
    rules = find_game(game or own_game)
    options = rules.table_options((own_options if rules.name == own_game else {}) | options)
    return Schedule.of(rules, options, seed, games)


def enter(specs: dict[str, Any], schedule: Schedule, allow_pickle: bool) -> list[Entrant]:
    """Load every agent before any of them plays, so that a bad one fails at once."""
    entrants = []
    for name, spec in specs.items():
        if isinstance(spec, Spec):
            spec = load(spec, schedule.game.name, seed=schedule.seed, allow_pickle=allow_pickle, **schedule.options)
        if not isinstance(spec, Agent):
            raise TallyError(f"{name} is not an agent: it has no act(observations, masks)")
        entrants.append(Entrant(name, spec))
    return entrants


def _is_run(spec: Spec | Agent) -> bool:
    return isinstance(spec, Spec) and not games_of(spec) and Run(Path(spec)).exists()


def _outcome(entrant: Entrant, opponent: Entrant | None, schedule: Schedule, bar: Bar | None = None) -> Outcome:
    return scoring.against(entrant, opponent, schedule, bar) if opponent else scoring.alone(entrant, schedule, bar)


def _round_robin(entrants: list[Entrant], schedule: Schedule, bar: Bar) -> tuple[dict[str, Outcome], dict[str, Row]]:
    """Each agent meets a table of each other one. Returns its pooled outcome, and its rating and margins."""
    matches = {(a.name, b.name): scoring.against(a, b, schedule, bar) for a, b in permutations(entrants, 2)}
    outcomes, extras = {}, {}
    for name, rating in scoring.ratings(matches, [entrant.name for entrant in entrants]).items():
        own = {other: outcome for (first, other), outcome in matches.items() if first == name}
        outcomes[name] = scoring.pooled(list(own.values()))
        versus = {other: _figure("margin", outcome.merit) for other, outcome in own.items()}
        extras[name] = _figure("rating", rating) | {"versus": versus}
    return outcomes, extras


def _figure(key: str, samples: Array) -> Row:
    result = estimate(samples)
    return {key: result.mean, "ci95" if key == "mean" else f"{key}_ci95": result.interval}


def _row(name: str, outcomes: dict[str, Outcome], baseline: str | None, optimum: float | None) -> Row:
    own = outcomes[name]
    row = {"name": name} | _figure("mean", own.scores)
    if own.margins is not None and own.wins is not None:
        row |= _figure("margin", own.margins) | _figure("win_rate", own.wins)
    else:
        row["bonus_rate"] = own.bonuses / len(own.scores)
        row["share_of_optimum"] = float(own.scores.mean()) / optimum if optimum else None
    if baseline:
        row |= _figure("difference", own.merit - outcomes[baseline].merit)
    return row | {"illegal": own.illegal}
