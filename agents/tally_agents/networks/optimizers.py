"""What the learners share of optimisation: a step, a schedule, and Adam's state as arrays for a checkpoint."""

from collections.abc import Mapping

import numpy as np
import torch

from tally_agents.errors import TallyError
from tally_env.core.types import Array


def adam_state(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    by_parameter = optimizer.state_dict()["state"]
    return {f"{i}/{key}": value.cpu().numpy() for i, state in by_parameter.items() for key, value in state.items()}


def restore_adam(optimizer: torch.optim.Optimizer, stored: Mapping[str, Array]) -> None:
    """A parameter that has had no gradient has no state."""
    state = {}
    for i, parameter in enumerate(optimizer.param_groups[0]["params"]):
        shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
        if all(f"{i}/{key}" in stored and np.shape(stored[f"{i}/{key}"]) == shape for key, shape in shapes.items()):
            state[i] = {key: torch.tensor(stored[f"{i}/{key}"]) for key in shapes}
    if not state or len(stored) != len(state) * len(shapes):
        raise TallyError("it lacks the optimiser's state")
    (group,) = optimizer.param_groups
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    optimizer.param_groups[0]["lr"] = group["lr"]  # loading copies it, and its owner may change it in place


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor, max_grad_norm: float) -> None:
    """One step down the loss's gradient, clipped."""
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_grad_norm, foreach=True)
    optimizer.step()


def linear(start: float, end: float, progress: float) -> float:
    """A setting that moves from `start` to `end` as `progress` goes from 0 to 1."""
    return end + (1 - min(progress, 1)) * (start - end)
