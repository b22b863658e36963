"""Imports the library for a command, without the cost of garbage collection."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module


@contextmanager
def library_imported() -> Iterator[None]:
    """Import the games and the algorithms before the block runs."""
    _import_once()
    yield


@cache
def _import_once() -> None:
    """Import the library, and tell the garbage collector to leave the objects of those modules alone.

    They live as long as the process. Scanning them during the imports, and again at exit, would take a sixth of a short
    command's time. No code of the user's has run yet, so the user's objects are collected as usual.
    """
    gc.disable()
    try:
        import_module("tally_agents.api.configs")
        gc.freeze()
    finally:
        gc.enable()
