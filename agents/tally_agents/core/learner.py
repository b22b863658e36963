"""What the run loop asks of a learning algorithm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from tally_agents.core.config import Config
from tally_agents.core.episodes import Episodes
from tally_env.core.types import Array

if TYPE_CHECKING:
    from tally_agents.networks.network import Network


@dataclass(frozen=True)
class Task:
    """What a learner is built from."""

    config: Config
    network: "Network"  # to train in place: evaluations play it, and checkpoints hold its weights
    episodes: Episodes  # the games to learn from, which are dealt before the first update


class Learner(Protocol):
    statistics: Sequence[str]  # the log's columns that `update` fills

    def update(self, progress: float) -> Mapping[str, float]:
        """Play some steps, learn from them, and return statistics. `progress` goes from 0 to 1 over the run."""
        ...

    def state(self) -> Mapping[str, Array]:
        """All that a resumed run needs besides the network's weights."""
        ...

    def restore(self, state: Mapping[str, Array]) -> None:
        """Go on from an earlier `state`."""
        ...
