"""Saves and restores torch's global random generators: the CPU's, and those of the GPUs that are in use."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def preserving_random_state() -> Iterator[None]:
    """Restore the generators after the block."""
    generators = (torch.default_generator, *torch.cuda.default_generators)
    states = {generator: generator.get_state() for generator in generators}
    try:
        yield
    finally:
        for generator, state in states.items():
            generator.set_state(state)
