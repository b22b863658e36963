"""The `tally solve` and `tally grade` commands."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import tally_agents
from tally_agents.cli import options
from tally_agents.cli.show_result import compute_and_show


def solve(
    board_size: options.BoardSize = None,
    suits: options.Suits = None,
    save: Annotated[
        Path | None,
        Option(metavar="DIR", help="Save the best moves in DIR, so that the agent optimal@DIR can play them."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compute the expected score of Tally Fifteen under perfect play.

    The standard game takes several minutes and about 10 GB of memory. A variant with fewer suits takes far less.
    """
    variant = {"board_size": 16, "suits": 4} | options.given(board_size=board_size, suits=suits)
    optimum = tally_agents.solve(variant["board_size"], variant["suits"], save=save, progress=True)
    if as_json:
        print(json.dumps({"version": 1, "optimum": optimum} | variant))
    else:
        print(f"Optimum: {optimum:,.2f}")


def grade(
    agents: options.Agents,
    games: Annotated[int, Option(help="How many games each agent plays.")] = 10_000,
    seed: options.Seed = 0,
    board_size: options.BoardSize = None,
    suits: options.Suits = None,
    quick: Annotated[
        bool,
        Option("--quick", help="Grade on a fixed set of positions, and not on whole games. This takes seconds."),
    ] = False,
    positions: Annotated[int | None, Option(help="With --quick: how many positions to grade.")] = None,
    sample: options.Sample = None,
    as_json: options.Json = False,
    replies: options.Replies = None,
    allow_pickle: options.AllowPickle = False,
    allow_import: options.AllowImport = False,
) -> None:
    """Measure the points that Tally Fifteen agents lose to perfect play.

    Without --quick this solves the game, and the standard game takes several minutes and about 10 GB of memory.
    """
    env_options = options.given(board_size=board_size, suits=suits)
    compute = partial(
        tally_agents.grade,
        agents,
        games=games,
        seed=seed,
        quick=quick,
        positions=positions,
        sample=sample,
        replies=replies,
        allow_pickle=allow_pickle,
        allow_import=allow_import,
        progress=True,
        **env_options,
    )
    compute_and_show(compute, [], as_json)
