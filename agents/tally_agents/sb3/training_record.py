"""The record of how a model was trained, which we put into each Stable-Baselines3 zip that we save.

The record is a plain attribute of the model, so Stable-Baselines3 stores it as JSON and opens the zip without this
package. It also keeps the attribute when a user trains the model further, and the record would then be wrong. So the
record holds a digest of the weights, and is valid only while the weights are the same.
"""

import hashlib
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field
from torch import Tensor

from tally_agents.core.schema import Model, Version, validated
from tally_agents.envs.preprocessing import RunningStatistics
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env.core.types import Array

ATTRIBUTE = "tally_record"


class Record(Model):
    """How a model was trained. `version`, `config` and `method` mean the same as in a checkpoint's header."""

    version: Version
    config: dict[str, Any]
    method: str
    digest: str  # of the weights that it describes
    statistics: dict[str, list[float]] = Field(default={})  # with `policy.normalize`, by their names among the weights

    def with_statistics(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        """Return the whole of the policy's weights, given those of its network."""
        return {**weights, **{name: np.array(values) for name, values in self.statistics.items()}}


def _digest(weights: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for key in sorted(weights):
        digest.update(key.encode() + weights[key].detach().cpu().float().numpy().tobytes())
    return digest.hexdigest()


def recorded_zip(
    model: Any,
    config: dict[str, Any],
    method: str,
    statistics: RunningStatistics | None = None,
    exclude: Sequence[str] = (),
) -> bytes:
    """Save a model in Stable-Baselines3's format, with a record of the config that trained it."""
    as_lists = {name: array.tolist() for name, array in statistics.weights().items()} if statistics else {}
    digest = _digest(model.policy.state_dict())
    record = Record(version=1, config=config, method=method, digest=digest, statistics=as_lists)
    setattr(model, ATTRIBUTE, record.model_dump(mode="json"))
    file = io.BytesIO()
    model.save(file, exclude=list(exclude))
    return file.getvalue()


def record_in(attributes: Mapping[str, Any], weights: Mapping[str, Tensor], source: object) -> Record | None:
    """Return the record among a model's attributes, if it has one that describes these weights."""
    if ATTRIBUTE not in attributes:
        return None
    record = validated(Record, attributes[ATTRIBUTE], source)
    return record if record.digest == _digest(weights) else None


def record_of_zip(path: Path, attributes: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Record | None:
    """Return a zip's record, if it has a valid one.

    Release 0.1 wrote no records. For a zip in a run folder, the record is then made from the checkpoint beside it.
    """
    checkpoint = path.resolve().with_suffix(".safetensors")
    if ATTRIBUTE in attributes or not (Run(checkpoint.parent).exists() and checkpoint.is_file()):
        return record_in(attributes, weights, path)
    header = read_checkpoint(checkpoint).header
    return Record(version=1, config=header.config, method=header.method, digest=_digest(weights))
