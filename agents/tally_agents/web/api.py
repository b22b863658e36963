"""What the page can ask for. Each method takes one validated request and returns JSON."""

import copy
import secrets
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StrictInt

from tally_agents.errors import TallyError
from tally_agents.evaluation.play import Entrant
from tally_agents.games import FIFTEEN, GAMES, TENS, Game
from tally_agents.schema import Model
from tally_agents.web import watch
from tally_agents.web.fifteen import FifteenTable, View
from tally_agents.web.roster import Roster
from tally_agents.web.tens import TensTable

MAX_GAMES = 100  # past this, the game left alone for longest is dropped


class UnknownGameError(TallyError):
    """The server has no game with this id."""


class Seating(Model):
    game: Literal["fifteen", "tens"]
    agents: list[str] = Field(default=[], max_length=8)
    replaces: str | None = None  # the id of a game that is no longer wanted


class About(Model):
    id: str


class Move(About):
    kind: Literal["tap", "clear", "lay", "exchange", "keep"]
    slots: list[Annotated[StrictInt, Field(ge=0, le=15)]] = Field(default=[], max_length=10)


class Question(About):
    agent: str


@dataclass
class Session:
    table: FifteenTable | TensTable
    opponents: list[Entrant] = field(default_factory=list)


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
        if request.game == FIFTEEN.name:
            session = Session(FifteenTable(self._seed(), action_mode="tap"))
        elif 1 <= len(request.agents) <= 7:
            names, opponents = ["You", *request.agents], self._entrants(TENS, request.agents)
            table = TensTable(self._seed(), names, viewer=0, num_players=len(names))
            table.let_play(opponents)
            session = Session(table, opponents)
        else:
            raise TallyError("choose from 1 to 7 opponents")
        self.sessions.pop(request.replaces or "", None)
        if len(self.sessions) >= MAX_GAMES:
            self.sessions.popitem(last=False)
        self.sessions[key := secrets.token_urlsafe(16)] = session
        return self.view(About(id=key))

    def view(self, request: About) -> View:
        return {"id": request.id} | self._session(request).table.view()

    def move(self, request: Move) -> View:
        session = self._session(request)
        table = copy.deepcopy(session.table)  # if anything fails, the game stays as it was
        if isinstance(table, TensTable) and request.kind in ("lay", "exchange", "keep"):
            table.move(request.kind, request.slots, session.opponents)
        elif isinstance(table, FifteenTable) and request.kind == "tap" and len(request.slots) == 1:
            table.tap(request.slots[0])
        elif isinstance(table, FifteenTable) and request.kind == "clear":
            table.clear_pick()
        else:
            raise TallyError(f"this game has no move {request.kind!r} on {len(request.slots)} card(s)")
        session.table = table
        return self.view(request)

    def preview(self, request: Move) -> View:
        if not isinstance(table := self._session(request).table, TensTable):
            raise TallyError("previews are for Tens")
        return table.preview(request.slots)

    def hint(self, request: Question) -> View:
        return self._solitaire(request).hint(*self._entrants(FIFTEEN, [request.agent]))

    def compare(self, request: Question) -> View:
        if not (table := self._solitaire(request)).over:
            raise TallyError("finish the game first")
        return {"score": table.score_of(self.roster.agent(FIFTEEN, request.agent))}

    def watch(self, request: Seating) -> View:
        game = GAMES[request.game]
        return watch.film(watch.new_replay(game, self._entrants(game, request.agents), self._seed()), 0)

    def _seed(self) -> int:
        return int(self.rng.integers(2**63))

    def _entrants(self, game: Game, names: list[str]) -> list[Entrant]:
        return [Entrant(name, self.roster.agent(game, name)) for name in names]

    def _session(self, request: About) -> Session:
        if request.id not in self.sessions:
            raise UnknownGameError("the server no longer has this game: start a new one")
        self.sessions.move_to_end(request.id)
        return self.sessions[request.id]

    def _solitaire(self, request: About) -> FifteenTable:
        if not isinstance(table := self._session(request).table, FifteenTable):
            raise TallyError("hints are for Tally Fifteen")
        return table
