"""Loads training configs: checks each against its game and its algorithm, and fills in the defaults."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pydantic import create_model

from tally_agents.algorithms.custom import CustomAlgorithm
from tally_agents.algorithms.dqn import DQN
from tally_agents.algorithms.ppo import PPO
from tally_agents.algorithms.sb3 import SB3Algorithm, zoo
from tally_agents.algorithms.sb3.class_names import LIBRARY_CLASS, SB3, untrusted_classes
from tally_agents.algorithms.td import TD
from tally_agents.api.games import DEFAULT_GAME, find_game
from tally_agents.core.config import Config, SelfPlaySettings
from tally_agents.core.game import Game
from tally_agents.core.learner import Algorithm, by_default
from tally_agents.core.schema import validated
from tally_agents.envs.wrappers import imports_of
from tally_agents.errors import TallyError, suggest
from tally_agents.storage.checkpoints import Checkpoint
from tally_agents.storage.config_files import ConfigSource, GivenConfig, with_changes
from tally_agents.storage.runs import Run
from tally_agents.user_code import REFERENCE, imported
from tally_env.core.checks import InputError

# The built-in algorithms, by the name of their section in a config. A new algorithm adds a line here.
ALGORITHMS: dict[str, type[Algorithm]] = {
    "ppo": PPO,
    "dqn": DQN,
    "td": TD,
    SB3: SB3Algorithm,
}
DEFAULT_ALGORITHM = "ppo"


class _ConfigWithDefaults(Config):
    game: str = DEFAULT_GAME
    algorithm: str = DEFAULT_ALGORITHM

    @property
    def algorithm_section(self) -> str:
        """The key under which the algorithm's settings are. All of Stable-Baselines3's algorithms share one."""
        return SB3 if LIBRARY_CLASS.fullmatch(self.algorithm) else self.algorithm


@cache
def _config_class(*algorithms: tuple[str, type[Algorithm]]) -> type[Config]:
    """Make the class of configs that have a section for each of these algorithms."""
    sections: Any = {name: (algorithm.section, algorithm.section()) for name, algorithm in algorithms}
    return create_model("Config", __base__=_ConfigWithDefaults, **sections)


def load_config(source: ConfigSource | GivenConfig, changes: dict[str, Any] | None = None) -> Config:
    """Load a config that a user gives, check it, and fill in its defaults.

    Args:
        source: A file, a shipped config's name, a dict, or any of those after it has been read.
        changes: Settings to replace, by dotted key.
    """
    given = source if isinstance(source, GivenConfig) else GivenConfig.read(source)
    settings = dict(given.settings)
    changes = changes or {}
    if changes.get("init") and not settings.get("init"):
        # The config's network was meant for training from scratch. A warm start brings its own.
        policy = settings.pop("policy", None)
        if isinstance(policy, dict) and "freeze" in policy:
            settings["policy"] = {"freeze": policy["freeze"]}
    # A plain dict may come from a stranger's run folder, so the class that it names must not be imported here.
    importable = None if isinstance(source, dict) else settings.get("algorithm")
    algorithm = str(changes.get("algorithm", settings.get("algorithm")))
    may_be_sb3 = algorithm == importable or LIBRARY_CLASS.fullmatch(algorithm)
    if may_be_sb3:  # before the changes, so that a change can replace a setting that one of RL Zoo's keys gave
        settings = _without_zoo_forms(settings, algorithm, given.name, may_replace=False)
    settings = with_changes(settings, changes)
    if may_be_sb3:
        settings = _without_zoo_forms(settings, algorithm, given.name, may_replace=True)
    return _resolve(settings, given.name, is_stored=False)


def _without_zoo_forms(settings: dict[str, Any], algorithm: str, source: object, may_replace: bool) -> dict[str, Any]:
    """Translate RL Zoo's forms, if the algorithm is one of Stable-Baselines3's. See `zoo.translated`."""
    if not (zoo.has_zoo_forms(settings.get("algorithm_args")) and is_sb3_class(algorithm)):
        return settings
    declared = () if LIBRARY_CLASS.fullmatch(algorithm) else inspect.signature(imported(algorithm)).parameters
    with _naming(source):
        return zoo.translated(settings, declared, may_replace)


def is_sb3_class(algorithm: str) -> bool:
    """Return whether an algorithm is one of Stable-Baselines3's, or a subclass. This imports a user's class."""
    if LIBRARY_CLASS.fullmatch(algorithm):
        return True
    ancestors = getattr(imported(algorithm), "__mro__", ()) if REFERENCE.fullmatch(algorithm) else ()
    return any(ancestor.__module__.startswith("stable_baselines3.") for ancestor in ancestors)


def stored_config(settings: Any, source: object) -> Config:
    """Load the config that a checkpoint, a run folder or a sweep stored. `source` names it in any error."""
    return _resolve(settings, source, is_stored=True)


def config_of_run(run: Run) -> Config:
    """Load the `config.yaml` of a run folder."""
    return stored_config(GivenConfig.read(run.config_file).settings, run.config_file)


def game_of(config: Config) -> Game:
    """Return the game as the config's policy sees it and acts in it."""
    return _for_the_policy(_named_game(config), config)


def algorithm_of(config: Config, is_sb3: bool = False) -> Algorithm:
    """Build a config's algorithm, which also holds the config's game.

    `is_sb3` says that a user's class is a subclass of Stable-Baselines3's, which only an import can show.
    """
    algorithm_class = SB3Algorithm if is_sb3 else _algorithm_class(config)
    return algorithm_class.for_config(config, game_of(config))


def algorithm_in(checkpoint: Checkpoint) -> Algorithm:
    """Build the algorithm that can play a checkpoint's weights."""
    header = checkpoint.header
    return algorithm_of(stored_config(header.config, checkpoint.path), is_sb3=header.method == SB3)


def possible_imports(config: Config) -> list[str]:
    """List the values in a config that may be a `module:name`, and so may make a run import a user's code."""
    opponents = config.self_play.opponents if config.self_play else ()
    classes = [config.policy.kind, *untrusted_classes(config), *imports_of(config.wrappers)]
    return [*classes, config.evaluation.against or "", *opponents]


def _resolve(settings: Any, source: object, is_stored: bool) -> Config:
    """Turn nested settings into a config that can work. Every default is filled in here, and nowhere later."""
    config = validated(_config_class(*ALGORITHMS.items()), settings, source)
    with _naming(source):
        return completed(config, is_stored)


@contextmanager
def _naming(source: object) -> Iterator[None]:
    """Put the name of a config before the message of any error in it."""
    try:
        yield
    except (TallyError, InputError) as error:
        raise TallyError(f"{source}: {error}") from None


def completed(config: Config, is_stored: bool = False) -> Config:
    """Fill in the defaults that depend on a config's game, algorithm and policy, and check that it can work."""
    game = _named_game(config)
    config = config.model_copy(update={"action_distribution": _action_distribution(config, game, is_stored)})
    game = _for_the_policy(game, config)

    algorithm_class = _algorithm_class(config)
    if is_stored:
        config = algorithm_class(config, game).as_once_stored()
    config = algorithm_class.for_config(config, game).completed()
    _refuse_unused_sections(config)
    algorithm_class.for_config(config, game).check()

    if config.evaluation.against and game.seats == 1:
        raise TallyError(f"evaluation.against needs opponents, and {game.title} has one player")
    self_play = _self_play_in(game, config.self_play) if config.self_play else None
    return config.model_copy(update={"env": game.model_dump(), "self_play": self_play})


def _named_game(config: Config) -> Game:
    return validated(find_game(config.game), config.env, "env")


def _for_the_policy(game: Game, config: Config) -> Game:
    return game.with_categorical_actions() if config.action_distribution == "categorical" else game


def _algorithm_class(config: Config) -> type[Algorithm]:
    if config.algorithm not in ALGORITHMS and not REFERENCE.fullmatch(config.algorithm):
        choices = [*(name for name in ALGORITHMS if name != SB3), "module:Class"]
        raise TallyError(f"algorithm: {config.algorithm!r} is not a choice; {suggest(config.algorithm, choices)}")
    return ALGORITHMS.get(config.algorithm_section, CustomAlgorithm)


def _action_distribution(config: Config, game: Game, is_stored: bool) -> str | None:
    """Return the config's `action_distribution` or its default, or None if the game's action is no vector of bits.

    A stored config that lacks the key is from release 0.1, whose policies all chose each bit by itself.
    """
    has_vector_actions = game.with_categorical_actions() is not game
    if not has_vector_actions:
        if config.action_distribution == "bernoulli":
            raise TallyError("action_distribution 'bernoulli' needs an action that is a vector, as in subset mode")
        return None
    default = "categorical" if config.masking and not is_stored else "bernoulli"
    return config.action_distribution or default


def _refuse_unused_sections(config: Config) -> None:
    """Refuse settings for another algorithm than the config's, since they would have no effect."""
    if config.algorithm_section not in ALGORITHMS:
        return  # a user's learner may read any section
    used = (SB3, "algorithm_args") if config.algorithm_section == SB3 else (config.algorithm_section,)
    for section in (*ALGORITHMS, "algorithm_args"):
        if section not in used and getattr(config, section) != type(config).model_fields[section].default:
            raise TallyError(f"{section} has no effect with algorithm {config.algorithm}: remove it, or set it to null")


def _self_play_in(game: Game, settings: SelfPlaySettings) -> SelfPlaySettings:
    """Check the section `self_play` against a game, and fill in the defaults that depend on the game."""
    self_play = game.training.self_play
    if not self_play:
        raise TallyError(f"self_play needs opponents, and {game.title} has no self-play")
    return self_play.checked(by_default(settings, opponents=settings.opponents | {game.yardstick: 1}))
