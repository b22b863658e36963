"""Lists what ships with the package: the configs and the built-in agents."""

from typing import NamedTuple

from tally_agents.errors import TallyError, suggest
from tally_agents.storage.config_files import read_settings, shipped_configs


class Entry(NamedTuple):
    """One shipped config, or one built-in agent."""

    name: str
    game: str
    description: str


def list_configs() -> list[Entry]:
    """List the shipped configs. A config's description is the comment on its first line."""
    entries = []
    shipped = shipped_configs()
    for name, path in shipped.items():
        settings = read_settings(path)
        if "base" in settings:  # a sweep, whose game is that of the config that it tunes
            settings = read_settings(shipped[settings["base"]])
        first_line = path.read_text(encoding="utf-8").splitlines()[0]
        entries.append(Entry(name, str(settings["game"]), first_line.removeprefix("# ")))
    return entries


def list_agents() -> list[Entry]:
    """List each game's built-in agents, from the weakest to the strongest."""
    # The games import Numba, which takes a second or so. Listing the configs does without it.
    from tally_agents.api.games import GAMES
    from tally_agents.api.optimal_agent import OPTIMAL
    from tally_agents.games.fifteen.game import Fifteen

    entries = []
    for game in GAMES.values():
        entries += [Entry(name, game.name, agent.description) for name, agent in game.built_ins.items()]
        if game is Fifteen:
            entries.append(Entry(OPTIMAL, game.name, "Plays perfectly. With four suits, it needs a saved solution."))
    return entries


def config_text(name: str) -> str:
    """Return a shipped config as it is written, with its comments."""
    shipped = shipped_configs()
    path = shipped.get(name.removesuffix(".yaml"))
    if path is None:
        raise TallyError(f"no shipped config is named {name!r}; {suggest(name, shipped)}")
    return path.read_text(encoding="utf-8")
