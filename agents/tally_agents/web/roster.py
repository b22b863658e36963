"""The agents that the page may choose from. A request can only pick one of these names: it never names a file."""

from collections.abc import Iterable
from functools import cache

from tally_agents.agent import Agent
from tally_agents.errors import TallyError, has_extra
from tally_agents.games import GAMES, Game
from tally_agents.loading import load, own_setting


class Roster:
    def __init__(self, specs: Iterable[str] = ()) -> None:
        """`specs` come from the command line. They are loaded now, so that a bad one stops the command."""
        self.own: dict[str, dict[str, Agent]] = {name: {} for name in GAMES}
        for spec in specs:
            setting, errors = own_setting(spec), []
            games = [GAMES[setting[0]]] if setting else list(GAMES.values())
            for game in games:
                try:
                    self.own[game.name][spec] = load(spec, game.name, **game.table_options({}))
                except TallyError as error:
                    errors.append(error)
            if len(errors) == len(games):
                raise errors[0]

    def names(self, game: Game) -> list[str]:
        """Those named on the command line, then the built-in ones from the strongest down."""
        trained = game.trained if has_extra("train") else ()
        return list(dict.fromkeys([*self.own[game.name], *reversed([*game.heuristics, *trained])]))

    def agent(self, game: Game, name: str) -> Agent:
        if name not in self.names(game):
            raise TallyError(f"{game.title} has no agent {name[:80]!r} here; name other agents after tally play")
        if name not in self.own[game.name] and name in game.trained:
            return _shipped(name, game.name)
        return self.own[game.name].get(name) or game.heuristics[name](seed=0)


_shipped = cache(load)
