"""The agents that the page may choose from. A request can only pick one of these names: it never names a file."""

from collections.abc import Iterable
from functools import cache

from tally_agents.api.games import GAMES
from tally_agents.api.loading import NO_TRUST, Trust, load, resolve
from tally_agents.core.game import Game
from tally_agents.errors import TallyError, has_extra
from tally_env.core.types import Agent


class Roster:
    def __init__(self, specs: Iterable[str] = (), trust: Trust = NO_TRUST) -> None:
        """`specs` come from the command line. They are loaded now, so that a bad one stops the command."""
        self.own: dict[str, dict[str, Agent]] = {name: {} for name in GAMES}
        for spec in specs:
            source, errors = resolve(spec, trust), []
            games = [type(source.made_for)] if source.made_for else list(GAMES.values())
            for game in games:
                try:
                    self.own[game.name][spec] = source.build(game(), 0)
                except Exception as error:  # a user's factory may know only one of the games
                    errors.append(error)
            if len(errors) == len(games):
                raise errors[0]

    def names(self, game: type[Game]) -> list[str]:
        """Those named on the command line, then the built-in ones from the strongest down."""
        trained = game.trained if has_extra("train") else ()
        return list(dict.fromkeys([*self.own[game.name], *reversed([*game.heuristics, *trained])]))

    def agent(self, game: type[Game], name: str) -> Agent:
        if name not in self.names(game):
            raise TallyError(f"{game.title} has no agent {name[:80]!r} here; name other agents after tally play")
        if name not in self.own[game.name] and name in game.trained:
            return _shipped(name, game.name)
        return self.own[game.name].get(name) or game.heuristics[name](seed=0)


_shipped = cache(load)
