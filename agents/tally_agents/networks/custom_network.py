"""`policy.kind: module:Class`: wraps a user's `torch.nn.Module`, and checks it against the contract in the manual."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from tally_agents.errors import TallyError, users_code
from tally_agents.networks.distribution import Distribution, LegalCategorical
from tally_agents.networks.inputs import Inputs, concatenate
from tally_agents.networks.legal_actions import MASKED_LOGIT, LegalActions
from tally_agents.networks.network import Network
from tally_agents.networks.random_state import preserving_random_state
from tally_agents.networks.recurrent import RecurrentNetwork
from tally_agents.networks.weights import has_diverged

UNSTORABLE_DTYPES = (torch.bfloat16, torch.complex64, torch.complex128)  # that a checkpoint cannot hold
Spaces = tuple[Space[Any], Space[Any]]  # of the observations and of the actions
MakeModule = Callable[[int, int], Any]  # is given `observation_size` and `num_actions`


def custom_network(game_spaces: Spaces, reference: str, make_module: MakeModule) -> Network:
    """Build the user's module that `reference` names, and wrap it. It is recurrent if it has `initial_state`."""
    with users_code(f"the network {reference}"):
        module = make_module(*map(spaces.flatdim, game_spaces))
    wrapper = RecurrentCustomNetwork if hasattr(module, "initial_state") else CustomNetwork
    return wrapper(game_spaces, reference, make_module, module)


class CustomNetwork(Network):
    """Wraps a module whose `forward(observations, masks)` returns a logit for every action, and the values."""

    def __init__(self, game_spaces: Spaces, reference: str, make_module: MakeModule, module: Any) -> None:
        super().__init__(*game_spaces, layers=[], activation="relu")  # neither is used
        self.reference = reference
        self.name = f"the network {reference}"  # for error messages
        self.make_module: Any = make_module
        self.module = module
        if not isinstance(module, nn.Module) or not any(parameter.requires_grad for parameter in module.parameters()):
            raise TallyError(f"{self.name} must be a torch.nn.Module that has parameters to train")
        if any(map(nn.parameter.is_lazy, module.state_dict(keep_vars=True).values())):
            observation_size, num_actions = map(spaces.flatdim, game_spaces)
            with torch.no_grad():  # lazy parameters get their shapes in the first call
                self._first_step_logits(self.read(torch.zeros(2, observation_size), torch.ones(2, num_actions)))

    def build(self) -> None:
        """Create nothing, since the user's module has all the layers."""

    def __deepcopy__(self, memo: Any) -> Any:
        """Build a new module with these weights, since `deepcopy` fails on many, such as one that keeps an output."""
        with preserving_random_state():
            duplicate = custom_network((self.observation_space, self.action_space), self.reference, self.make_module)
            duplicate.to(self.device)
        duplicate.load_state_dict(self.state_dict())
        return duplicate

    def check(self, observations: Any, masks: Any) -> None:
        """Refuse a module that cannot be saved, or whose gradients Adam cannot use."""
        for key, value in self.module.state_dict().items():
            if not isinstance(value, Tensor) or nn.parameter.is_lazy(value) or value.dtype in UNSTORABLE_DTYPES:
                raise TallyError(
                    f"{self.name} cannot be saved: {key} is not a tensor, or it is a lazy, bfloat16 or complex one"
                )
        duplicate = copy.deepcopy(self)  # a call could change the running statistics of batch normalisation
        logits = duplicate._first_step_logits(duplicate.read(observations, masks))
        if not logits.requires_grad:
            raise TallyError(f"{self.name} cannot learn: its logits have no gradient")
        with users_code(self.name):
            logits.sum().backward()
        gradients = [parameter.grad for parameter in duplicate.parameters()]
        if any(gradient is not None and gradient.is_sparse for gradient in gradients):
            raise TallyError(f"{self.name} has sparse gradients, which Adam cannot use: leave out sparse=True")

    def inputs(self, observations: Tensor, legal: LegalActions) -> Inputs:
        """Store the masks too, so that the module sees the same masks even after PPO has pruned some actions."""
        return Inputs(legal, (observations, legal.masks))

    def logits(self, inputs: Inputs) -> Tensor:
        return self._logits_and_values(inputs)[0]

    def values(self, inputs: Inputs) -> Tensor:
        return self._logits_and_values(inputs)[1]

    def distribution_and_values(self, inputs: Inputs) -> tuple[Distribution, Tensor]:
        logits, values = self._logits_and_values(inputs)
        return LegalCategorical(logits, inputs.legal), values

    def forward(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        inputs = self.read(observations, masks)
        logits, values = self._logits_and_values(inputs)
        return inputs.legal.to_dense(logits, MASKED_LOGIT), values

    def has_diverged(self) -> bool:
        """Allow weights of any size, as long as they are finite. We do not know what is usual for this module."""
        return has_diverged(self)

    def parameters_by_name(self) -> dict[str, nn.Parameter]:
        return dict(self.module.named_parameters(remove_duplicate=False))

    def _first_step_logits(self, inputs: Inputs) -> Tensor:
        """Return the logits for states that begin their games."""
        return self.logits(inputs)

    def _logits_and_values(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        all_logits, values = self._call_module(*inputs.by_row)
        return self._checked_legal_outputs(inputs.legal, all_logits, values)

    def _call_module(self, observations: Tensor, masks: Tensor, *state: Tensor) -> list[Tensor]:
        """Call the module, and check the shapes of its outputs. Only a recurrent module is given a `state`."""
        arguments = [tensor.clone() for tensor in (observations, masks, *state)]  # the module may change them in place
        with users_code(self.name):
            result = self.module(*arguments)
        outputs = list(result) if isinstance(result, tuple | list) else [result]
        shapes = [tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__ for output in outputs]
        num_rows = len(masks)
        logits_shape = tuple(masks.shape)
        state_shapes = [tuple(tensor.shape) for tensor in state]
        allowed = [[logits_shape, values_shape, *state_shapes] for values_shape in ((num_rows,), (num_rows, 1))]
        if shapes not in allowed:
            wanted = f"logits of shape {logits_shape} and values of shape ({num_rows},)"
            if state:
                wanted += f", then a state of shape {state_shapes[0]}"
            raise TallyError(f"{self.name} must return {wanted}, not {' and '.join(map(str, shapes))}")
        return outputs

    def _checked_legal_outputs(self, legal: LegalActions, all_logits: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return the legal actions' logits and the values as float32, provided that they are finite."""
        logits = all_logits.flatten().gather(0, legal.flat_indices).float()
        values = values.flatten().float()
        message = f"{self.name} gave NaN or infinity as a value or a legal logit"
        legal.require_finite(torch.cat([logits, values]), message)
        return logits, values


class RecurrentCustomNetwork(RecurrentNetwork, CustomNetwork):  # type: ignore[misc]
    """Wraps a module whose `forward(observations, masks, state)` returns `(logits, values, next_state)`."""

    def initial_state(self, n: int) -> Tensor:
        with users_code(self.name):
            state = self.module.initial_state(n)
        if not isinstance(state, Tensor) or state.shape[:1] != (n,):
            found = tuple(state.shape) if isinstance(state, Tensor) else f"a {type(state).__name__}"
            raise TallyError(f"initial_state({n}) of {self.name} must return one tensor of {n} rows, not {found}")
        return state.to(self.device)

    def unroll(self, inputs: Inputs, state: Tensor, episode_starts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        observations_by_step, masks_by_step = (tensor.chunk(len(episode_starts)) for tensor in inputs.by_row)
        outputs_by_step = []
        for observations, masks, starts in zip(observations_by_step, masks_by_step, episode_starts, strict=True):
            *outputs, state = self._call_module(observations, masks, self._reset_states(state, starts))
            outputs_by_step.append(outputs)
        logits, values = self._checked_legal_outputs(inputs.legal, *concatenate(outputs_by_step))
        return logits, values, state

    def _reset_states(self, state: Tensor, starts: Tensor) -> Tensor:
        """Put the initial state into the rows where a game starts."""
        starts = starts.view(-1, *[1] * (state.ndim - 1))  # to broadcast over a state of any shape
        return torch.where(starts, self.initial_state(len(state)), state)

    def _first_step_logits(self, inputs: Inputs) -> Tensor:
        return self.step(inputs, self.initial_state(inputs.legal.num_rows))[0]
