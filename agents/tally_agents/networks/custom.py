"""A user's own `torch.nn.Module` as a network, held to the contract in the manual."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from tally_agents.errors import TallyError, users_code
from tally_agents.networks.distribution import Distribution, LegalCategorical
from tally_agents.networks.generators import generators_kept
from tally_agents.networks.inputs import Inputs
from tally_agents.networks.legal import Legal
from tally_agents.networks.network import Network

UNSTORABLE = (torch.bfloat16, torch.complex64, torch.complex128)


class CustomNetwork(Network):
    """`make(observation_size, num_actions)` builds the module, whose `forward` gives all the logits, and values."""

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], name: str, make: Callable[[int, int], Any]
    ) -> None:
        super().__init__(observation_space, action_space, [], "relu")
        self.reference, self.name, self.make = name, f"the network {name}", make
        observation_size, num_actions = spaces.flatdim(observation_space), spaces.flatdim(action_space)
        with users_code(self.name):
            self.module = make(observation_size, num_actions)
        if not isinstance(self.module, nn.Module) or not any(one.requires_grad for one in self.module.parameters()):
            raise TallyError(f"{self.name} must be a torch.nn.Module that has parameters to train")
        if any(map(nn.parameter.is_lazy, self.module.state_dict(keep_vars=True).values())):
            with users_code(self.name), torch.no_grad():  # a first call gives them their shapes
                self.module(torch.zeros(2, observation_size), torch.ones(2, num_actions, dtype=torch.bool))

    def build(self) -> None:
        """The module has all the layers."""

    def __deepcopy__(self, memo: Any) -> "CustomNetwork":
        """Built anew, since many modules cannot be copied: one that keeps its last output, for instance."""
        with generators_kept():
            twin = CustomNetwork(self.observation_space, self.action_space, self.reference, self.make).to(self.device)
        twin.load_state_dict(self.state_dict())
        return twin

    def check(self, observations: Any, masks: Any) -> None:
        for key, value in self.module.state_dict().items():
            if not isinstance(value, Tensor) or nn.parameter.is_lazy(value) or value.dtype in UNSTORABLE:
                raise TallyError(f"{self.name} cannot be saved: {key} is no tensor, is lazy, or is bfloat16 or complex")
        twin = copy.deepcopy(self)  # a call may change its running statistics
        logits, _ = twin._outputs(twin.read(observations, masks))
        if not logits.requires_grad:
            raise TallyError(f"{self.name} cannot learn: its logits have no gradient")
        with users_code(self.name):
            logits.sum().backward()
        gradients = [weights.grad for weights in twin.parameters()]
        if any(gradient is not None and gradient.is_sparse for gradient in gradients):
            raise TallyError(f"{self.name} has sparse gradients, which Adam cannot use: leave out sparse=True")

    def inputs(self, observations: Tensor, legal: Legal) -> Inputs:
        """The module sees the same masks in an update, whichever actions that leaves out."""
        return Inputs(legal, (observations, legal.masks))

    def _outputs(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        legal = inputs.legal
        with users_code(self.name):
            outputs = self.module(*(part.clone() for part in inputs.by_row))  # it may change them in place
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        table = (legal.size, legal.width)
        if shapes not in ([table, (legal.size,)], [table, (legal.size, 1)]):
            wanted = f"logits of shape {table} and values of shape ({legal.size},)"
            raise TallyError(f"{self.name} must return {wanted}, not {' and '.join(map(str, shapes))}")
        logits, values = outputs[0].flatten().gather(0, legal.flat).float(), outputs[1].flatten().float()
        legal.require_finite(
            torch.cat([logits, values]), f"{self.name} gave NaN or infinity as a value or a legal logit"
        )
        return logits, values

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
