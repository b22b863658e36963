"""Turns a replay into frames for the page to step through. A frame is a view of the table at one step of a game."""

import numpy as np
from pydantic import ValidationError

from tally_agents.api.games import GAMES
from tally_agents.core.agents import NamedAgent
from tally_agents.core.browser_table import View
from tally_agents.core.game import Game
from tally_agents.errors import TallyError
from tally_agents.evaluation.play import Schedule
from tally_agents.storage.replays import Replay, make_replay, parse_replay
from tally_agents.web.sessions import table_class_of
from tally_env.core.checks import InputError

HOW_TO_RECORD = "Make a replay with tally evaluate --record FILE"
LONGEST_QUOTED_ID = 40  # characters


def record_game(game: Game, named_agents: list[NamedAgent], seed: int) -> Replay:
    """Play one game with these agents, one in each seat, and return its replay."""
    only_seating = np.arange(len(named_agents))[None]
    chunk = Schedule(game, seed, deals=1, is_recorded=True).play(named_agents, only_seating, slice(0, 1))
    return make_replay(game, seed, chunk.recorded)


def read_replay(content: bytes) -> Replay:
    """Parse a replay file. An error is reworded for someone who has never seen the format."""
    try:
        return parse_replay(content)
    except TallyError as error:
        cause = error.__context__
        if isinstance(cause, ValidationError):
            location = cause.errors()[0]["loc"]
            if location == ("version",):  # that message says which release to use
                raise
            entry = _describe_entry(location)
            raise TallyError(f"the replay is damaged: {entry} is missing or wrong. {HOW_TO_RECORD}") from error
        if isinstance(cause, ValueError):
            raise TallyError(f"this is not a replay, or only a part of one. {HOW_TO_RECORD}") from error
        raise


def _describe_entry(location: tuple[int | str, ...]) -> str:
    """Name the entry of a replay that the location in a Pydantic error points to."""
    match location:
        case ("games", int(index), key, *_):
            return f'"{key}" in its game {index + 1}'
        case ("games", int(index)):
            return f"its game {index + 1}"
        case (key, *_):
            return f'its "{key}"'
    return "one of its entries"


def _game_of(replay: Replay) -> Game:
    """Return the game that a replay was recorded in, with the replay's options."""
    for game_class in GAMES.values():
        if replay.is_of(game_class):
            try:
                return game_class.with_rules(replay.options)
            except TallyError as error:
                raise TallyError(f"the replay has options that {game_class.title} cannot be played with") from error
    raise TallyError(f"the replay is of {replay.env_id[:LONGEST_QUOTED_ID]!r}, which this release does not have")


def play_back(replay: Replay, index: int) -> View:
    """Play one of a replay's games on the engine, and return its frames with a summary of every game in the replay.

    Raises:
        TallyError: If the recorded actions do not lead to the recorded scores.
    """
    if not 0 <= index < len(replay.games):
        raise TallyError(f"the replay has no game {index}")
    recorded = replay.games[index]
    game = _game_of(replay)
    if len(recorded.agents) != game.seats:
        raise TallyError("the replay does not name one agent for each seat")

    table = table_class_of(type(game)).for_replay(game, replay.seed, recorded.deal, recorded.agents)
    frames = [table.view()]
    for move, action in enumerate(recorded.actions):
        if table.over:
            raise TallyError("the replay has actions after the end of its game")
        try:
            views = table.play(action)
        except InputError as error:
            raise TallyError(f"the replay is damaged: move {move + 1} is no move of {game.title}") from error
        reply = recorded.replies.get(move)  # what a language model wrote for this move
        frames += views if reply is None else [view | {"reply": reply} for view in views]
    if not table.over or table.scores != recorded.scores:
        raise TallyError("the replay's actions do not lead to its scores")

    summaries = [played.model_dump(exclude={"actions", "replies"}) for played in replay.games]
    return {"game": game.name, "variant": game.variant, "index": index, "games": summaries, "frames": frames}
