"""`tally distill`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tally_agents.cli import options


def distill(
    out: Annotated[Path, Argument(metavar="OUT", help="The checkpoint to write, such as student.safetensors.")],
    games: Annotated[int, Option(help="How many games to collect training positions from.")] = 400_000,
    updates: Annotated[int, Option(help="The number of gradient steps.")] = 16_000,
    batch_size: Annotated[int, Option(help="The number of positions in each gradient step.")] = 2048,
    board_size: options.BoardSize = None,
    suits: options.Suits = None,
    device: Annotated[str, Option(help="cpu, cuda or auto. With auto, a GPU is used if there is one.")] = "cpu",
    seed: Annotated[int, Option(help="The seed for the initial weights, the deals and the batches.")] = 0,
) -> None:
    """Train a Tally Fifteen network on the solver's exact values.

    The defaults made the built-in agent `distilled`. With them, the command solves the standard game twice, which
    needs about 10 GB of memory.
    """
    from tally_agents.api.distillation import distill

    variant = options.given(board_size=board_size, suits=suits)
    distill(out, games=games, updates=updates, batch_size=batch_size, device=device, seed=seed, **variant)
    print(f"Saved in {out}", file=sys.stderr)
