"""Training configs, checked against their games."""

from pathlib import Path
from typing import Any

from tally_agents.api.games import find_game
from tally_agents.core.config import Config
from tally_agents.core.game import Game
from tally_agents.core.schema import validated
from tally_agents.errors import TallyError
from tally_agents.storage.settings import nested, read_settings, with_changes


def game_of(config: Config) -> Game:
    return validated(find_game(config.game), config.env, "env")


def checked_config(config: Config, source: object) -> Config:
    try:
        return game_of(config).checked_config(config)
    except TallyError as error:
        raise TallyError(f"{source}: {error}") from None


def load_config(source: str | Path | dict[str, Any], changes: dict[str, Any] | None = None) -> Config:
    """The config in a file, under a shipped name or in a dict, with some dotted keys replaced."""
    settings, name = (source, "config") if isinstance(source, dict) else (read_settings(source), source)
    if not isinstance(changes, dict | None):
        raise TallyError("changes must be a dict of dotted keys, such as {'ppo.n_epochs': 4}")
    return checked_config(validated(Config, with_changes(nested(settings, name), changes or {}), name), name)
