"""Turns what a user names as an agent (a built-in name, a path, `module:factory` or an object) into an agent.

That takes two steps. `resolve` finds out what the name stands for, and returns a `Source`. Once the game has been
chosen, which can depend on what the agent was trained on, `Source.build` makes the agent.
"""

import inspect
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tally_agents.api.configs import algorithm_in
from tally_agents.api.games import DEFAULT_GAME, GAMES, find_game
from tally_agents.api.optimal_agent import OPTIMAL, optimal_source
from tally_agents.api.sb3_models import model_source, names_a_zip, zip_source
from tally_agents.api.trust import NO_TRUST, Importable, Trust
from tally_agents.core.agents import FunctionAgent
from tally_agents.core.game import Game
from tally_agents.core.sources import Name, Source
from tally_agents.errors import (
    OtherGameError,
    TallyError,
    offering_the_other_game,
    option,
    suggest,
    users_code,
)
from tally_agents.language.chat import CHAT, ChatModel
from tally_agents.language.text_agent import TextAgent
from tally_agents.storage.checkpoints import Checkpoint, read_checkpoint
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import Run
from tally_agents.user_code import REFERENCE, imported
from tally_env.core.checks import whole_number
from tally_env.core.types import Agent, Array

Spec = str | Path  # a built-in agent's name, a path, or `module:factory`
Playable = Spec | Agent | Callable[[Array, Array], Array] | Any  # `Any` stands for a Stable-Baselines3 model

SEARCH_BUDGET = re.compile(r"[1-9][0-9]{0,5}")  # the 64 in `lookahead@64`


@offering_the_other_game()
def load(
    spec: Playable,
    game: str | None = None,
    *,
    seed: int = 0,
    sample: bool = False,
    allow_pickle: bool = False,
    allow_import: Importable = False,
    **env_options: Any,
) -> Agent:
    """Load an agent that plays from default observations and masks, whatever action mode it was trained in.

    Args:
        spec: A built-in name, a run folder, a checkpoint, a Stable-Baselines3 `.zip` or `module:factory`.
            It may also be a Stable-Baselines3 model in memory, or a function of observations and masks.
            `chat@MODEL` is a language model behind the server at `OPENAI_BASE_URL`.
            `optimal@DIR` plays from a saved solution.
            A search takes its budget after an `@`, as in `lookahead@256`.
            For a folder that has the name of a built-in agent, write `./name`.
        game: `fifteen` or `tens`. The default is the game that the agent was trained on, or else `fifteen`.
        seed: Seeds an agent that draws random numbers.
        sample: Draw a trained policy's actions from its distribution, rather than play the likeliest.
        allow_pickle: Allow a `.zip` that can only be loaded by unpickling it, which runs code from the file.
        allow_import: Allow a checkpoint to import the module of its network. A list allows just those `module:Class`es.
        env_options: The environment's options, such as `board_size`.
    """
    source = resolve(spec, Trust(allow_pickle, allow_import), sample)
    if sample:
        require_a_policy([source])
    chosen_game = choose_game(game, [source], env_options)
    return source.build(chosen_game, whole_number("seed", seed, 0))


def require_a_policy(sources: Iterable[Source]) -> None:
    """Raise an error if none of these agents can sample its actions, since the user has asked for sampling."""
    if not any(source.is_policy for source in sources):
        lacking = "a heuristic, a DQN or your own agent has none"
        raise TallyError(f"{option('sample', True)} needs a policy with a distribution: {lacking}")


def choose_game(name: str | None, sources: Iterable[Source], options: dict[str, Any]) -> Game:
    """Return the game to play, with its options.

    If the caller leaves out the name or an option, it comes from the first agent that was made for a game.
    """
    agents_game = next((source.made_for for source in sources if source.made_for), None)
    if name is None:
        name = agents_game.name if agents_game else DEFAULT_GAME
    game_class = find_game(name)
    _refuse_options_of_other_games(game_class, options)
    game_class.check_interface(options)
    agents_options = agents_game.options if isinstance(agents_game, game_class) else {}
    return game_class.with_rules(agents_options | options)


def _refuse_options_of_other_games(game_class: type[Game], options: Iterable[str]) -> None:
    """Say which game an option belongs to, since someone who gives it has most likely forgotten to name that game."""
    for key in options:
        owner = next((other for other in GAMES.values() if key in other.model_fields), None)
        if owner and key not in game_class.model_fields and key not in game_class.interface:
            raise TallyError(
                f"{key} is an option of {owner.title}, and the game is {game_class.title}: "
                f"choose the game {owner.name!r}, or leave the option out"
            )


def resolve(spec: Playable, trust: Trust = NO_TRUST, sample: bool | None = None) -> Source:
    """Find out what a spec names, and return the `Source` that builds the agent. A checkpoint is read here, once.

    `sample` says whether a policy samples its actions, or plays its likeliest. With None, only a policy that was
    trained without masks samples. Its likeliest action may be illegal, and it would repeat that action until the game
    is truncated.
    """
    if not isinstance(spec, Spec):
        return _object_source(spec, sample)
    name = Name.of(spec)
    path = user_path(spec)
    built_in_names = _built_in_names()
    if name.word in built_in_names:
        _warn_if_also_a_path(str(spec))
        if name.word != OPTIMAL:
            return built_in(name, sample)
    if name.word == CHAT and (name.argument is not None or not path.exists()):
        model = ChatModel(name.argument or "")
        return _object_source(TextAgent(model, list(GAMES.values()), model.settings.list_moves), sample)
    if source := optimal_source(name, path):
        return source
    if path.is_dir():
        run = Run(path)
        return _checkpoint_source(run.checkpoint(), trust, sample, path if run.exists() else None)
    if names_a_zip(spec):
        return zip_source(spec, trust.allow_pickle, sample)
    if path.suffix == ".py":
        raise TallyError(f"{spec} is a Python file: name the class or function in it, as in {path.stem}:MyAgent")
    if path.is_file():
        return _checkpoint_source(path, trust, sample)
    if REFERENCE.fullmatch(str(spec)):
        return Source(partial(_from_factory, str(spec)))
    if Path(f"{path}.zip").is_file():
        raise TallyError(f"{spec}: no such file; did you mean {spec}.zip?")
    if path.suffix or len(path.parts) > 1:
        raise TallyError(f"{spec}: no such checkpoint or run folder")
    raise TallyError(f"no agent, run folder or checkpoint named {str(spec)!r}; {suggest(spec, built_in_names)}")


def _built_in_names() -> list[str]:
    """Return the names of every game's built-in agents, each once."""
    names = [name for game in GAMES.values() for name in game.built_ins]
    return list(dict.fromkeys([*names, OPTIMAL]))


def _warn_if_also_a_path(spec: str) -> None:
    """Warn that a built-in agent's name hides a file or folder of the same name."""
    if Path(spec).exists():
        warnings.warn(f"{spec} means the built-in agent: for the one in this folder, write ./{spec}", stacklevel=1)


def built_in(name: Name, sample: bool | None = None) -> Source:
    """Return the source of a built-in agent. Several games may each have an agent of this name."""
    games_with_agent = [game for game in GAMES.values() if name.word in game.built_ins]
    is_trained = any(name.word in game.built_ins.trained for game in games_with_agent)
    samples = is_trained and bool(sample)  # the shipped policies were all trained with masks, so None means no
    build = partial(_build_built_in, name, games_with_agent[0], samples)
    is_search = games_with_agent[0].built_ins[name.word].is_search
    return Source(build, is_policy=is_trained, samples=samples, built_in=name.word, is_quick=not is_search)


def _object_source(candidate: Any, sample: bool | None) -> Source:
    """Return the source for an object in memory: an agent, a Stable-Baselines3 model or a function."""
    name = name_of(candidate)
    if isinstance(candidate, type):
        raise TallyError(f"{name} is a class: pass an instance, {name}()")
    if isinstance(candidate, TextAgent):
        return Source(lambda game, seed: candidate.playing(game), made_for=candidate.game)
    if isinstance(candidate, Agent):
        return Source(lambda game, seed: candidate)
    if all(hasattr(candidate, attribute) for attribute in ("predict", "observation_space", "action_space")):
        return model_source(name, candidate, sample)
    if callable(candidate):
        return Source(lambda game, seed: FunctionAgent(candidate))
    raise TallyError(f"{name} is not an agent: it has no act(observations, masks)")


def name_of(spec: Playable) -> str:
    """Return the name by which results and messages refer to an agent."""
    return str(spec) if isinstance(spec, Spec) else getattr(spec, "__name__", type(spec).__name__)


def stored_name(spec: object) -> str:
    """Return the string that a config stores for an agent. An object in memory has none, and is refused."""
    if not isinstance(spec, Spec):
        raise TallyError(
            f"a config cannot hold {name_of(spec)}, which is a Python object: give a built-in name, "
            "a path or module:factory"
        )
    return spec if isinstance(spec, str) else str(spec.absolute())  # a `Path` never stands for a built-in agent


def _build_built_in(name: Name, agents_game: type[Game], sample: bool, game: Game, seed: int) -> Agent:
    """Build a built-in agent for `game`. If `game` has none of this name, the error points to `agents_game`."""
    agent = game.built_ins.get(name.word)
    if agent is None:
        raise OtherGameError(f"{name.word} plays {agents_game.title}, not {game.title}", agents_game.name)
    if name.argument is not None and not (agent.is_search and SEARCH_BUDGET.fullmatch(name.argument)):
        raise TallyError(
            f"{name.word}@{name.argument}: only a search agent takes a budget, from 1 to 999999, as in NAME@64"
        )
    budget = {"budget": int(name.argument)} if name.argument else {}
    if agent.checkpoint is None:  # a heuristic, or a search without a network
        assert agent.make, "a built-in agent has a checkpoint or a make function"
        return agent.make(seed=seed, **budget)
    if agent.make is None:  # a trained agent
        return _checkpoint_source(agent.checkpoint, NO_TRUST, sample).build(game, seed)
    guide = _checkpoint_source(agent.checkpoint, NO_TRUST, sample=False).build(game, seed)
    return agent.make(guide, seed=seed, **budget)  # a search that a trained agent guides


def checkpoint_of(spec: str, game: Game) -> Checkpoint:
    """Read the checkpoint that a spec names: a trained built-in agent, a run folder or a checkpoint file."""
    path = game.built_ins.trained.get(spec) or user_path(spec)
    if not path.exists() or Name.of(spec).word in game.built_ins.heuristics or path.suffix == ".zip":
        choices = ", ".join(["a run folder", "a checkpoint", *game.built_ins.trained])
        raise TallyError(f"{spec!r} is none of these: {choices}")
    if spec in game.built_ins.trained:
        _warn_if_also_a_path(spec)
    return read_checkpoint(Run(path).checkpoint() if path.is_dir() else path)


def _checkpoint_source(path: Path, trust: Trust, sample: bool | None, run: Path | None = None) -> Source:
    """Return the source of the agent in a checkpoint file. `run` is the run folder, if the user named one."""
    checkpoint = read_checkpoint(path)
    algorithm = algorithm_in(checkpoint)
    for reference in algorithm.imports_to_play():
        trust.require_import(path, reference)
    if run and not checkpoint.header.timesteps:
        warnings.warn(f"{run} has saved no training yet, so it plays with the weights that it began with", stacklevel=1)
    trained_on = algorithm.game
    if sample is None:
        sample = not algorithm.config.masking
    is_sampled = algorithm.has_distribution and sample

    def build(game: Game, seed: int) -> Agent:
        if trained_on.name != game.name:
            raise TallyError(f"{path} plays {trained_on.title}, not {game.title}")
        policy = algorithm.player(checkpoint.section("policy"), path, seed if is_sampled else None)
        try:
            return trained_on.policies.adapted(policy, game, is_sampled)
        except TallyError as error:
            raise TallyError(f"{path} {error}") from None

    return Source(build, trained_on, run, is_policy=algorithm.has_distribution, samples=is_sampled, is_quick=True)


def _from_factory(spec: str, game: Game, seed: int) -> Agent:
    """Build an agent from a user's `module:factory`.

    The factory is given whichever of `game`, `seed` and the game's options it accepts. A function whose first two
    arguments are `observations` and `masks` is not a factory: it is used as the agent's `act`.
    """
    factory = imported(spec)
    arguments = {"game": game.name, "seed": seed, **game.options}
    with suppress(ValueError):  # a function that is written in C may have no signature
        parameters = inspect.signature(factory).parameters
        if list(parameters)[:2] == ["observations", "masks"]:
            return FunctionAgent(factory)
        takes_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        if not takes_any_keyword:
            arguments = {key: value for key, value in arguments.items() if key in parameters}
    with users_code(f"the agent {spec}"):
        agent = factory(**arguments)
    if not isinstance(agent, Agent):
        raise TallyError(f"{spec} returned a {type(agent).__name__}, which has no act(observations, masks)")
    return agent.playing(game) if isinstance(agent, TextAgent) else agent
