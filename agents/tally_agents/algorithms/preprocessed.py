"""A policy with `policy.normalize` or `policy.frame_stack`: its weights in training, and the agent that plays it."""

from typing import Any, NamedTuple

import numpy as np

from tally_agents.agent_base import RecurrentStates, batched
from tally_agents.core.config import PolicySettings
from tally_agents.core.learner import Player, Weights
from tally_agents.envs.preprocessing import RunningStatistics, pushed, without_statistics
from tally_env.core import players
from tally_env.core.types import Array


class NormalizedNetwork(NamedTuple):
    """A network together with the statistics of its observations, which checkpoints keep among its weights."""

    network: Any
    statistics: RunningStatistics

    def weights(self) -> Weights:
        return self.network.weights() | self.statistics.weights()

    def load_weights(self, weights: Weights, source: object) -> None:
        self.statistics.load_weights(weights, source)
        self.network.load_weights(without_statistics(weights), source)

    def has_diverged(self) -> bool:
        return self.network.has_diverged()


def network_and_statistics(policy: Any) -> tuple[Any, RunningStatistics | None]:
    """Take apart what `TorchAlgorithm.network` has built."""
    return policy if isinstance(policy, NormalizedNetwork) else (policy, None)


class _PreprocessingAgent:
    """Takes the game's own observations, and has `agent` play from the network's inputs."""

    def __init__(self, agent: Any, policy: PolicySettings) -> None:
        self.agent = agent
        self.observation = agent.observation
        self.rating_unit = "logit"
        self.sizes = agent.sizes._replace(observation=agent.sizes.observation // policy.frame_stack)
        self.statistics = RunningStatistics(self.sizes.observation) if policy.normalize else None

    def load_weights(self, weights: Weights, source: object) -> None:
        if self.statistics:
            self.statistics.load_weights(weights, source)
        self.agent.load_weights(without_statistics(weights) if self.statistics else weights, source)

    def _standardised(self, observations: Array) -> Array:
        return self.statistics.standardised(observations) if self.statistics else observations


class NormalizingAgent(_PreprocessingAgent):
    """Plays a policy that has no memory."""

    @batched
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        return self.agent.act(self._standardised(observations), masks, random_keys=random_keys)

    @batched
    def rate(self, observations: Array, masks: Array) -> Array:
        """Return the logits, with -inf for illegal actions."""
        return self.agent.rate(self._standardised(observations), masks)


class NormalizingPolicy(NormalizingAgent):
    """Plays a policy that has no memory, and that can give its probabilities."""

    @batched
    def probabilities(self, observations: Array, masks: Array) -> Array:
        """Return the policy's probability of every action."""
        return self.agent.probabilities(self._standardised(observations), masks)


class StackingAgent(_PreprocessingAgent, RecurrentStates):
    """Plays a policy that has a memory: a stack of frames for each id, a recurrent network, or both."""

    def __init__(self, agent: Any, policy: PolicySettings) -> None:
        super().__init__(agent, policy)
        self.set_initial_state(np.zeros(agent.sizes.observation, np.float32))

    @batched
    def act(self, observations: Array, masks: Array, ids: Any = None, random_keys: Array | None = None) -> Array:
        stacks = pushed(self.recall(ids, len(masks)), self._standardised(observations))
        self.remember(ids, stacks)
        return players.ask(self.agent, stacks, masks, ids, random_keys)

    def forget(self, ids: Array) -> None:
        super().forget(ids)
        players.forget(self.agent, np.atleast_1d(ids))


def preprocessed(agent: Player, policy: PolicySettings) -> Player:
    """Return an agent that plays from the game's own observations, given one that plays from the network's inputs."""
    if not policy.preprocesses:
        return agent
    abilities = players.Abilities.of(agent)
    if policy.frame_stack > 1 or abilities.remembers:
        return StackingAgent(agent, policy)
    return NormalizingPolicy(agent, policy) if abilities.probabilities else NormalizingAgent(agent, policy)
