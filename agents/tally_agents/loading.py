"""Turn a name, a path or `module:factory` into an agent."""

import inspect
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from tally_agents.agent import Agent
from tally_agents.checkpoints import read_checkpoint
from tally_agents.errors import TallyError, first_line, require_extra, suggest
from tally_agents.fifteen.solver import solution
from tally_agents.games import FIFTEEN, GAMES, Game, find_game
from tally_agents.runs import Run

Spec = str | Path
SHIPPED = Path(__file__).with_name("shipped")
FACTORY = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def load(
    spec: Spec, game: str | None = None, *, seed: int = 0, allow_pickle: bool = False, **env_options: Any
) -> Agent:
    """Load an agent that plays from default observations and masks, whatever action mode it was trained in.

    Args:
        spec: A built-in name, a run folder, a checkpoint, a Stable-Baselines3 `.zip` or `module:factory`.
            `optimal@DIR` plays from a saved solution.
            A search takes its budget as in `lookahead@256`. A built-in name wins over a folder: write `./name`.
        game: `fifteen` or `tens`. By default a run's own game, else `fifteen`.
        seed: For agents that draw random numbers.
        allow_pickle: Allow a `.zip` that can only be loaded by unpickling it, which runs code from the file.
        env_options: The environment's options, such as `board_size`.
    """
    own_game, own_options = own_setting(spec) or ("fifteen", {})
    rules = find_game(game or own_game)
    options = rules.table_options((own_options if rules.name == own_game else {}) | env_options)
    if is_heuristic(spec, rules):
        return _heuristic(str(spec), rules, seed)
    if (folder := _solution_path(spec)) or spec == "optimal":
        if rules is not FIFTEEN:
            raise TallyError(f"{spec} plays {FIFTEEN.title}, not {rules.title}")
        return solution.saved(folder, **options) if folder else solution.solved_now(**options)
    if checkpoint := SHIPPED / f"{rules.name}-{spec}.safetensors" if spec in rules.trained else _checkpoint_path(spec):
        require_extra("train", f"playing {spec}")
        from tally_agents.ppo.agent import load_checkpoint_agent

        return load_checkpoint_agent(checkpoint, rules, options)
    if Path(spec).suffix == ".zip":
        require_extra("train", f"playing {spec}")
        from tally_agents.ppo.sb3_zip import load_zip_agent

        return load_zip_agent(Path(spec), rules, options, allow_pickle)
    if FACTORY.fullmatch(str(spec)):
        return _from_factory(str(spec), {"game": rules.name, "seed": seed, **options})
    if homes := games_of(spec):
        raise TallyError(f"{spec} plays {homes[0].title}, not {rules.title}: add --game {homes[0].name}")
    if Path(spec).suffix or len(Path(spec).parts) > 1:
        raise TallyError(f"{spec}: no such checkpoint or run folder")
    names = [*rules.heuristics, *rules.trained, *["optimal"] * (rules is FIFTEEN)]
    raise TallyError(f"no agent, run folder or checkpoint named {str(spec)!r}; {suggest(spec, names)}")


def is_heuristic(spec: object, game: Game) -> bool:
    return isinstance(spec, str) and spec.partition("@")[0] in game.heuristics


def games_of(spec: object) -> list[Game]:
    """The games that have a heuristic or a shipped agent of this name."""
    return [game for game in GAMES.values() if is_heuristic(spec, game) or spec in game.trained]


def own_setting(spec: object) -> tuple[str, dict[str, Any]] | None:
    """The game and options that a run, a checkpoint or a saved solution was made for. Other agents have none."""
    if not isinstance(spec, Spec) or games_of(spec) or spec == "optimal":
        return None
    if folder := _solution_path(spec):
        return FIFTEEN.name, solution.read_manifest(folder).model_dump(include={"board_size", "suits"})
    if path := _checkpoint_path(spec):
        config = read_checkpoint(path).header.config
        return config.game, config.env
    return None


def _solution_path(spec: Spec) -> Path | None:
    if isinstance(spec, str) and spec.startswith("optimal@"):
        return Path(spec.removeprefix("optimal@")).expanduser()
    return Path(spec) if solution.is_solution(Path(spec)) else None


def _checkpoint_path(spec: Spec) -> Path | None:
    path = Path(spec)
    if path.is_dir():
        return Run(path).checkpoint()
    return path if path.is_file() and path.suffix != ".zip" else None


def _heuristic(spec: str, game: Game, seed: int) -> Agent:
    name, has_budget, budget = spec.partition("@")
    if not has_budget:
        return game.heuristics[name](seed=seed)
    if name not in game.searches or not re.fullmatch(r"[1-9][0-9]{0,5}", budget):
        raise TallyError(f"{spec}: only a search takes a budget, from 1 to 999999, as in {game.searches[0]}@64")
    return game.heuristics[name](seed=seed, budget=int(budget))


def _from_factory(spec: str, offered: dict[str, Any]) -> Agent:
    """Call a user's factory with whichever of the offered arguments it takes."""
    module, name = spec.split(":")
    here = str(Path.cwd())
    if here not in sys.path:  # a console script does not look in the working folder, as `python` does
        sys.path.append(here)
    try:
        factory = getattr(import_module(module), name)
        wanted = inspect.signature(factory).parameters
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values())
        agent = factory(**{key: value for key, value in offered.items() if takes_all or key in wanted})
    except Exception as error:
        raise TallyError(f"cannot load {spec}: {type(error).__name__}: {first_line(error)}") from error
    if not isinstance(agent, Agent):
        raise TallyError(f"{spec} returned a {type(agent).__name__}, which has no act(observations, masks)")
    return agent
