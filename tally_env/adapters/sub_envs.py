"""The rows of a batch as sub-environments, for a vector environment's `call`, `get_attr` and `set_attr`."""

from collections import defaultdict
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np

from tally_env.core.batch import Batch


class SubEnvs:
    """Gives each row of a batch the attributes and methods of a single environment.

    A batch has no object for each of its games. So to call a method, one single environment is loaded with that row's
    state, and any change is copied back. That is slow, but it offers every method.
    """

    def __init__(self, batch: Batch, env_id: str, options: dict[str, Any]) -> None:
        self.batch = batch
        self.env_id = env_id
        self.options = options
        self.custom_attributes: dict[int, dict[str, Any]] = defaultdict(dict)  # from `set_attr`, by row

    @cached_property
    def single_env(self) -> Any:
        return gym.make(self.env_id, **self.options).unwrapped

    def get(self, row: int, name: str) -> Any:
        """Return an attribute of a row. A method comes back bound to that row."""
        if name in self.custom_attributes[row]:
            return self.custom_attributes[row][name]
        value = getattr(self.single_env, name)
        return partial(self._call, row, name) if callable(value) else value

    def set(self, row: int, name: str, value: Any) -> None:
        """Give a row an attribute of the caller's own."""
        if hasattr(self.single_env, name):
            raise AttributeError(
                f"all the games of a batch share their {name}: choose it when you make the environment"
            )
        self.custom_attributes[row][name] = value

    def _call(self, row: int, name: str, *args: Any, **kwargs: Any) -> Any:
        """Call a method of the single environment on one row's game."""
        before = self.batch.state_of(np.array([row]))
        self.single_env.set_state(before)
        result = getattr(self.single_env, name)(*args, **kwargs)
        after = self.single_env.get_state()
        if not np.array_equal(after, before):
            states = self.batch.get_state()
            states[row] = after[0]
            self.batch.set_state(states)
        return result
