"""Print the table of Tally Fifteen's smaller variants in docs/language-models.md.

Each variant is solved in a process of its own, so that the peak of its memory can be read.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import gymnasium as gym

import tally_agents
from whole_commands import BYTES_PER_MAXRSS

VARIANTS = ((6, 1), (10, 1), (8, 2), (16, 2), (10, 3), (16, 3))  # the board's size and the number of suits
GAMES = 100_000


def first_step(board_size, suits):
    """Return the seconds that the first move under `with_regret` takes, and the process's peak memory in MB."""
    for variant in ({"board_size": 4, "suits": 1}, {"board_size": board_size, "suits": suits}):  # the first warms up
        start = time.perf_counter()
        env = tally_agents.with_regret(gym.make("tally_env:TallyFifteen-v0", **variant))
        _, info = env.reset(seed=0)
        env.step(info["action_mask"].argmax())
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_MAXRSS / 1e6


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        costs = [pool.submit(first_step, *variant).result() for variant in VARIANTS]
    print("| `board_size` | `suits` | Optimum | `tens-first` | `random` | Time to solve | Peak memory |")
    print("|---" * 7 + "|")
    for (board_size, suits), (seconds, megabytes) in zip(VARIANTS, costs, strict=True):
        result = tally_agents.evaluate(["tens-first", "random"], games=GAMES, board_size=board_size, suits=suits)
        scores = [row[1] for row in result.cells()[1:]]
        optimum = f"{tally_agents.solve(board_size, suits):,.1f}"
        print("", board_size, suits, optimum, *scores, f"{seconds:.2f} s", f"{megabytes:,.0f} MB", "", sep=" | ")
