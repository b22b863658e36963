"""Training configs, checked against their games."""

from pathlib import Path
from typing import Any

from tally_agents.api.games import find_game
from tally_agents.core.config import Config, DQNSettings
from tally_agents.core.game import Game
from tally_agents.core.imports import REFERENCE
from tally_agents.core.schema import validated
from tally_agents.errors import TallyError, suggest
from tally_agents.storage.settings import nested, read_settings, with_changes

# The table of algorithms. Each has a section of the config under its name, and imports torch.
ALGORITHMS = {"ppo": "tally_agents.algorithms.ppo:PPO", "dqn": "tally_agents.algorithms.dqn:DQN"}


def game_of(config: Config) -> Game:
    return validated(find_game(config.game), config.env, "env")


def checked_config(config: Config, source: object) -> Config:
    try:
        return _with_algorithm_checked(game_of(config).checked_config(config))
    except TallyError as error:
        raise TallyError(f"{source}: {error}") from None


def _with_algorithm_checked(config: Config) -> Config:
    """Refuse the settings of an algorithm that is not in use."""
    if REFERENCE.fullmatch(config.algorithm):
        return config
    if config.algorithm not in ALGORITHMS:
        choices = suggest(config.algorithm, [*ALGORITHMS, "module:Class"])
        raise TallyError(f"algorithm: {config.algorithm!r} is not a choice; {choices}")
    for section in {*ALGORITHMS, "algorithm_args"} - {config.algorithm}:
        if getattr(config, section) != Config.model_fields[section].default:
            raise TallyError(f"{section} has no effect with algorithm {config.algorithm}: remove it, or set it to null")
    if config.algorithm == "ppo":
        return config
    game_of(config).require_discrete("dqn")
    return config.model_copy(update={"dqn": config.dqn or DQNSettings()})


def load_config(source: str | Path | dict[str, Any], changes: dict[str, Any] | None = None) -> Config:
    """The config in a file, under a shipped name or in a dict, with some dotted keys replaced."""
    settings, name = (source, "config") if isinstance(source, dict) else (read_settings(source), source)
    if not isinstance(changes, dict | None):
        raise TallyError("changes must be a dict of dotted keys, such as {'ppo.n_epochs': 4}")
    settings, changes = nested(settings, name), changes or {}
    if changes.get("init"):  # like any change it wins over the file, whose network it replaces
        settings.pop("policy", None)
    return checked_config(validated(Config, with_changes(settings, changes), name), name)
