"""`collect`: writes an agent's games as data for offline RL or for fine-tuning a language model."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tally_agents.api.evaluation_setup import agent_factories, make_schedule, resolve_agents
from tally_agents.api.lineup import resolve_opponents
from tally_agents.api.loading import Playable
from tally_agents.api.result_files import checked_outputs, refuse_same_file
from tally_agents.api.trust import Importable, Trust
from tally_agents.collection.collector import collect_games
from tally_agents.collection.formats import ArrayWriter, ConversationWriter, Writer
from tally_agents.compiled.threads import allowing_threads, usable_cores
from tally_agents.console.compiling import compiling_shown
from tally_agents.envs.seeds import collection_seed
from tally_agents.errors import TallyError, offering_the_other_game, option
from tally_agents.evaluation.play import Schedule
from tally_agents.storage.files import user_path
from tally_env.core.checks import one_of

ARRAYS = ".npz"
CONVERSATIONS = ".jsonl"
FORMAT_VERSION = 1


@offering_the_other_game()
def collect(
    agent: Playable,
    file: str | Path,
    game: str | None = None,
    *,
    games: int = 1000,
    seed: int = 0,
    against: Playable | Sequence[Playable] | None = None,
    sample: bool | None = None,
    list_moves: bool = False,
    replies: str | Path | None = None,
    allow_pickle: bool = False,
    allow_import: Importable = False,
    progress: bool = False,
    **env_options: Any,
) -> Path:
    """Play an agent's games, write them to a file, and return its path.

    If collecting is interrupted or the agent fails, the games that have finished are written. The exception then has
    the path as its `partial`. The arguments that are not listed here are the same as for `evaluate`.

    Args:
        agent: Anything that `load` takes, or an agent object.
        file: A `.npz` gets arrays with a row for each decision: `game`, `seat`, `observations`, `masks`, `actions`,
            `rewards` and `terminated`. A `.jsonl` gets a conversation for each seat in each game.
        games: How many games to play.
        seed: Chooses the deals. No seed gives deals that `evaluate`, `grade` or `train` uses.
        against: In Tens, who fills the other seats. Only the agent's own seat, 0, is then written. By default the agent
            plays every seat, and all of them are written.
        list_moves: Put the legal moves in every prompt of a conversation.
    """
    if user_path(file).suffix.lower() not in (ARRAYS, CONVERSATIONS):
        raise TallyError(f"the file must end in {ARRAYS} for arrays or {CONVERSATIONS} for conversations: {file}")
    outputs = checked_outputs(collect=file)
    refuse_same_file(outputs, replies)
    trust = Trust(allow_pickle, allow_import)
    sources = resolve_agents([agent], trust, sample)
    schedule = make_schedule(game, sources.values(), env_options, games, seed)
    schedule = replace(schedule, seed=collection_seed(schedule.chosen_seed), deals=games)
    for key in env_options.keys() & {"observation", "action_mode"}:
        if env_options[key] != schedule.game.interface[key][0]:
            raise TallyError(f"{key}={env_options[key]!r} is not supported: the data has the game's default {key}")

    opponents = resolve_opponents(against, env_options, schedule.game, trust)
    (factory,), opponent_factories = agent_factories(sources, schedule, opponents, replies)
    with ExitStack() as cleanup, compiling_shown(progress), allowing_threads(usable_cores()):
        writer = _writer(outputs["collect"], cleanup, schedule, one_of("list_moves", list_moves, (False, True)))
        others = [opponent.create() for opponent in opponent_factories]
        return collect_games(factory.create(), others, schedule, writer, progress)


def _writer(path: Path, cleanup: ExitStack, schedule: Schedule, list_moves: bool) -> Writer:
    game = schedule.game
    if path.suffix.lower() == CONVERSATIONS:
        if game.wording is None:
            raise TallyError(f"{game.title} cannot be played in words")
        return ConversationWriter(path, cleanup, game.wording, list_moves)
    if list_moves:
        raise TallyError(f"{option('list_moves', True)} changes prompts, which only a {CONVERSATIONS} file has")
    # `deal_seed` comes first, because `require_outputs` knows an earlier file of this kind by it.
    facts = {"deal_seed": schedule.seed, "version": FORMAT_VERSION, "env_id": game.env_id}
    return ArrayWriter(path, cleanup, facts | {"options": json.dumps(game.options)})
