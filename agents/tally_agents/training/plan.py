"""What a run is made of."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tally_agents.core.config import Config
from tally_agents.core.game import Game
from tally_agents.core.learner import Learner, Task
from tally_agents.evaluation.yardstick import Yardstick
from tally_agents.storage.checkpoints import Checkpoint
from tally_env.core.types import Agent

OWN_PLAYERS = ("current", "snapshots")  # the opponents in self-play that are the policy itself


class Plan(NamedTuple):
    """A config, with everything that it names already looked up."""

    config: Config
    game: Game
    algorithm: Callable[[Task], Learner]
    yardstick: Yardstick
    opponents: Mapping[str, Agent]  # those in self-play that are neither the policy itself nor a heuristic
    init: Checkpoint | None
