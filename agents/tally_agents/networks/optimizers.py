"""Adam's state, as arrays for a checkpoint."""

from collections.abc import Mapping

import numpy as np
import torch

from tally_agents.errors import TallyError
from tally_env.core.types import Array


def adam_state(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    by_parameter = optimizer.state_dict()["state"]
    return {f"{i}/{key}": value.cpu().numpy() for i, state in by_parameter.items() for key, value in state.items()}


def restore_adam(optimizer: torch.optim.Optimizer, stored: Mapping[str, Array]) -> None:
    state = {}
    for i, parameter in enumerate(optimizer.param_groups[0]["params"]):
        shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
        if any(f"{i}/{key}" not in stored or np.shape(stored[f"{i}/{key}"]) != shape for key, shape in shapes.items()):
            raise TallyError("it lacks the optimiser's state")
        state[i] = {key: torch.tensor(stored[f"{i}/{key}"]) for key in shapes}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
