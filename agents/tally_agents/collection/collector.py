"""Plays the games of `tally collect` in chunks of a bounded size, and checks early that they will fit."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tally_agents.collection.decisions import play_and_record
from tally_agents.collection.formats import Writer
from tally_agents.console.progress import progress_bar
from tally_agents.core.agents import NamedAgent
from tally_agents.errors import TallyError
from tally_agents.evaluation.chunks import chunks, keeping_partial_result
from tally_agents.evaluation.play import GAMES_PER_CHUNK, Schedule
from tally_env.backend.memory import require_memory

GAMES_IN_FIRST_CHUNK = 4
BYTES_PER_CHUNK = 2**24  # of decisions, which are in memory about three times over while a chunk is put in order
FEWEST_BYTES_PER_GAME = 200  # for the check before any game has been played
DISK_COPIES = 2  # the temporary files, and the finished file


def collect_games(
    agent: NamedAgent, opponents: Sequence[NamedAgent], schedule: Schedule, writer: Writer, progress: bool
) -> Path:
    """Play the schedule's games, and write them. If that is cut short, the chunks that have finished are written."""
    _require_room(writer.path, schedule.deals, FEWEST_BYTES_PER_GAME)
    with (
        keeping_partial_result(lambda: writer.finish() if writer.sizes else None),
        progress_bar("Collecting", schedule.deals, progress) as bar,
    ):

        def play(deals: slice) -> int:
            """Play and keep a chunk. Returns the bytes of its arrays."""
            decisions, replies = play_and_record(agent, opponents, schedule, deals)
            writer.add(decisions, replies)
            bar.advance(deals.stop - deals.start)
            return sum(array.nbytes for array in decisions)

        # The first few games show how large a game is.
        first = min(GAMES_IN_FIRST_CHUNK, schedule.deals)
        array_bytes_per_game = max(play(slice(0, first)) // first, 1)
        file_bytes_per_game = sum(writer.sizes.values()) // first
        try:
            _require_room(writer.path, schedule.deals, file_bytes_per_game)
        except (TallyError, MemoryError):
            writer.sizes = {}  # a refusal must not replace an earlier file
            raise
        largest = min(max(BYTES_PER_CHUNK // array_bytes_per_game, 1), GAMES_PER_CHUNK)
        for deals in chunks(schedule.deals - first, first, largest):
            play(slice(first + deals.start, first + deals.stop))
    return writer.finish()


def _require_room(path: Path, games: int, bytes_per_game: int) -> None:
    """Refuse data that this machine could not load into memory afterwards, or that the disk cannot hold."""
    size = games * bytes_per_game
    require_memory(f"loading the data of {games:,} games", size)
    free = shutil.disk_usage(path.parent).free
    if DISK_COPIES * size > free:
        needed = f"about {DISK_COPIES * size / 1e9:,.1f} GB of disk"
        raise TallyError(f"collecting {games:,} games needs {needed}, and {path.parent} has {free / 1e9:,.1f} GB free")
