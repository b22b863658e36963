"""Compiles the kernels in the background, and tells the page when a compile may be what it is waiting for."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from numba.core import event

from tally_agents.api.compilation import compile_kernels
from tally_agents.core.browser_table import View
from tally_env.backend.watcher import WATCHER

LONGEST_GAP = 2.0  # seconds. A shorter pause between two kernels does not count as the end of the compiling.


class CompileActivity(event.Listener):
    """Follows Numba's compiles in every thread. A kernel that is loaded from the cache is no compile."""

    def __init__(self) -> None:
        self._depth = 0  # a kernel's compile includes those of the kernels that it calls
        self._last_end = -math.inf

    def on_start(self, compile_event: Any) -> None:
        self._depth += 1

    def on_end(self, compile_event: Any) -> None:
        self._last_end = time.monotonic()
        self._depth -= 1

    def view(self) -> View:
        """Return whether the server is compiling, and how many kernels it has compiled so far."""
        is_compiling = self._depth > 0 or time.monotonic() - self._last_end < LONGEST_GAP
        return {"compiling": is_compiling, "kernels": len(WATCHER.compiled)}


ACTIVITY = CompileActivity()
event.register("numba:compile", ACTIVITY)


class OpenRequests:
    """Counts the requests that are being answered, so that the background compile can let them go first."""

    def __init__(self) -> None:
        self._count = 0
        self._changed = threading.Condition()

    @contextmanager
    def counting_one(self) -> Iterator[None]:
        with self._changed:
            self._count += 1
        try:
            yield
        finally:
            with self._changed:
                self._count -= 1
                self._changed.notify_all()

    def wait_for_none(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._count)


def compile_in_background(requests: OpenRequests) -> None:
    """Start to compile or load the kernels that the page can need, so that they are ready before it asks."""
    compile_ = partial(compile_kernels, learners=False, give_way=requests.wait_for_none)
    threading.Thread(target=compile_, daemon=True).start()
