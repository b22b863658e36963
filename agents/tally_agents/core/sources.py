"""The parts of an agent's name, and the `Source` that a name or a path is resolved to."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tally_agents.core.game import Game
from tally_env.core.types import Agent


class Name(NamedTuple):
    """An agent's name, as `WORD` or `WORD@ARGUMENT`. This is the only code that takes a name apart."""

    word: str
    argument: str | None

    @classmethod
    def of(cls, spec: object) -> "Name":
        """Split a spec at its `@`. A `Path` or an object has no word, so it never stands for a built-in agent."""
        word, mark, argument = spec.partition("@") if isinstance(spec, str) else ("", "", "")
        return cls(word, argument if mark else None)


@dataclass(frozen=True)
class Source:
    """Where an agent comes from: how to build it, and what is known about it before it is built."""

    build: Callable[[Game, int], Agent]  # is given the game to play, and a seed
    made_for: Game | None = None  # the game and options that it was trained on or solved for
    run: Path | None = None  # its run folder, if it has one
    is_policy: bool = False  # whether it has a distribution over actions, which can be sampled
    samples: bool = False  # whether the agent that `build` makes draws its actions from that distribution
    built_in: str | None = None  # its name without any argument, if it is one of a game's `built_ins`
    # Whether it is known to play many games a second, and to play each of them alike in any batch.
    is_quick: bool = False

    @property
    def sampled(self) -> bool | None:
        """What a result says of how the agent played: `samples` for a policy, and None for any other agent."""
        return self.samples if self.is_policy else None
