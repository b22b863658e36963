"""Our environments, timed as `peers.py` times the others. For example: python benchmarks/engine.py batch '"tens"'"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from itertools import cycle

import gymnasium as gym
import numpy as np

from tally_env import sample_actions, tens_v1
from tally_env.fifteen.batch import FifteenBatch
from tally_env.tens import TensBatch
from timing import main, one_core, rate

RNG = np.random.default_rng(0)


class Loop:
    """Random legal play in a batch. A row that only deals its next game makes no decision, and is not counted."""

    def __init__(self, game: str, size: int, threads: int = 1) -> None:
        self.threads, self.options = threads, {"autoreset": True} if game == "tens" else {}
        if game == "tens":
            self.env = TensBatch(size, num_players=4, num_threads=threads)
        else:
            self.env = gym.make_vec("TallyFifteen-v0", size, num_threads=threads)
        self.info, self.live = self.env.reset(seed=0)[1], size
        for _ in range(30):  # let the rows drift apart, as they do in use
            self()

    def __call__(self) -> int:
        actions = sample_actions(self.info["action_mask"], RNG, num_threads=self.threads)
        *self.arrays, self.info = self.env.step(actions, **self.options)
        decisions, self.live = self.live, len(actions) - int(np.count_nonzero(self.arrays[2]))
        return decisions


def batch(game: str) -> float:
    one_core()
    return rate(Loop(game, 4096))


def batch_costs(game: str, size: int) -> dict[str, float]:
    """Steps a second; the same for merely writing arrays like those handed out; and bytes a game at the peak."""
    one_core()
    Loop(game, 16)
    tracemalloc.start()
    loop = Loop(game, size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    speed, outputs = rate(loop), [*loop.arrays, *loop.info.values()]
    frames = cycle([outputs, [array.copy() for array in outputs]])  # the caller holds one while the next is written

    def write() -> int:
        for array in next(frames):
            array.fill(0)
        return size

    return {"rate": speed, "limit": rate(write), "bytes": peak / size}


def threads(game: str, size: int) -> list[float] | None:
    """Two threads' speed over one's, by the wall clock, in three turns. None if the batch is too small to split."""
    if size < 2 * {"fifteen": FifteenBatch, "tens": TensBatch}[game].ROWS_A_THREAD:
        return None
    two, one = Loop(game, size, 2), Loop(game, size, 1)
    return [rate(two, time.perf_counter) / rate(one, time.perf_counter) for _ in range(3)]


def single(name: str) -> float:
    one_core()
    env = gym.make(name)
    env.reset(seed=0)

    def work() -> int:
        (_, info), done, steps = env.reset(), False, 0
        while not done:
            _, _, done, _, info = env.step(sample_actions(info["action_mask"], RNG))
            steps += 1
        return steps

    return rate(work)


def aec() -> float:
    one_core()
    env = tens_v1.env(num_players=4)
    env.reset(seed=0)

    def work() -> int:
        steps = 0
        for _ in env.agent_iter():
            observation, _, done, _, _ = env.last()
            env.step(None if done else sample_actions(observation["action_mask"], RNG))
            steps += not done
        env.reset()
        return steps

    return rate(work)


def _seconds(*args: str, **variables: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *args], check=True, capture_output=True, env=os.environ | variables)
    return time.perf_counter() - start


def first_step(name: str) -> dict[str, float]:
    """Wall seconds from starting Python to the end of a step, with an empty and then a filled compile cache."""
    code = f"import gymnasium as gym; env = gym.make('tally_env:{name}'); env.reset(seed=0); env.step(0)"
    code += "; import os; os._exit(0)"  # the interpreter's shutdown comes after the step
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (_seconds("-c", code, NUMBA_CACHE_DIR=cache) for _ in range(6))
    return {"cold": cold, "warm": statistics.median(warm)}


def million_games() -> float:
    """Wall seconds for the whole command."""
    _seconds("-m", "tally_agents", "evaluate", "tens-first", "--games", "10")
    return _seconds("-m", "tally_agents", "evaluate", "tens-first", "--games", "1000000")


if __name__ == "__main__":
    main(batch, batch_costs, threads, single, aec, first_step, million_games)
