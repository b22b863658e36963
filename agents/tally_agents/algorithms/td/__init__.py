"""Temporal-difference learning on afterstates, as in TD-Gammon (Tesauro, 1995). It plays and fits in kernels."""

from typing import Annotated

from pydantic import Field

from tally_agents.algorithms.afterstate import POLICY_KIND, AfterstateAlgorithm
from tally_agents.algorithms.afterstate.network import AfterstateNetwork
from tally_agents.algorithms.afterstate.rollout import Rollout
from tally_agents.algorithms.td.learner import TDLearner
from tally_agents.core.config import Count, NotNegative, Positive
from tally_agents.core.learner import Learner
from tally_agents.core.schema import Model
from tally_agents.errors import TallyError

AFTERSTATES_IN_FLIGHT = 4  # of each game, beside the one that each seat has pending


class TDSettings(Model):
    """The section `td` of a config."""

    n_steps: Count = 16  # steps of every game in one update, which is one row of the log
    batch_size: Count = 512  # each step's samples are used once, in minibatches of about this size
    learning_rate: Positive = 1e-2
    final_learning_rate: NotNegative = 0.0  # the rate falls linearly to this
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.0  # of the hidden layers
    tau: Annotated[float, Field(gt=0, le=1)] = 0.03  # how far the network moves towards the fitted copy in a step
    exploration: NotNegative = 8.0  # each move's value gets uniform noise from 0 to this many points
    final_exploration: NotNegative = 0.0


class TD(AfterstateAlgorithm):
    """`algorithm: td`."""

    section = TDSettings
    has_distribution = False

    def check(self) -> None:
        policy = self.config.policy
        if policy.kind != POLICY_KIND or policy.args or policy.freeze:
            raise TallyError(
                f"td always trains a whole network of policy.kind {POLICY_KIND!r}, "
                "so policy takes only layers and activation"
            )
        super().check()

    def network(self) -> AfterstateNetwork:
        return AfterstateNetwork(self.env_class, self.config.policy, has_policy=False)

    def afterstates_per_game(self) -> int:
        return self.env_class.seats + AFTERSTATES_IN_FLIGHT

    def learner(self, network: AfterstateNetwork, rollout: Rollout) -> Learner:
        return TDLearner(network, rollout, self.settings, self.config.total_timesteps)
