"""Splits an evaluation into chunks, and keeps the finished ones when it is cut short.

Short games finish first, so the games that have ended at some moment are a biased sample. A partial result therefore
counts only the chunks that every agent has finished.
"""

import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tally_agents.errors import UnwrittenError

GROWTH = 0.5  # a growing chunk is this share of all the chunks before it, so an interruption loses a third at most
ECHO_SECONDS = 1.0  # tools such as `timeout` and `make` can deliver one signal twice, within about this time
DEFAULT_HANDLERS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


def chunks(total: int, first: int, largest: int, growth: float = GROWTH) -> Iterator[slice]:
    """Yield the slices that split `total` items into chunks, which grow from the size `first` to the size `largest`.

    Only the end of the last chunk depends on `total`. So a run that stops early has played the same chunks as a run
    that was asked for that number of items.
    """
    start = 0
    while start < total:
        size = min(max(first, int(growth * start)), largest)
        yield slice(start, min(start + size, total))
        start += size


@contextmanager
def keeping_partial_result(partial_result: Callable[[], object]) -> Iterator[None]:
    """Give any exception from the block an attribute `partial`, with what `partial_result` then returns.

    That function returns None if nothing has finished. In the block, SIGTERM raises KeyboardInterrupt as Ctrl-C does.
    """
    with _signals_as_interrupts():
        try:
            yield
        except BaseException as error:
            try:
                result = partial_result()
            except UnwrittenError as unwritten:  # the first error is the one to raise
                result = unwritten.result
                warnings.warn(str(unwritten), stacklevel=1)
            vars(error)["partial"] = result
            raise


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """Raise one KeyboardInterrupt for each Ctrl-C or SIGTERM. A handler that the caller has installed is left alone."""
    is_main_thread = threading.current_thread() is threading.main_thread()  # no other thread may handle signals
    signals = [number for number, default in DEFAULT_HANDLERS.items() if signal.getsignal(number) == default]
    ignore_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal ignore_until
        if time.monotonic() >= ignore_until:
            ignore_until = time.monotonic() + ECHO_SECONDS
            raise KeyboardInterrupt

    handled = signals if is_main_thread else []
    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, DEFAULT_HANDLERS[number])
