"""A Stable-Baselines3 model as the run loop's network and learner."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from tally_agents.algorithms.sb3.class_names import SB3
from tally_agents.core.config import Config
from tally_agents.core.learner import Task, Weights, as_number
from tally_agents.envs.preprocessing import RunningStatistics
from tally_agents.errors import TallyError, first_line
from tally_agents.networks.weights import has_diverged, load_weights, weights_of
from tally_agents.sb3.training_record import recorded_zip
from tally_agents.sb3.vec_env import TrainingVecEnv
from tally_agents.storage.learner_state import as_arrays, as_tree
from tally_env.core.types import Array

# The steps that one update asks `learn` for. An on-policy algorithm rounds this up to whole rollouts. An off-policy
# algorithm's rollout is only a few steps, which would be too short for an update.
STEPS_PER_UPDATE = 1024
COUNTERS = ("num_timesteps", "_n_updates", "_n_calls", "_episode_num")  # a checkpoint saves those that a model has
PROGRESS_METHOD = "_update_current_progress_remaining"  # the model's method that moves its schedules on


class SB3Network:
    """A model's policy, in the form that the run loop saves and loads."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def weights(self) -> Weights:
        return weights_of(self.model.policy)

    def load_weights(self, weights: Weights, source: object) -> None:
        load_weights(self.model.policy, weights, source)
        if hasattr(self.model, "weights"):  # ARS trains a copy of the weights, as one vector
            self.model.weights = torch.nn.utils.parameters_to_vector(self.model.policy.parameters()).detach()

    def has_diverged(self) -> bool:
        return has_diverged(self.model.policy)

    def as_zip(self, config: Config, statistics: RunningStatistics | None) -> bytes:
        """Save the model in Stable-Baselines3's format, without the method that `SB3Learner` has replaced."""
        return recorded_zip(self.model, config.in_use(), SB3, statistics, exclude=[PROGRESS_METHOD])


class SB3Learner:
    """Each update is one short call of the model's `learn`."""

    statistics: Sequence[str] = ()  # not known in advance: the log gets whatever the model records

    def __init__(self, task: Task, reward_scale: float) -> None:
        self.model = task.network.model
        self.episodes = task.episodes
        self.total_timesteps = task.config.total_timesteps
        self.steps_before_resume = 0
        self.steps_to_refill = 0  # that a resumed run must add to its empty replay buffer before it trains again
        self.model.set_env(TrainingVecEnv(task.episodes, reward_scale))
        self.model.set_logger(Logger(None, []))
        # Each call to `learn` would run the schedules to their ends. They must follow the whole run instead.
        set_progress = getattr(self.model, PROGRESS_METHOD)

        def follow_whole_run(*_: Any) -> None:
            set_progress(min(self.steps, self.total_timesteps), self.total_timesteps)

        setattr(self.model, PROGRESS_METHOD, follow_whole_run)

    @property
    def steps(self) -> int:
        """The steps of the whole run. The model's own count can run ahead, as ARS counts some steps many times."""
        return self.steps_before_resume + self.episodes.steps

    def _learn(self, steps: int) -> None:
        try:
            self.model.learn(steps, log_interval=None, reset_num_timesteps=False)
        except (ValueError, RuntimeError):
            if not has_diverged(self.model.policy):  # the run loop reports divergence, in plainer words
                raise
        self.model.num_timesteps = self.steps

    def _refill(self, steps: int) -> None:
        """Play into the replay buffer, with the exploration that the run has reached, and take no gradient step."""
        gradient_steps, self.model.gradient_steps = self.model.gradient_steps, 0
        try:
            self._learn(steps)
        finally:
            self.model.gradient_steps = gradient_steps

    def update(self, progress: float) -> Mapping[str, float]:
        self.steps_before_resume = round(progress * self.total_timesteps) - self.episodes.steps
        self.model.num_timesteps = self.steps
        steps = min(STEPS_PER_UPDATE, self.total_timesteps - self.steps)
        if self.episodes.steps < self.steps_to_refill:
            self._refill(min(steps, self.steps_to_refill - self.episodes.steps))
        else:
            self._learn(steps)
        statistics = {}
        for key, value in self.model.logger.name_to_value.items():
            if (number := as_number(value)) is not None:
                statistics[key.removeprefix("train/").removeprefix("rollout/")] = number
        return statistics

    def state(self) -> Mapping[str, Array]:
        """Return the optimizers' states and the counters. A replay buffer is not saved, so a resume refills it."""
        optimizers = {key: state for key, state in self.model.get_parameters().items() if key != "policy"}
        counters = {key: np.int64(getattr(self.model, key)) for key in COUNTERS if hasattr(self.model, key)}
        return as_arrays([optimizers, counters], "the model's state")

    def restore(self, state: Mapping[str, Array]) -> None:
        try:
            optimizers, counters = as_tree(state)
            self.model.set_parameters(optimizers | {"policy": self.model.policy.state_dict()})
            vars(self.model).update({key: int(counters[key]) for key in COUNTERS if hasattr(self.model, key)})
        except (ValueError, KeyError, TypeError) as error:
            raise TallyError(f"it lacks the optimiser's state ({first_line(error)})") from error
        if isinstance(self.model, OffPolicyAlgorithm):
            self.steps_to_refill = max(self.model.learning_starts, self.model.batch_size)
