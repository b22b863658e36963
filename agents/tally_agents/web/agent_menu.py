"""The agents that the page may choose from. A request can only pick one of their names, and can never name a file."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tally_agents.api.games import GAMES
from tally_agents.api.loading import built_in, resolve
from tally_agents.api.trust import NO_TRUST, Trust
from tally_agents.core.agents import NamedAgent
from tally_agents.core.browser_table import View
from tally_agents.core.game import Game
from tally_agents.core.sources import Name, Source
from tally_agents.errors import TallyError
from tally_env.core.types import Agent

LONGEST_QUOTED_NAME = 80  # characters


class UserAgent(NamedTuple):
    """An agent that the user named on the command line."""

    source: Source
    first_copy: Agent  # built when the server started
    lock: threading.Lock  # taken only if the source gives that same copy every time


class AgentMenu:
    """The built-in agents, and those that the user named on the command line.

    Agents are not safe to share between threads, so each game gets its own copies. A plain function cannot be copied,
    and nor can an agent whose factory always returns the same object. Games take turns with such an agent.

    Args:
        specs: The agents from the command line. They are loaded at once, so that a bad one stops the command.
    """

    def __init__(self, specs: Iterable[str] = (), trust: Trust = NO_TRUST) -> None:
        self.user_agents: dict[str, dict[str, UserAgent]] = {name: {} for name in GAMES}  # by game, then by spec
        for spec in specs:
            self._add(spec, resolve(spec, trust))

    def _add(self, spec: str, source: Source) -> None:
        """Offer a user's agent in every game that it can be built for, which must be at least one."""
        if trained_on := source.made_for:
            games = [trained_on.with_rules(trained_on.variant)]
        else:
            games = [game_class() for game_class in GAMES.values()]
        lock = threading.Lock()
        errors = []
        for game in games:
            try:
                self.user_agents[game.name][spec] = UserAgent(source, source.build(game, 0), lock)
            except Exception as error:  # a user's factory may know only one of the games
                errors.append(error)
        if len(errors) == len(games):
            raise errors[0]

    def names(self, game_class: type[Game]) -> list[str]:
        """Return the names of the user's agents, and then those of the built-in agents from the strongest down."""
        return list(dict.fromkeys([*self.user_agents[game_class.name], *_strongest_first(game_class)]))

    def view(self, game_class: type[Game]) -> View:
        """Return one game's menu for the page, with the agents that give hints and take the seats by default."""
        user_agents = self.user_agents[game_class.name]
        built_ins = _strongest_first(game_class)
        quick_built_ins = [name for name in built_ins if not game_class.built_ins[name].is_search]
        variants = {
            name: trained_on.description
            for name, user_agent in user_agents.items()
            if (trained_on := user_agent.source.made_for) and trained_on.variant
        }
        return {
            "names": self.names(game_class),
            "descriptions": {name: agent.description for name, agent in game_class.built_ins.items()},
            "adviser": built_ins[0],
            "player": [*user_agents, *quick_built_ins][0],
            "trained_on": variants,
        }

    def game_for(self, game_class: type[Game], names: list[str]) -> Game:
        """Return a game with a seat for each of these agents, and the rules that the first run among them learnt."""
        user_agents = self.user_agents[game_class.name]
        sources = (user_agents[name].source for name in names if name in user_agents)
        variant = next((source.made_for.variant for source in sources if source.made_for), {})
        return game_class.with_rules(game_class.with_seats(len(names)).options | variant)

    def named_agents(self, game: Game, names: list[str]) -> list[NamedAgent]:
        """Build new copies of these agents. Seats that have the same name share one copy."""
        agents = {name: self._build(game, name) for name in dict.fromkeys(names)}
        return [NamedAgent(name, agents[name]) for name in names]

    def _build(self, game: Game, name: str) -> Agent:
        if name not in self.names(type(game)):
            raise TallyError(
                f"{game.title} has no agent {name[:LONGEST_QUOTED_NAME]!r} here; name other agents after tally play"
            )
        if name in self.user_agents[game.name]:
            return self.user_agents[game.name][name].source.build(game, 0)
        return built_in(Name.of(name)).build(game, 0)

    @contextmanager
    def locking(self, game: Game, named_agents: list[NamedAgent]) -> Iterator[None]:
        """Hold the lock of each of these agents that is shared with other games, because it could not be copied."""
        agents = {named.name: named.agent for named in named_agents}
        with ExitStack() as stack:
            # The locks are always taken in the same order, which rules out a deadlock.
            for name, user_agent in self.user_agents[game.name].items():
                is_shared = name in agents and agents[name].act == user_agent.first_copy.act
                if is_shared:
                    stack.enter_context(user_agent.lock)
            yield


def _strongest_first(game_class: type[Game]) -> list[str]:
    """Return the names of a game's built-in agents, from the strongest down."""
    return list(game_class.built_ins)[::-1]
