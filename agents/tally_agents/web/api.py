"""The requests that the page can make, and the method that answers each.

Every method takes one validated request and returns JSON. Any number of them may run at once, in different threads.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictInt

from tally_agents.api.games import GAMES, find_game
from tally_agents.core.agents import NamedAgent
from tally_agents.core.browser_table import Table, View
from tally_agents.core.schema import Model
from tally_agents.errors import TallyError
from tally_agents.web.agent_menu import AgentMenu
from tally_agents.web.compiling import ACTIVITY, OpenRequests
from tally_agents.web.playback import play_back, record_game
from tally_agents.web.sessions import Session, Sessions

# These limits fit both games. Each table then checks a request against its own rules.
MAX_AGENTS = 8
MAX_PICKED_CARDS = 10
LAST_SLOT = 15


class NewGameRequest(Model):
    game: str
    agents: list[str] = Field(default=[], max_length=MAX_AGENTS)


class SessionRequest(Model):
    id: str


class ChangeRequest(SessionRequest):
    step: StrictInt | None = None  # the step that the page last saw. If the game has moved on, nothing is played.


class MoveRequest(ChangeRequest):
    kind: str  # such as `tap` or `lay`: each game has its own kinds
    slots: list[Annotated[StrictInt, Field(ge=0, le=LAST_SLOT)]] = Field(default=[], max_length=MAX_PICKED_CARDS)


class AdviceRequest(SessionRequest):
    agent: str


class Api:
    """Answers the page's requests. `routes` has the type of request and the method for each `/api/NAME`."""

    def __init__(self, agents: AgentMenu, seed: int | None = None) -> None:
        self.agents = agents
        self.sessions = Sessions()
        self.open_requests = OpenRequests()
        self._rng = np.random.default_rng(seed)
        self._rng_lock = threading.Lock()
        self.routes: dict[str, tuple[type[Model], Callable[[Any], View]]] = {
            "menu": (Model, self.menu),
            "compiling": (Model, self.compiling),
            "new": (NewGameRequest, self.new),
            "leave": (SessionRequest, self.leave),
            "view": (SessionRequest, self.view),
            "move": (MoveRequest, self.move),
            "advance": (ChangeRequest, self.advance),
            "preview": (MoveRequest, self.preview),
            "hint": (AdviceRequest, self.hint),
            "compare": (AdviceRequest, self.compare),
            "review": (AdviceRequest, self.review),
            "watch": (NewGameRequest, self.watch),
        }

    def menu(self, request: Model) -> View:
        """List the agents that the page may choose from, for each game."""
        return {name: self.agents.view(game_class) for name, game_class in GAMES.items()}

    def compiling(self, request: Model) -> View:
        """Say whether the server is compiling. The page asks this while another request keeps it waiting."""
        return ACTIVITY.view()

    def new(self, request: NewGameRequest) -> View:
        """Deal a game for the person to play, and return its first view."""
        session = Session(self.agents, find_game(request.game), self._new_seed(), request.agents)
        self.sessions.add(session)
        return session.view()

    def leave(self, request: SessionRequest) -> View:
        """Drop a game that the person has given up."""
        self.sessions.remove(request.id)
        return {}

    def view(self, request: SessionRequest) -> View:
        """Return a game's current view, as the page needs after a reload."""
        return self.sessions[request.id].view()

    def move(self, request: MoveRequest) -> View:
        """Play the person's move."""
        session = self.sessions[request.id]

        def play(table: Table) -> None:
            table.decide(request.kind, request.slots, session.opponents)

        return session.change(request.step, play, request)

    def advance(self, request: ChangeRequest) -> View:
        """Play one move of an opponent."""
        session = self.sessions[request.id]
        return session.change(request.step, lambda table: table.advance(session.opponents), request)

    def preview(self, request: MoveRequest) -> View:
        """Return what the picked cards would score, without playing them."""
        return self.sessions[request.id].table.preview(request.slots)

    def hint(self, request: AdviceRequest) -> View:
        """Return an agent's ratings of the person's legal moves, and the step that they apply to."""
        session = self.sessions[request.id]
        with session.adviser(request.agent) as named_agent:
            table = session.table
            return {"step": table.step} | table.hint(named_agent)

    def compare(self, request: AdviceRequest) -> View:
        """Return an agent's score on the deal that the person has just finished."""
        with self._finished_game_and_agent(request) as (table, named_agent):
            return {"score": table.score_of(named_agent)}

    def review(self, request: AdviceRequest) -> View:
        """Return the costliest moves of the person's finished game, as an agent judges them."""
        with self._finished_game_and_agent(request) as (table, named_agent):
            return table.review(named_agent)

    def watch(self, request: NewGameRequest) -> View:
        """Have agents play a whole game. Return its frames, and the text of a replay that would give them again."""
        game = self.agents.game_for(find_game(request.game), request.agents)
        named_agents = self.agents.named_agents(game, request.agents)
        with self.agents.locking(game, named_agents):
            replay = record_game(game, named_agents, self._new_seed())
        return play_back(replay, 0) | {"replay": replay.text()}

    @contextmanager
    def _finished_game_and_agent(self, request: AdviceRequest) -> Iterator[tuple[Table, NamedAgent]]:
        """Yield the game's table and the agent. The agent is a new copy, so that asking twice gives the same answer."""
        session = self.sessions[request.id]
        if not session.table.over:
            raise TallyError("finish the game first")
        named_agents = self.agents.named_agents(session.game, [request.agent])
        with self.agents.locking(session.game, named_agents):
            yield session.table, named_agents[0]

    def _new_seed(self) -> int:
        with self._rng_lock:
            return int(self._rng.integers(2**63))
