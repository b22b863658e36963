"""The games that a learner gets as `task.episodes`, when its config has wrappers or preprocesses the observations."""

from typing import Any

import numpy as np

from tally_agents.envs.episodes import Episodes, Step
from tally_agents.envs.preprocessing import RunningStatistics, input_space, pushed
from tally_agents.envs.wrappers import WrappedEpisodes, Wrappers
from tally_agents.errors import TallyError, first_line
from tally_env import sample_actions
from tally_env.adapters.sub_envs import SubEnvs
from tally_env.backend.memory import require_memory
from tally_env.core.batch import Seeds
from tally_env.core.types import Array


class TrainingEpisodes:
    """Episodes whose rewards come through the wrappers, and whose observations are the network's inputs.

    Everything else, such as the masks and the true returns, is that of the episodes inside.

    Args:
        episodes: The true games.
        wrappers: As in a config.
        sub_envs: Lets a wrapper treat each game as a single environment.
        statistics: With `policy.normalize`, the policy's statistics. Every step updates them.
        frame_stack: As in a config.
    """

    def __init__(
        self,
        episodes: Episodes,
        wrappers: Wrappers,
        sub_envs: SubEnvs,
        statistics: RunningStatistics | None,
        frame_stack: int,
    ) -> None:
        self.episodes = episodes
        self.wrapped = WrappedEpisodes(episodes, wrappers, sub_envs) if wrappers else None
        self.statistics = statistics
        self.observation_space = input_space(episodes.observation_space, statistics is not None, frame_stack)
        # Each seat of each game has its own stack of frames.
        shape = (episodes.batch.num_envs, getattr(episodes.batch, "players", 1), self.observation_space.shape[0])
        require_memory("policy.frame_stack with so many n_envs", np.dtype(np.float32).itemsize * int(np.prod(shape)))
        self.stacks = np.zeros(shape, np.float32)
        self.observations: Array = np.zeros(0, np.float32)

    def __getattr__(self, name: str) -> Any:
        if name == "episodes":  # which a copy that is being built does not have yet
            raise AttributeError(name)
        return getattr(self.episodes, name)

    def try_wrappers(self, seed: int) -> None:
        """Play one step that does not count, so that a wrapper that must be refused is refused before a run begins."""
        if not self.wrapped:
            return
        episodes = self.episodes
        self.wrapped.reset(seed)
        masks = episodes.info["action_mask"] if episodes.batch.action_space.shape else episodes.masks()
        try:
            self.wrapped.step(sample_actions(masks, rng=0))
        except (ValueError, IndexError) as error:
            if isinstance(error, TallyError) or "seat" not in episodes.info:
                raise
            cause = "with self_play.seats 'all' the rewards have a column for each seat"
            raise TallyError(f"wrappers: {self.wrapped.name} failed, as {cause} ({first_line(error)})") from None
        episodes.steps = episodes.finished = 0
        episodes.total_return = 0.0

    def reset(self, seed: Seeds = None, options: None = None) -> Array:
        """Deal a new game in every row, and return the network's inputs."""
        observations = (self.wrapped or self.episodes).reset(seed)
        if self.statistics and not self.statistics.count:  # a warm start or a resume begins with its own statistics
            self.statistics.update(observations)
        self.stacks[:] = 0
        return self._observe(observations)

    def step(self, actions: Any) -> Step:
        """Play one action in every game, and deal a new game wherever one ends."""
        step = (self.wrapped or self.episodes).step(actions)
        if self.statistics:
            self.statistics.update(step.frame.observation)
        last_inputs = pushed(self.stacks[step.finished, 0], self._standardised(step.last_observations))
        self.stacks[step.finished] = 0
        inputs = self._observe(step.frame.observation)
        return step._replace(frame=step.frame._replace(observation=inputs), last_observations=last_inputs)

    def close(self) -> None:
        """Close the wrappers, so that they can finish their logs."""
        if self.wrapped:
            self.wrapped.outer.close()

    def _observe(self, observations: Array) -> Array:
        movers = np.arange(len(observations)), self.episodes.seats
        self.observations = pushed(self.stacks[movers], self._standardised(observations))
        self.stacks[movers] = self.observations
        return self.observations

    def _standardised(self, observations: Array) -> Array:
        return self.statistics.standardised(observations) if self.statistics else observations
