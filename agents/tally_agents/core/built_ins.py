"""Describes the built-in agents, which a user names with one word such as `greedy` or `ppo`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tally_env.core.types import Agent


@dataclass(frozen=True)
class BuiltIn:
    """How to build one built-in agent.

    A heuristic has `make`, and a trained agent has `checkpoint`. A search that is guided by a trained agent has both,
    and `make` is then given the trained agent as its first argument.

    Attributes:
        make: Builds the agent. It is called with the keyword argument `seed`.
        checkpoint: The shipped file that holds the trained weights.
        is_search: Whether `make` also takes a `budget`. A search is slow, so it plays only when the user names it.
        description: One line that says what the agent does, for `tally list`.
    """

    make: Callable[..., Agent] | None = None
    checkpoint: Path | None = None
    is_search: bool = False
    description: str = ""


class BuiltIns(dict[str, BuiltIn]):
    """A game's built-in agents by name: `random`, and then the rest from the weakest to the strongest."""

    @property
    def heuristics(self) -> list[str]:
        """The names of the agents that have no trained weights."""
        return [name for name, agent in self.items() if not agent.checkpoint]

    @property
    def fast_heuristics(self) -> dict[str, Callable[..., Agent]]:
        """The `make` function of each heuristic that is not a search, by the heuristic's name."""
        return {
            name: agent.make for name, agent in self.items() if agent.make and not (agent.checkpoint or agent.is_search)
        }

    @property
    def trained(self) -> dict[str, Path]:
        """The checkpoint of each trained agent that plays without a search, by the agent's name."""
        return {name: agent.checkpoint for name, agent in self.items() if agent.checkpoint and not agent.make}
