"""The agents that a game offers by name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tally_env.core.types import Agent


@dataclass(frozen=True)
class BuiltIn:
    """A heuristic has `make`, and a trained agent a `checkpoint`. With both, `make` is given that agent first."""

    make: Callable[..., Agent] | None = None  # takes `seed`
    checkpoint: Path | None = None
    is_search: bool = False  # it takes `budget` too, and is slow, so it plays only when it is named


class BuiltIns(dict[str, BuiltIn]):
    """By name, weakest first."""

    @property
    def heuristics(self) -> list[str]:
        return [name for name, agent in self.items() if not agent.checkpoint]

    @property
    def fast_heuristics(self) -> dict[str, Callable[..., Agent]]:
        return {name: one.make for name, one in self.items() if one.make and not (one.checkpoint or one.is_search)}

    @property
    def trained(self) -> dict[str, Path]:
        return {name: agent.checkpoint for name, agent in self.items() if agent.checkpoint and not agent.make}
