"""The `tally collect` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import tally_agents
from tally_agents.cli import options


def collect(
    agent: Annotated[str, Argument(metavar="AGENT", help="The agent that plays: any that `tally evaluate` accepts.")],
    file: Annotated[
        Path, Argument(metavar="FILE", help="The file to write: .npz for arrays, or .jsonl for conversations.")
    ],
    game: options.Game = None,
    games: Annotated[int, Option(help="How many games to play.")] = 1000,
    seed: options.Seed = 0,
    players: options.Players = None,
    against: options.Against = None,
    rounds: options.Rounds = None,
    sample: options.Sample = None,
    board_size: options.BoardSize = None,
    suits: options.Suits = None,
    list_moves: Annotated[
        bool, Option("--list-moves", help="List the legal moves in every prompt of a conversation.")
    ] = False,
    replies: options.Replies = None,
    allow_pickle: options.AllowPickle = False,
    allow_import: options.AllowImport = False,
) -> None:
    """Write an agent's games as data for offline RL or fine-tuning."""
    env_options = options.given(num_players=players, rounds=rounds, board_size=board_size, suits=suits)
    try:
        path = tally_agents.collect(
            agent,
            file,
            game,
            games=games,
            seed=seed,
            against=against,
            sample=sample,
            list_moves=list_moves,
            replies=replies,
            allow_pickle=allow_pickle,
            allow_import=allow_import,
            progress=True,
            **env_options,
        )
    except BaseException as error:
        if partial := vars(error).get("partial"):
            print(f"{partial} is incomplete: it has only the games that had finished", file=sys.stderr)
        if isinstance(error, KeyboardInterrupt):
            raise Exit(options.INTERRUPTED) from None
        raise
    print(f"Wrote {games:,} games to {path}", file=sys.stderr)
