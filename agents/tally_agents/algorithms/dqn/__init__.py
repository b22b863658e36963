"""Double DQN (van Hasselt, Guez and Silver, 2016), with action masks both when it acts and in its targets."""

from typing import Annotated

from pydantic import Field

from tally_agents.algorithms.torch_algorithm import TorchAlgorithm, require_discrete
from tally_agents.core.config import Count, NotNegative, Positive, Share
from tally_agents.core.learner import Learner, Task
from tally_agents.core.schema import Model
from tally_agents.errors import TallyError


class DQNSettings(Model):
    """The section `dqn` of a config. Each update plays `n_steps`, takes `gradient_steps` and moves the target."""

    n_steps: Count = 4  # steps of every game in one update
    gradient_steps: Count = 4  # in one update
    batch_size: Count = 512
    buffer_size: Count = 100_000
    learning_rate: Positive = 1e-3
    final_learning_rate: NotNegative = 0.0  # the rate moves linearly to this over the run
    gamma: Share = 1.0
    tau: Annotated[Share, Field(gt=0)] = 0.25  # how far the target network moves towards the online one in an update
    exploration: Share = 0.3  # epsilon, the probability of playing a random legal action
    final_exploration: Share = 0.02
    exploration_fraction: Annotated[Share, Field(gt=0)] = 0.5  # the fraction of the run over which epsilon falls
    max_grad_norm: Positive = 10.0
    reward_scale: Positive = 0.01  # multiplies the rewards, which are in points


class DQN(TorchAlgorithm):
    """`algorithm: dqn`."""

    section = DQNSettings
    has_distribution = False

    def check(self) -> None:
        super().check()
        require_discrete(self.game, "dqn")

    def learner(self, task: Task) -> Learner:
        from tally_agents.algorithms.dqn.learner import DQNLearner

        if hasattr(task.network, "initial_state"):
            raise TallyError(
                "dqn learns from single steps in a replay buffer, so it cannot train a recurrent network: use ppo"
            )
        return DQNLearner(task, self.settings)
