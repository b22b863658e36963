"""The setting `wrappers`: Gymnasium's vector wrappers around the training games, for reward shaping and logging.

A checkpoint is played without them. So a wrapper may change the rewards and the info, and nothing else.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorActionWrapper, VectorEnv, VectorObservationWrapper

from tally_agents.envs.episodes import OUTCOME_KEYS, Episodes, Step
from tally_agents.errors import TallyError, first_line, users_code
from tally_agents.user_code import REFERENCE, imported, require_arguments
from tally_env.adapters.sub_envs import SubEnvs
from tally_env.adapters.vector import BatchVectorEnv, add_final_step
from tally_env.core.batch import Seeds, TimeStep
from tally_env.core.types import Array, Info

Wrappers = Sequence[Mapping[str, Mapping[str, Any]]]  # each is one `module:Class` with its arguments
FUNCTION_KEY = "func"  # the argument of Gymnasium's `TransformReward`, which a config gives as `module:function`
CHANGES_OBSERVATIONS = (
    "changes the observations, so the checkpoint would play wrongly anywhere else. Do that in the policy: "
    "with policy.normalize or policy.frame_stack, or in a network of your own"
)
CHANGES_ACTIONS = (
    "changes the actions, so the checkpoint would play wrongly anywhere else. Do that in a network of your own"
)


def imports_of(wrappers: Wrappers) -> list[str]:
    """List the `module:name`s that these wrappers make a run import, apart from Gymnasium's own classes."""
    entries = [entry for wrapper in wrappers for entry in wrapper.items()]
    classes = [name for name, _ in entries if not name.startswith("gymnasium.wrappers.vector:")]
    return classes + [str(arguments[FUNCTION_KEY]) for _, arguments in entries if FUNCTION_KEY in arguments]


class EpisodesEnv(BatchVectorEnv):
    """The vector environment that the wrappers wrap. It resets a game in the same step that ends it.

    It hands out copies, and keeps the true results, so that any change by a wrapper can be seen.
    """

    def __init__(self, episodes: Episodes, sub_envs: SubEnvs) -> None:
        super().__init__(sub_envs, None, AutoresetMode.SAME_STEP, None)
        self.episodes = episodes
        self.actions: Any = None  # those of the latest step
        self.true_step: Step | None = None

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Array, Info]:
        observations = self.episodes.reset(seed, options)
        return observations.copy(), self._finish_call(_copied(self.episodes.info))

    def step(self, actions: Any) -> TimeStep:
        self.actions = actions
        self.true_step = step = self.episodes.step(actions)
        observations, rewards, terminated, truncated, info = step.frame
        time_step = TimeStep(observations.copy(), rewards.copy(), terminated.copy(), truncated.copy(), _copied(info))
        if len(step.finished):
            add_final_step(time_step.info, terminated | truncated, step.last_observations, step.last_info)
            for key in step.next_info.keys() & OUTCOME_KEYS:
                time_step.info[key][step.finished] = step.next_info[key]
        self._finish_call(time_step.info)
        return time_step


def _copied(info: Info) -> Info:
    return {key: values.copy() for key, values in info.items()}


class WrappedEpisodes:
    """Plays some episodes through a config's wrappers, and refuses a wrapper that changes the game itself."""

    def __init__(self, episodes: Episodes, wrappers: Wrappers, sub_envs: SubEnvs) -> None:
        self.episodes = episodes
        self.inner = EpisodesEnv(episodes, sub_envs)
        self.outer: VectorEnv[Any, Any, Any] = self.inner
        self.name = " or ".join(name for wrapper in wrappers for name in wrapper)
        for wrapper in wrappers:
            ((name, arguments),) = wrapper.items()
            self.outer = _wrapped(self.outer, name, dict(arguments))

    def reset(self, seed: Seeds) -> Array:
        """Deal a new game in every row, and return the observations."""
        with users_code(f"the wrapper {self.name}"):
            observations, _ = self.outer.reset(seed=seed)  # type: ignore[arg-type]
        self._require_same(observations, self.episodes.observations, CHANGES_OBSERVATIONS)
        return self.episodes.observations

    def step(self, actions: Any) -> Step:
        """Do what `Episodes.step` does, with the wrappers' rewards, and with whatever they add to the info."""
        steps_before = self.episodes.steps
        with users_code(f"the wrapper {self.name}"):
            observations, rewards, terminated, truncated, info = self.outer.step(np.array(actions))
        step = self.inner.true_step
        if step is None or self.episodes.steps != steps_before + self.inner.num_envs:
            raise TallyError(f"wrappers: {self.name} must step the games exactly once in each of its steps")
        true = step.frame
        self._require_same(self.inner.actions, actions, CHANGES_ACTIONS)
        self._require_same(observations, true.observation, CHANGES_OBSERVATIONS)
        ends_games = "changes when a game ends, which only the game's rules may decide"
        self._require_same(np.array([terminated, truncated]), [true.terminated, true.truncated], ends_games)
        rewards = np.asarray(rewards, np.float64)
        if rewards.shape != true.reward.shape or not np.isfinite(rewards).all():
            raise TallyError(f"wrappers: {self.name} must give finite rewards, of shape {true.reward.shape}")
        if not isinstance(info, dict):
            raise TallyError(f"wrappers: {self.name} must give its info as a dict")
        return step._replace(frame=true._replace(reward=rewards, info=info | true.info))

    def _require_same(self, given: Any, true: Any, fault: str) -> None:
        if not (isinstance(given, np.ndarray) and np.array_equal(given, true)):
            raise TallyError(f"wrappers: {self.name} {fault}")


def _wrapped(env: VectorEnv[Any, Any, Any], name: str, arguments: dict[str, Any]) -> VectorEnv[Any, Any, Any]:
    """Put one wrapper around a vector environment. Its class or its spaces may already show that it must be refused."""
    wrapper: Callable[..., Any] = imported(name)
    ancestors = getattr(wrapper, "__mro__", ())
    if {VectorObservationWrapper, gym.ObservationWrapper} & {*ancestors}:
        raise TallyError(f"wrappers: {name} {CHANGES_OBSERVATIONS}")
    if {VectorActionWrapper, gym.ActionWrapper} & {*ancestors}:
        raise TallyError(f"wrappers: {name} {CHANGES_ACTIONS}")
    if gym.Wrapper in ancestors:
        advice = "name one from gymnasium.wrappers.vector, or a subclass of gymnasium.vector.VectorWrapper"
        raise TallyError(f"wrappers: {name} wraps a single environment, and the games are played as a batch: {advice}")

    require_arguments(name, wrapper, "env", **arguments)
    if FUNCTION_KEY in arguments:
        function = str(arguments[FUNCTION_KEY])
        if not REFERENCE.fullmatch(function):
            raise TallyError(f"wrappers: {name} needs its {FUNCTION_KEY} as module:function, not {function!r}")
        arguments[FUNCTION_KEY] = imported(function)
    try:
        with users_code(f"the wrapper {name}"):
            wrapped = wrapper(env, **arguments)
    except Exception as error:
        if not name.startswith("gymnasium."):  # the user's own code keeps its traceback
            raise
        raise TallyError(f"wrappers: {name} cannot be built: {first_line(error)}") from error

    if not isinstance(wrapped, VectorEnv):
        raise TallyError(f"wrappers: {name} must give a vector environment, not a {type(wrapped).__name__}")
    if wrapped.single_observation_space != env.single_observation_space:
        raise TallyError(f"wrappers: {name} {CHANGES_OBSERVATIONS}")
    if wrapped.single_action_space != env.single_action_space:
        raise TallyError(f"wrappers: {name} {CHANGES_ACTIONS}")
    return wrapped
