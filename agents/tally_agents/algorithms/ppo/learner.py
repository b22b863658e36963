"""PPO as a `Learner`."""

from collections.abc import Mapping, Sequence

from gymnasium.spaces import flatdim
from stable_baselines3.common.logger import Logger

from tally_agents.algorithms.ppo.model import BatchPPO, NetworkPolicy
from tally_agents.core.learner import Task
from tally_agents.networks.optimizers import adam_state, restore_adam
from tally_agents.sb3.vec_env import BatchVecEnv
from tally_env.backend.memory import require_memory
from tally_env.core.types import Array

LOSSES = ("entropy_loss", "policy_gradient_loss", "value_loss")


class PPO:
    statistics: Sequence[str] = ("learning_rate", *LOSSES, "approx_kl", "clip_fraction", "explained_variance")

    def __init__(self, task: Task) -> None:
        self.settings, self.episodes = task.config.ppo, task.episodes
        ppo, env = self.settings, BatchVecEnv(task.episodes)
        step_bytes = 4 * flatdim(env.observation_space) + 2 * flatdim(env.action_space) + 64
        require_memory("a rollout of n_envs * ppo.n_steps", env.num_envs * ppo.n_steps * step_bytes)
        self.learning_rate = ppo.learning_rate
        self.model = BatchPPO(
            NetworkPolicy,
            env,
            learning_rate=lambda _: self.learning_rate,
            policy_kwargs={"network": task.network},
            device=task.network.device,
            **ppo.model_dump(exclude={"learning_rate", "final_learning_rate", "final_ent_coef"}),
        )
        self.model.set_logger(Logger(None, []))

    def update(self, progress: float) -> Mapping[str, float]:
        ppo = self.settings
        self.learning_rate = ppo.final_learning_rate + (1 - progress) * (ppo.learning_rate - ppo.final_learning_rate)
        self.model.ent_coef = ppo.ent_coef + progress * (ppo.final_ent_coef - ppo.ent_coef)
        return self.model.iterate(self.episodes.observations)

    def state(self) -> Mapping[str, Array]:
        return adam_state(self.model.policy.optimizer)

    def restore(self, state: Mapping[str, Array]) -> None:
        restore_adam(self.model.policy.optimizer, state)
