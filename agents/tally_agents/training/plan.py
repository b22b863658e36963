"""What a run is made of."""

from collections.abc import Mapping
from typing import NamedTuple

from tally_agents.core.config import Config
from tally_agents.core.learner import Algorithm
from tally_agents.evaluation.yardstick import Yardstick
from tally_agents.storage.checkpoints import Checkpoint
from tally_env.core.seats import Opponent


class Plan(NamedTuple):
    """A config, with everything that it names already looked up."""

    algorithm: Algorithm  # it has the config and the game
    yardstick: Yardstick
    opponents: Mapping[str, Opponent]  # those in self-play that are not the policy itself
    init: tuple[Checkpoint, Config] | None
