"""`evaluate`: from names and paths to agents, and on to the evaluator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tally_agents.api.configs import game_of, load_config
from tally_agents.api.loading import Spec, choose_game, is_heuristic, resolve
from tally_agents.core.agents import Entrant
from tally_agents.core.game import Game, Source
from tally_agents.errors import TallyError
from tally_agents.evaluation.comparison import compare
from tally_agents.evaluation.curves import Curves
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.results import Evaluation
from tally_agents.storage.files import require_writable, write_atomically
from tally_agents.storage.replays import make_replay
from tally_agents.storage.runs import Run
from tally_env.core.checks import whole_number
from tally_env.core.types import Agent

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
    sources = resolve_all(specs, allow_pickle)
    schedule = plan(choose_game(game, sources.values(), env_options), games, seed)
    rules = schedule.game
    if record:
        require_writable(Path(record))
        schedule = replace(schedule, recorded=[])
    if against is not None and rules.seats == 1:
        raise TallyError(f"{rules.title} has no opponents to play against: add --game tens")
    round_robin = rules.seats > 1 and len(specs) > 1 and against is None
    heuristics = [name for name, spec in specs.items() if is_heuristic(spec, rules)]
    if not round_robin and not heuristics:
        heuristics = [name for name in rules.fast_heuristics() if name not in specs]
        sources |= {name: resolve(name) for name in heuristics}
    entrants, opponent = enter(sources, schedule), None
    if rules.seats > 1 and not round_robin:
        (opponent,) = enter(resolve_all(named([against or rules.yardstick]), allow_pickle), schedule)
    result = compare(entrants, opponent, schedule, heuristics, progress)
    if record and schedule.recorded:
        write_atomically(Path(record), make_replay(rules, seed, schedule.recorded).model_dump_json() + "\n")
    return replace(result, runs={name: source.run for name, source in sources.items() if source.run})


def learning_curves(runs: Mapping[str, Path]) -> list[Curves]:
    """The runs' evaluations during training, grouped by the setting that they were evaluated in."""
    groups: dict[tuple[Game, int], Curves] = {}
    for name, folder in runs.items():
        config, curve = load_config(Run(folder).config_file), Run(folder).curve()
        if curve:
            game = game_of(config)
            setting = (game.with_rules(game.options), config.evaluation.games)
            groups.setdefault(setting, Curves(*setting, {})).lines[name] = curve
    return list(groups.values())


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


def resolve_all(specs: Mapping[str, Spec | Agent], allow_pickle: bool) -> dict[str, Source]:
    return {name: _source(name, spec, allow_pickle) for name, spec in specs.items()}


def _source(name: str, spec: Spec | Agent, allow_pickle: bool) -> Source:
    if isinstance(spec, Spec):
        return resolve(spec, allow_pickle)
    if not isinstance(spec, Agent):
        raise TallyError(f"{name} is not an agent: it has no act(observations, masks)")
    return Source(lambda game, seed: spec)


def plan(game: Game, games: int, seed: int) -> Schedule:
    return Schedule.of(game, whole_number("seed", seed, 0, 2**64 - 1), whole_number("games", games, 1))


def enter(sources: Mapping[str, Source], schedule: Schedule) -> list[Entrant]:
    """Build every agent before any of them plays, so that a bad one fails at once."""
    return [Entrant(name, source.build(schedule.game, schedule.seed)) for name, source in sources.items()]
