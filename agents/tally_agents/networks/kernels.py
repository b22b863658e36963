"""Run the kernels that work out a network's inputs wherever its tensors are."""

from typing import Any

from torch import Tensor

from tally_agents.networks.legal import Legal, PaddedLegal
from tally_env.backend import places


def placed(legal: Legal, *tensors: Tensor) -> tuple[places.Place, list[Any]]:
    """The place for this batch's kernels, and the tensors as they need them."""
    if isinstance(legal, PaddedLegal) and legal.actions.is_cuda:
        return places.gpu(legal.actions.device), [tensor.contiguous() for tensor in tensors]
    return places.HOST, [tensor.contiguous().cpu().numpy() for tensor in tensors]
