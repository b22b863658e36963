"""A user's own `torch.nn.Module` as a network."""

from collections.abc import Callable
from typing import Any

from gymnasium import Space, spaces
from torch import Tensor, nn

from tally_agents.errors import TallyError, users_code
from tally_agents.networks.distribution import Distribution, LegalCategorical
from tally_agents.networks.inputs import Inputs
from tally_agents.networks.network import Network


class CustomNetwork(Network):
    """`make(observation_size, num_actions)` builds the module, whose `forward` gives all the logits, and values."""

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], name: str, make: Callable[[int, int], Any]
    ) -> None:
        super().__init__(observation_space, action_space, [], "relu")
        self.name = f"the network {name}"
        with users_code(self.name):
            self.module = make(spaces.flatdim(observation_space), spaces.flatdim(action_space))
        if not isinstance(self.module, nn.Module) or not list(self.module.parameters()):
            raise TallyError(f"{self.name} must be a torch.nn.Module that has parameters")

    def build(self) -> None:
        """The module has all the layers."""

    def _outputs(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        (observations,), legal = inputs.by_row, inputs.legal
        with users_code(self.name):
            outputs = self.module(observations, legal.masks)
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        table = (legal.size, legal.width)
        if shapes not in ([table, (legal.size,)], [table, (legal.size, 1)]):
            wanted = f"logits of shape {table} and values of shape ({legal.size},)"
            raise TallyError(f"{self.name} must return {wanted}, not {' and '.join(map(str, shapes))}")
        logits, values = outputs
        return logits.flatten().gather(0, legal.flat), values.flatten()

    def logits(self, inputs: Inputs) -> Tensor:
        return self._outputs(inputs)[0]

    def values(self, inputs: Inputs) -> Tensor:
        return self._outputs(inputs)[1]

    def assess(self, inputs: Inputs) -> tuple[Distribution, Tensor]:
        logits, values = self._outputs(inputs)
        return LegalCategorical(logits, inputs.legal), values

    def forward(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        inputs = self.read(observations, masks)
        logits, values = self._outputs(inputs)
        return inputs.legal.dense(logits, float("-inf")), values
