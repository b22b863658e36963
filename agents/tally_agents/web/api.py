"""What the page can ask for. Each method takes one validated request and returns JSON."""

import copy
import secrets
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictInt

from tally_agents.api.games import GAMES, find_game
from tally_agents.core.agents import Entrant
from tally_agents.core.game import Game
from tally_agents.core.schema import Model
from tally_agents.core.table import Table, View
from tally_agents.errors import TallyError
from tally_agents.web import watch
from tally_agents.web.roster import Roster

MAX_GAMES = 100  # past this, the game left alone for longest is dropped


class UnknownGameError(TallyError):
    """The server has no game with this id."""


class Seating(Model):
    game: str
    agents: list[str] = Field(default=[], max_length=8)
    replaces: str | None = None  # the id of a game that is no longer wanted


class About(Model):
    id: str


class Move(About):
    kind: str  # one of the table's kinds of move
    slots: list[Annotated[StrictInt, Field(ge=0, le=15)]] = Field(default=[], max_length=10)


class Question(About):
    agent: str


@dataclass
class Session:
    game: type[Game]
    table: Table
    opponents: list[Entrant]


class Api:
    def __init__(self, roster: Roster, seed: int | None = None) -> None:
        self.roster, self.rng = roster, np.random.default_rng(seed)
        self.sessions: OrderedDict[str, Session] = OrderedDict()
        self.routes: dict[str, tuple[type[Model], Callable[[Any], View]]] = {
            "agents": (Model, self.agents),
            "new": (Seating, self.new),
            "view": (About, self.view),
            "move": (Move, self.move),
            "preview": (Move, self.preview),
            "hint": (Question, self.hint),
            "compare": (Question, self.compare),
            "watch": (Seating, self.watch),
        }

    def agents(self, request: Model) -> View:
        return {name: self.roster.names(game) for name, game in GAMES.items()}

    def new(self, request: Seating) -> View:
        game = find_game(request.game)
        opponents = self._entrants(game, request.agents)
        session = Session(game, game.player_table(self._seed(), opponents), opponents)
        self._drop(request.replaces or "")
        if len(self.sessions) >= MAX_GAMES:
            self._drop(next(iter(self.sessions)))
        self.sessions[key := secrets.token_urlsafe(16)] = session
        return self.view(About(id=key))

    def view(self, request: About) -> View:
        return {"id": request.id} | self._session(request).table.view()

    def move(self, request: Move) -> View:
        session = self._session(request)
        table = copy.deepcopy(session.table)  # if anything fails, the game stays as it was
        table.move(request.kind, request.slots, session.opponents)
        session.table = table
        return self.view(request)

    def preview(self, request: Move) -> View:
        return self._session(request).table.preview(request.slots)

    def hint(self, request: Question) -> View:
        session = self._session(request)
        return session.table.hint(*self._entrants(session.game, [request.agent]))

    def compare(self, request: Question) -> View:
        session = self._session(request)
        if not session.table.over:
            raise TallyError("finish the game first")
        return {"score": session.table.score_of(*self._entrants(session.game, [request.agent]))}

    def watch(self, request: Seating) -> View:
        game = find_game(request.game)
        return watch.film(watch.new_replay(game, self._entrants(game, request.agents), self._seed()), 0)

    def _drop(self, key: str) -> None:
        if (session := self.sessions.pop(key, None)) and not session.table.over:
            session.table.leave(session.opponents)

    def _seed(self) -> int:
        return int(self.rng.integers(2**63))

    def _entrants(self, game: type[Game], names: list[str]) -> list[Entrant]:
        return [Entrant(name, self.roster.agent(game, name)) for name in names]

    def _session(self, request: About) -> Session:
        if request.id not in self.sessions:
            raise UnknownGameError("the server no longer has this game: start a new one")
        self.sessions.move_to_end(request.id)
        return self.sessions[request.id]
