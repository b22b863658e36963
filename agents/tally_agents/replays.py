"""The replay format. A game is its deal and its actions: the engine does the rest, so files stay small."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from tally_agents.config import Version
from tally_agents.errors import TallyError
from tally_agents.files import parse_json
from tally_agents.games import GAMES, Game
from tally_agents.schema import Model, validated

MAX_BYTES = 8 * 2**20
MAX_ACTIONS = 20_000  # in one game


class RecordedGame(Model):
    deal: Annotated[StrictInt, Field(ge=0, lt=2**63)]  # the row, of a batch reset with the seed, whose first game it is
    agents: list[Annotated[str, Field(max_length=4096)]] = Field(min_length=1, max_length=8)  # by seat
    scores: list[Annotated[StrictInt, Field(gt=-(2**31), lt=2**31)]] = Field(min_length=1, max_length=8)
    actions: list[StrictInt] = Field(max_length=MAX_ACTIONS)  # of every seat, in the order played


class Replay(Model):
    format: Literal["tally-replay"]
    version: Version
    env_id: str
    options: dict[str, Any]
    seed: Annotated[StrictInt, Field(ge=0, lt=2**64)]
    games: list[RecordedGame] = Field(min_length=1)

    @property
    def game(self) -> Game:
        for game in GAMES.values():
            if game.env_id == self.env_id:
                return game
        raise TallyError(f"the replay is of {self.env_id[:40]!r}, which this release does not have")


def make_replay(game: Game, options: dict[str, Any], seed: int, games: list[RecordedGame]) -> Replay:
    """A replay of as many of the games as its size limit allows, earliest deals first."""
    room, kept = MAX_BYTES - 1024, set()
    for i in sorted(range(len(games)), key=lambda i: games[i].deal):
        if (room := room - len(games[i].model_dump_json().encode()) - 1) > 0:
            kept.add(i)
    chosen = [recorded for i, recorded in enumerate(games) if i in kept]
    return Replay(format="tally-replay", version=1, env_id=game.env_id, options=options, seed=seed, games=chosen)


def parse_replay(content: bytes) -> Replay:
    if len(content) > MAX_BYTES:
        raise TallyError(f"the replay is larger than the limit of {MAX_BYTES // 2**20} MB")
    document = parse_json(content, "the replay")
    if document.get("format") != "tally-replay":
        raise TallyError("this is not a replay: make one with tally evaluate --record FILE")
    return validated(Replay, document, "the replay")
