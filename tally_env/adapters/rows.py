"""The rows of a batch, seen as the separate environments that other vector environments hold."""

import warnings
from collections import defaultdict
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np

from tally_env.core.batch import Batch


class Rows:
    """One single environment stands in for each row in turn. That is slow, but it offers every method."""

    def __init__(self, batch: Batch, env_id: str, options: dict[str, Any]) -> None:
        self.batch, self.env_id, self.options = batch, env_id, options
        self.added: dict[int, dict[str, Any]] = defaultdict(dict)  # attributes that the caller has set, by row

    @cached_property
    def stand_in(self) -> Any:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the caller had it already
            return gym.make(self.env_id, **self.options).unwrapped

    def get(self, row: int, name: str) -> Any:
        """A row's attribute, or its method."""
        if name in self.added[row]:
            return self.added[row][name]
        value = getattr(self.stand_in, name)
        return partial(self._call, row, name) if callable(value) else value

    def set(self, row: int, name: str, value: Any) -> None:
        if hasattr(self.stand_in, name):
            raise AttributeError(f"the rows of a batch share their {name}: choose it when you make the environment")
        self.added[row][name] = value

    def _call(self, row: int, name: str, *args: Any, **kwargs: Any) -> Any:
        before = self.batch.state_of(np.array([row]))
        self.stand_in.set_state(before)
        result = getattr(self.stand_in, name)(*args, **kwargs)
        if not np.array_equal(after := self.stand_in.get_state(), before):
            states = self.batch.get_state()
            states[row] = after[0]
            self.batch.set_state(states)
        return result
