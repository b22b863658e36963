"""Reads a zip that Stable-Baselines3's `model.save` wrote, without unpickling it where that is possible.

Stable-Baselines3's own loader unpickles, which runs code from the file. An actor-critic with the standard `MlpPolicy`
needs none of that: its layers can be told from the zip's JSON and from its weights, which torch reads as plain tensors.
"""

import base64
import io
import pickle
import pickletools
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from tally_agents.core.game import Game
from tally_agents.core.learner import Weights
from tally_agents.envs.preprocessing import input_space
from tally_agents.errors import TallyError, first_line, option, users_code
from tally_agents.networks.random_state import preserving_random_state
from tally_agents.networks.torch_defaults import torch_defaults
from tally_agents.sb3.model_checks import game_with_spaces, require_finite, require_same_bounds
from tally_agents.sb3.models import SB3Model, untrained_policy
from tally_agents.sb3.normalization import LastObservations, normalizer_of_zip
from tally_agents.sb3.training_record import record_of_zip
from tally_agents.sb3.zip_spec import NO_STATISTICS, ZipSpec, zip_spec
from tally_agents.storage.checkpoints import MAX_BYTES
from tally_agents.storage.files import parse_json
from tally_agents.user_code import look_in_working_folder
from tally_env.core.batch import Batch
from tally_env.core.types import Array

# The policies that can be rebuilt without unpickling, by their modules, since the JSON gives only a class's module.
REBUILDABLE_POLICIES: dict[str, Any] = {
    MaskableActorCriticPolicy.__module__: MaskableActorCriticPolicy,
    RecurrentActorCriticPolicy.__module__: RecurrentActorCriticPolicy,
    ActorCriticPolicy.__module__: ActorCriticPolicy,
}
REBUILDABLE_ACTIVATIONS = ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU", "Sigmoid", "Mish")
# The keys of `policy_kwargs` that are rebuilt here, or that do not change what a trained network computes.
MLP_KEYS = {"net_arch", "activation_fn", "ortho_init", "optimizer_class", "optimizer_kwargs"}
LSTM_KEYS = {"lstm_hidden_size", "n_lstm_layers", "shared_lstm", "enable_critic_lstm"}
PICKLE_KEYS = {":type:", ":serialized:"}  # Stable-Baselines3 adds these to an entry of the JSON that it has pickled


class SavedModel:
    """A zip that has been read. Nothing in it is unpickled until that proves necessary, and then only if allowed."""

    @torch_defaults()
    def __init__(self, spec: ZipSpec, allow_pickle: bool) -> None:
        self.spec = spec
        self.path = spec.path
        self.allow_pickle = allow_pickle
        if not self.path.is_file():
            raise TallyError(f"{self.path}: no such file")
        with self._reading():
            self.attributes, self.tensors = _read(self.path)
            # A buffer, such as an attention mask, may be infinite. Which tensors are buffers is not yet known.
            require_finite(self.path, (tensor[~tensor.isinf()] for tensor in self.tensors.values()))
            self.record = record_of_zip(self.path, self.attributes, self.tensors)
        if self.record and spec.statistics not in (None, NO_STATISTICS):
            reason = "holds its own statistics" if self.record.statistics else "was trained without VecNormalize"
            raise TallyError(f"{self.path} {reason}, so it cannot use {spec.statistics}")
        with self._reading():
            self.frame_stack = int(self.record.config["policy"].get("frame_stack", 1)) if self.record else 1

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Report any failure in the block as a damaged file."""
        try:
            yield
        except TallyError:
            raise
        except Exception as error:  # zipfile, zlib and torch each have their own ways to fail
            reason = first_line(error)
            raise TallyError(f"{self.path} is cut off, damaged or not a Stable-Baselines3 model ({reason})") from error

    def weights(self) -> Weights:
        with self._reading():
            return {key: tensor.numpy() for key, tensor in self.tensors.items()}

    def policy_class(self) -> Any:
        with self._reading():
            rebuildable = REBUILDABLE_POLICIES.get(self.attributes["policy_class"].get("__module__"))
        return rebuildable or self._unpickled("policy_class")

    def trained_on(self, game: Game) -> Game:
        """Return `game` with the action mode and the kind of observation that the model was trained with."""
        with self._reading():
            shape = self.attributes["observation_space"]["_shape"]
            numbers = re.findall(r"\d+", str(self.attributes["action_space"].get("n")))  # as in np.int64(115)
            num_actions = int(numbers[-1]) if numbers else None
            if shape is not None:
                shape = (*shape[:-1], shape[-1] // self.frame_stack)
            return game_with_spaces(self.path, shape, num_actions, game)

    def _last_observations(self, game: Game) -> LastObservations:
        size = game.engine(1).observation_space.shape[0]
        with self._reading():
            shown = _observations_in(self.attributes.get("_last_obs"), size)
            raw = _observations_in(self.attributes.get("_last_original_obs"), size)
            timesteps = int(self.attributes.get("num_timesteps", 0))
        is_off_policy = "replay_buffer_class" in self.attributes
        is_ars = "n_delta" in self.attributes
        return LastObservations(shown, raw, is_off_policy, is_current=not is_ars, timesteps=timesteps)

    @torch_defaults()
    def model(self, game: Game) -> SB3Model:
        """Load the policy and its statistics. One of the game's action modes must have the model's spaces."""
        trained_on = self.trained_on(game)
        normalizer = None
        if not self.record:  # a model that we trained has any statistics in its record
            with self._reading():
                space = self.attributes["observation_space"]
                require_same_bounds(self.path, _numbers_in(space["low"]), _numbers_in(space["high"]), trained_on)
            last = self._last_observations(trained_on)
            normalizer = normalizer_of_zip(self.spec, last, trained_on, self.allow_pickle)
        with preserving_random_state():
            with self._reading():
                policy = _rebuilt_policy(self.attributes, self.tensors, trained_on.engine(1), self.frame_stack)
            policy = policy or self._unpickled_policy()
        require_finite(self.path, policy.parameters())
        return SB3Model(policy, normalizer, trained_on)

    def _unpickled_policy(self) -> Any:
        """Unpickle only what builds the policy. The algorithm's schedules are not needed, and may no longer load."""
        keys = ("policy_class", "observation_space", "action_space", "policy_kwargs")
        policy_class, *spaces, policy_kwargs = map(self._unpickled, keys)
        with users_code(f"the policy in {self.path}"):
            policy = untrained_policy(policy_class, spaces, policy_kwargs)
        with self._reading():
            policy.load_state_dict(self.tensors)
        return policy

    def _unpickled(self, key: str) -> Any:
        """Unpickle an entry of the zip's JSON. Stable-Baselines3's own reader would turn a failure into a warning."""
        if not self.allow_pickle:
            permission = option("allow_pickle", True)
            raise TallyError(f"{self.path} has to be unpickled, which runs its code: if you trust it, add {permission}")
        with self._reading():
            entry = self.attributes[key]
            if ":serialized:" not in entry:
                return entry
            content = base64.b64decode(entry[":serialized:"])
        look_in_working_folder()
        try:
            with users_code(f"unpickling {self.path}"):
                return pickle.loads(content)
        except ModuleNotFoundError as error:
            advice = "install it, or run from the folder that holds it"
            raise TallyError(f"{self.path} needs the module {error.name!r}: {advice}") from None


def fits(spec: str | Path, game: Game) -> bool:
    """Whether a spec names a readable zip whose spaces are the game's."""
    with suppress(TallyError):
        return bool((found := zip_spec(spec)) and SavedModel(found, allow_pickle=False).trained_on(game))
    return False


def holds_weights(path: Path, weights: Mapping[str, Array]) -> bool:
    """Whether a zip exists, can be read, and has exactly these weights."""
    with suppress(Exception):  # zipfile, zlib and torch each have their own ways to fail
        stored = _read(path)[1]
        return all(np.array_equal(stored[key].numpy(), value) for key, value in weights.items())
    return False


def _read(path: Path) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """Return the model's attributes from the zip's JSON, and its policy's tensors. This runs no code from the zip."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise TallyError(f"{path} unpacks to more than the limit of 1 GB")
        if not {"data", "policy.pth"} <= set(archive.namelist()):
            raise TallyError(f"{path} is a valid zip file, but not one that Stable-Baselines3's model.save() wrote")
        packed = io.BytesIO(archive.read("policy.pth"))
        return parse_json(archive.read("data"), path), torch.load(packed, map_location="cpu", weights_only=True)


def _numbers_in(printed_array: str) -> Array:
    """Parse the numbers in NumPy's printout of an array."""
    return np.array(re.findall(r"-?(?:inf|\d[\d.]*(?:e[-+]\d+)?)", printed_array), float)


def _observations_in(entry: dict[str, Any] | None, size: int) -> Array | None:
    """Read a pickled array of observations, of shape (n, size), by inspecting the pickle instead of running it."""
    if entry is None:
        return None
    literals = [literal for _, literal, _ in pickletools.genops(base64.b64decode(entry[":serialized:"]))]
    # The dtype is a string such as "f4", and the array's data is the longest run of bytes.
    dtype = next(text for text in literals if isinstance(text, str) and re.fullmatch(r"[fiu][1248]", text))
    data = max((literal for literal in literals if isinstance(literal, bytes | bytearray)), key=len)
    return np.frombuffer(data, dtype).reshape(-1, size)


def _rebuilt_policy(attributes: dict[str, Any], weights: dict[str, torch.Tensor], batch: Batch, frames: int) -> Any:
    """Rebuild a standard MLP or LSTM policy without unpickling. Return None for any other policy."""
    policy_class = REBUILDABLE_POLICIES.get(attributes["policy_class"].get("__module__"))
    policy_kwargs = attributes["policy_kwargs"]
    activation = _activation_name(policy_kwargs)
    other_keys = policy_kwargs.keys() - MLP_KEYS - LSTM_KEYS - PICKLE_KEYS
    if policy_class is None or activation not in REBUILDABLE_ACTIVATIONS or other_keys:
        return None
    policy = policy_class(
        input_space(batch.observation_space, normalize=False, frame_stack=frames),
        batch.action_space,
        lr_schedule=lambda _: 0.0,
        net_arch={"pi": _layer_widths(weights, "policy_net"), "vf": _layer_widths(weights, "value_net")},
        activation_fn=getattr(nn, activation),
        ortho_init=False,
        **{key: policy_kwargs[key] for key in LSTM_KEYS & policy_kwargs.keys()},
    )
    policy.load_state_dict(weights)
    return policy


def _activation_name(policy_kwargs: dict[str, Any]) -> str:
    """Return the name of a policy's activation in `torch.nn`, or an empty string if it is not one of torch's."""
    if "activation_fn" not in policy_kwargs:
        return "Tanh"  # Stable-Baselines3's default
    match = re.fullmatch(r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", str(policy_kwargs["activation_fn"]))
    return match[1] if match else ""


def _layer_widths(weights: dict[str, torch.Tensor], net: str) -> list[int]:
    """List the widths of the hidden layers of `policy_net` or `value_net`, which are the lengths of their biases."""
    return [len(bias) for key, bias in weights.items() if re.fullmatch(rf"mlp_extractor\.{net}\.\d+\.bias", key)]
