"""Whole games as lists of views, for the page to step through."""

from typing import Any

import numpy as np

from tally_agents.errors import TallyError
from tally_agents.evaluation.play import Entrant, Schedule
from tally_agents.games import FIFTEEN, Game
from tally_agents.replays import RecordedGame, Replay, make_replay
from tally_agents.web.fifteen import FifteenTable
from tally_agents.web.tens import TensTable


def new_replay(game: Game, entrants: list[Entrant], seed: int) -> Replay:
    """Have these agents, one a seat, play a game."""
    if game is FIFTEEN and len(entrants) != 1:
        raise TallyError(f"{game.title} has one player")
    options = game.table_options({} if game is FIFTEEN else {"num_players": len(entrants)})
    recorded: list[RecordedGame] = []
    list(Schedule(game, options, seed, 1, recorded).play(entrants, np.arange(len(entrants))[None]))
    return make_replay(game, options, seed, recorded)


def film(replay: Replay, index: int) -> dict[str, Any]:
    """Play one recorded game on the engine, and check that it ends as the file says."""
    if not 0 <= index < len(replay.games):
        raise TallyError(f"the replay has no game {index}")
    recorded, options = replay.games[index], replay.game.table_options(replay.options)
    if len(recorded.agents) != options.get("num_players", 1):
        raise TallyError("the replay does not name one agent for each seat")
    table: FifteenTable | TensTable
    if replay.game is FIFTEEN:
        table = FifteenTable(replay.seed, recorded.deal, **options)
    else:
        table = TensTable(replay.seed, recorded.agents, recorded.deal, **options)
    frames = [table.view()]
    for action in recorded.actions:
        if table.over:
            raise TallyError("the replay has actions after the end of its game")
        frames += table.play(action)
    if not table.over or table.scores != recorded.scores:
        raise TallyError("the replay's actions do not lead to its scores")
    games = [other.model_dump(exclude={"actions"}) for other in replay.games]
    return {"game": replay.game.name, "index": index, "games": games, "frames": frames}
