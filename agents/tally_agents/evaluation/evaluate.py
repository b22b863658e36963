"""Compare agents on the same deals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tally_agents.agent import Agent
from tally_agents.errors import TallyError
from tally_agents.evaluation.play import Entrant, Schedule
from tally_agents.evaluation.results import Evaluation, Row
from tally_agents.evaluation.statistics import Estimate, estimate
from tally_agents.fifteen.optima import OPTIMA
from tally_agents.games import Game, find_game
from tally_agents.loading import Spec, is_heuristic, load, own_config
from tally_agents.progress import Bar, progress_bar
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
    allow_pickle: bool = False,
    progress: bool = False,
    **env_options: Any,
) -> Evaluation:
    """Play every agent on the same deals. If none of them is a heuristic, the fast heuristics are added.

    Args:
        agents: Whatever `load` takes, or agent objects: one, a list, or a dict by name.
        game: By default the first run's own, else `fifteen`. The same goes for its options.
        games: Games for each agent.
        seed: Chooses the deals. No seed gives deals that `train` uses.
        allow_pickle: As for `load`.
        progress: Show a progress bar on standard error.
        env_options: Options of the game, such as `board_size`.
    """
    specs = named(agents)
    schedule = plan(specs, game, games, seed, env_options)
    if not any(is_heuristic(spec, schedule.game) for spec in specs.values()):
        specs |= {name: name for name in schedule.game.fast_heuristics if name not in specs}
    entrants = enter(specs, schedule, allow_pickle)
    require_memory(f"keeping {games:,} scores", 8 * schedule.deals * (len(entrants) + 3))
    rows, scores = [], {}
    with progress_bar("Evaluating", schedule.deals * len(entrants), progress) as bar:
        for entrant in entrants:
            row, scores[entrant.name] = _solitaire(entrant, schedule, bar)
            rows.append(row)
    heuristics = [name for name, spec in specs.items() if is_heuristic(spec, schedule.game)]
    baseline = max(heuristics, key=lambda name: scores[name].mean(), default=None)
    for row in rows if baseline else ():
        difference = estimate(scores[row["name"]] - scores[str(baseline)])
        row |= {"difference": difference.mean, "difference_ci95": difference.interval}
    return Evaluation(schedule.game.name, schedule.options, seed, games, rows, baseline, _optimum(schedule), scores)


def validation_score(agent: Agent, game: Game, options: dict[str, Any], games: int, seed: int) -> Estimate:
    """The one figure by which training and sweeps compare policies."""
    schedule = Schedule(game, game.table_options(options), seed, games)
    return estimate(_solitaire(Entrant("policy", agent), schedule)[1])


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
    own = next(filter(None, map(own_config, specs.values())), None)
    rules = find_game(game or (own.game if own else "fifteen"))
    options = rules.table_options((own.env if own and own.game == rules.name else {}) | options)
    return Schedule(rules, options, seed, -(-games // options.get("num_players", 1)))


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


def _optimum(schedule: Schedule) -> float | None:
    return OPTIMA.get((schedule.options.get("board_size", 0), schedule.options.get("suits", 0)))


def _solitaire(entrant: Entrant, schedule: Schedule, bar: Bar | None = None) -> tuple[Row, Array]:
    scores, bonuses, illegal = np.empty(schedule.deals), 0, 0
    for chunk in schedule.play([entrant], np.zeros((1, 1), int)):
        scores[chunk.deals] = chunk.scores.ravel()
        bonuses += int((chunk.games["drawn"] == chunk.games["pack"]).sum())
        illegal += int(chunk.illegal.sum())
        if bar:
            bar.advance(len(chunk.scores))
    score, optimum = estimate(scores), _optimum(schedule)
    row = {"name": entrant.name, "mean": score.mean, "ci95": score.interval, "bonus_rate": bonuses / len(scores)}
    return row | {"illegal": illegal, "share_of_optimum": score.mean / optimum if optimum else None}, scores
