"""Whole games as lists of views, for the page to step through."""

import numpy as np

from tally_agents.api.games import GAMES
from tally_agents.core.agents import Entrant, PlayedGame
from tally_agents.core.game import Game
from tally_agents.core.table import View
from tally_agents.errors import TallyError
from tally_agents.evaluation.play import Schedule
from tally_agents.storage.replays import Replay, make_replay
from tally_env.core.checks import InputError


def new_replay(kind: type[Game], entrants: list[Entrant], seed: int) -> Replay:
    """Have these agents, one a seat, play a game."""
    game = kind.with_seats(len(entrants))
    recorded: list[PlayedGame] = []
    list(Schedule(game, seed, 1, recorded).play(entrants, np.arange(len(entrants))[None]))
    return make_replay(game, seed, recorded)


def _game_of(replay: Replay) -> Game:
    for kind in GAMES.values():
        if kind.env_id == replay.env_id:
            return kind.with_rules(replay.options)
    raise TallyError(f"the replay is of {replay.env_id[:40]!r}, which this release does not have")


def film(replay: Replay, index: int) -> View:
    """Play one recorded game on the engine, and check that it ends as the file says."""
    if not 0 <= index < len(replay.games):
        raise TallyError(f"the replay has no game {index}")
    recorded, game = replay.games[index], _game_of(replay)
    if len(recorded.agents) != game.seats:
        raise TallyError("the replay does not name one agent for each seat")
    table = game.spectator_table(replay.seed, recorded.deal, recorded.agents)
    frames = [table.view()]
    for action in recorded.actions:
        if table.over:
            raise TallyError("the replay has actions after the end of its game")
        try:
            frames += table.play(action)
        except InputError as error:
            raise TallyError(f"the replay has a malformed action: {error}") from error
    if not table.over or table.scores != recorded.scores:
        raise TallyError("the replay's actions do not lead to its scores")
    games = [other.model_dump(exclude={"actions"}) for other in replay.games]
    return {"game": game.name, "index": index, "games": games, "frames": frames}
