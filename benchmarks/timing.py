"""How every benchmark is timed. It needs only the standard library, so the peers' environment can use it too."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable

SAMPLES, SECONDS = 5, 0.2


def rate(work: Callable[[], int], clock: Callable[[], float] = time.process_time) -> float:
    """The median steps a second of `work`, which returns how many steps it took. The first sample only warms up."""
    work()
    rates = []
    for _ in range(SAMPLES + 1):
        steps, start = 0, clock()
        while (elapsed := clock() - start) < SECONDS:
            steps += work()
        rates.append(steps / elapsed)
    return statistics.median(rates[1:])


def main(*benchmarks: Callable[..., object]) -> None:
    """Run the benchmark named on the command line, with JSON arguments, and print its result as JSON."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    if len(sys.argv) < 2 or sys.argv[1] not in by_name:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(by_name)} [JSON argument]...")
    print(json.dumps(by_name[sys.argv[1]](*map(json.loads, sys.argv[2:]))))


def one_core() -> None:
    """Keep this process, and the threads that libraries start in it, on one core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
