"""PPO with both the network and the games on a GPU.

No step makes the CPU wait for the GPU, and no tensor's shape depends on the action masks.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tally_agents.algorithms.ppo.torch_learner import Rollout, TorchPPOLearner
from tally_agents.core.learner import Task
from tally_agents.networks.cuda_graphs import GraphedFunction
from tally_agents.networks.custom_network import CustomNetwork
from tally_agents.networks.dense_inputs import DenseInputBuffer, DenseLegalActions
from tally_agents.networks.inputs import Inputs
from tally_env.core.batch import TimeStep

ROLLOUT_COPIES = 3  # that exist at once: step by step as it was collected, concatenated, and in the buffer


class GpuStep(NamedTuple):
    """A `Step` without the fields about finished games. To list those games, the CPU would have to wait for the GPU."""

    frame: TimeStep


class GpuEpisodes:
    """The counterpart of `Episodes` for a batch on a GPU, in which every array is a tensor."""

    def __init__(self, batch: Any, masking: bool, illegal_penalty: float) -> None:
        self.batch = batch
        self.masking = masking
        self.illegal_penalty = illegal_penalty
        self.steps = 0
        self._returns = torch.zeros(batch.num_envs, dtype=torch.float64, device=batch.device)  # of the games in play
        self._finished, self._total_return = self._returns.new_zeros(2)

    @property
    def finished(self) -> int:
        return int(self._finished)

    @property
    def total_return(self) -> float:
        return float(self._total_return)

    def reset(self, seed: int) -> None:
        self.observations, self.info = self.batch.reset(seed)

    def masks(self) -> Tensor:
        """Return the legal actions as booleans. Without masking, every action is allowed."""
        return self.batch.action_masks(self.info) | (not self.masking)

    def step(self, actions: Tensor) -> GpuStep:
        """Play one action in every game, and deal a new game wherever one ends."""
        after_action, after_deal = self.batch.step_and_deal(actions)
        self.observations, self.info = after_deal.observation, after_deal.info
        self.steps += self.batch.num_envs
        has_ended = after_action.terminated | after_action.truncated
        self._returns += after_action.reward
        self._finished += has_ended.sum()
        self._total_return += (self._returns * has_ended).sum()
        self._returns *= ~has_ended
        rewards = after_action.reward - self.illegal_penalty * after_action.info["illegal"]
        return GpuStep(after_action._replace(observation=after_deal.observation, reward=rewards))


class GpuPPOLearner(TorchPPOLearner):
    """Learns from `GpuEpisodes`. A built-in network's gradient step is replayed as one CUDA graph."""

    def __init__(self, task: Task, settings: Any) -> None:
        uses_graph = not isinstance(task.network, CustomNetwork)  # a user's may do things that a graph cannot capture
        super().__init__(task, settings, capturable=uses_graph)
        plain_step = super()._gradient_step
        self._step_on_full_minibatch = GraphedFunction(plain_step) if uses_graph else plain_step

    def _bytes_per_step(self) -> int:
        """Measure the network's inputs for one made-up observation."""
        observation = self.episodes.batch.compute_device.send(self.network.observation_space.low[None])
        masks = torch.ones((1, self.network.action_space.n), dtype=torch.bool, device=self.network.device)
        buffer = DenseInputBuffer([self._dense_inputs(observation, masks)])
        return ROLLOUT_COPIES * sum(tensor.nbytes for tensor in buffer.tensors)

    def _dense_inputs(self, observations: Any, masks: Any) -> Inputs:
        legal = DenseLegalActions.from_device_masks(masks, self.episodes.batch.compute_device)
        return self.network.inputs(observations, legal)

    def _observe(self) -> Inputs:
        return self._dense_inputs(self.episodes.observations, self.episodes.masks())

    def _actions_for_engine(self, actions: Tensor) -> Tensor:
        return actions

    def _prune_unlikely_actions(self, inputs: Inputs, distribution: Any, actions: Tensor) -> tuple[Inputs, Tensor]:
        """Prune nothing. Dense inputs have an entry for every action, so dropping some would save no work."""
        return inputs, distribution.log_prob(actions)

    def _store_rollout(self, inputs_by_step: Sequence[Inputs], rollout: Rollout) -> None:
        """Copy each rollout into the tensors of the first one, since a CUDA graph reads fixed addresses."""
        if self.rollout_inputs is None:
            self.rollout_inputs = DenseInputBuffer(inputs_by_step)
            self.rollout = rollout
        destinations = (*self.rollout_inputs.tensors, *self.rollout)
        sources = (*DenseInputBuffer(inputs_by_step).tensors, *rollout)
        for destination, source in zip(destinations, sources, strict=True):
            destination.copy_(source)

    def _shuffled_indices(self) -> Tensor:
        return torch.randperm(len(self.rollout.actions), device=self.network.device)

    def _gradient_step(self, indices: Tensor) -> Tensor:
        """Use the graph unless the minibatch is smaller than the others, since a graph's shapes are fixed."""
        if len(indices) == self.settings.batch_size:
            return self._step_on_full_minibatch(indices)
        return super()._gradient_step(indices)
