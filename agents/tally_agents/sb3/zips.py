"""Play a model that a user saved with Stable-Baselines3.

Its own loader unpickles, which runs code from the file. A stock MLP actor-critic needs none of that: its shape is in
the archive's JSON and in its weights, which torch can read as plain tensors.
"""

import base64
import io
import pickle
import pickletools
import re
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from tally_agents.core.game import Game
from tally_agents.core.imports import look_in_working_folder
from tally_agents.errors import TallyError, first_line, option, users_code
from tally_agents.sb3.models import StockModel, trained_on, untrained_policy, warn_of_other_bounds, were_normalised
from tally_agents.storage.checkpoints import MAX_BYTES
from tally_agents.storage.files import parse_json
from tally_env.core.batch import Batch
from tally_env.core.types import Array

STOCK_POLICIES: dict[str, Any] = {
    MaskableActorCriticPolicy.__module__: MaskableActorCriticPolicy,
    RecurrentActorCriticPolicy.__module__: RecurrentActorCriticPolicy,
    ActorCriticPolicy.__module__: ActorCriticPolicy,
}
ACTIVATIONS = ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU", "Sigmoid", "Mish")
# The policy_kwargs that do not change what a trained network computes, beyond what is rebuilt here.
PLAIN_KEYS = {"net_arch", "activation_fn", "ortho_init", "optimizer_class", "optimizer_kwargs"}
LSTM_KEYS = {"lstm_hidden_size", "n_lstm_layers", "shared_lstm", "enable_critic_lstm"}


def load_zip(path: Path, game: Game, allow_pickle: bool) -> StockModel:
    if not path.is_file():
        raise TallyError(f"{path}: no such file")
    with torch.random.fork_rng(devices=[]):  # leave the caller's random generator alone
        try:
            data, weights = _read(path)
            own, space = _trained_on(path, data, game), data["observation_space"]
            warn_of_other_bounds(path, _numbers_in(space["low"]), _numbers_in(space["high"]), own)
            normalised = were_normalised(_last_observations(data), own)
            policy = _rebuilt(data, weights, own.engine(1))
        except TallyError:
            raise
        except Exception as error:  # zipfile, zlib and torch each have their own ways to fail
            reason = first_line(error)
            raise TallyError(f"{path} is cut off, damaged or not a Stable-Baselines3 model ({reason})") from error
        policy = policy or _unpickled(path, data, weights, allow_pickle)
    normalizer = _normalizer(path, data, policy.observation_space.shape[0], allow_pickle) if normalised else None
    return StockModel(policy, normalizer, own)


def fits(path: Path, game: Game) -> bool:
    """Whether a sound zip's spaces are the game's."""
    with suppress(Exception):
        return bool(_trained_on(path, _read(path)[0], game))
    return False


def _trained_on(path: Path, data: dict[str, Any], game: Game) -> Game:
    shape, actions = data["observation_space"]["_shape"], re.findall(r"\d+", str(data["action_space"].get("n")))
    return trained_on(path, None if shape is None else tuple(shape), int(actions[-1]) if actions else None, game)


def _read(path: Path) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise TallyError(f"{path} unpacks to more than the limit of 1 GB")
        if not {"data", "policy.pth"} <= set(archive.namelist()):
            raise TallyError(f"{path} is a sound archive, but not one that Stable-Baselines3's model.save() wrote")
        packed = io.BytesIO(archive.read("policy.pth"))
        return parse_json(archive.read("data"), path), torch.load(packed, map_location="cpu", weights_only=True)


def _numbers_in(printed_array: str) -> Array:
    return np.array(re.findall(r"-?(?:inf|\d[\d.]*(?:e[-+]\d+)?)", printed_array), float)


def _last_observations(data: dict[str, Any]) -> Array | None:
    """Those that a model trained under `VecNormalize` saw last. The pickle's bytes are read without running it."""
    if data.get("_last_original_obs") is None:
        return None
    arguments = (argument for _, argument, _ in pickletools.genops(base64.b64decode(data["_last_obs"][":serialized:"])))
    return np.frombuffer(max((one for one in arguments if isinstance(one, bytes | bytearray)), key=len), np.float32)


def _normalizer(path: Path, data: dict[str, Any], size: int, allow_pickle: bool) -> Any:
    """The model's `VecNormalize`, which Stable-Baselines3 saves in a file of its own, under a name of the user's.

    Of several beside the model, the right one has seen as many observations as the model has.
    """
    beside = [*path.parent.glob("*.pkl"), *path.parent.glob("*/vecnormalize.pkl")]  # the second is where RL Zoo puts it
    fitting = {}
    for file in sorted(file for file in beside if allow_pickle and "norm" in file.name.lower()):
        with users_code(f"unpickling {file}"):
            normalizer = pickle.loads(file.read_bytes())
        if getattr(normalizer, "norm_obs", False) and normalizer.observation_space.shape == (size,):
            fitting[file] = normalizer
    if fitting:
        chosen = min(fitting, key=lambda file: abs(fitting[file].obs_rms.count - data["num_timesteps"]))
        if len(fitting) > 1:
            warnings.warn(f"{path} is played through {chosen}, the likeliest of {len(fitting)} files", stacklevel=1)
        return fitting[chosen]
    warnings.warn(
        f"{path} was trained under VecNormalize, and is played without it: its results may be wrong. "
        f"Save the wrapper beside it as vecnormalize.pkl, and add {option('allow_pickle', True)}",
        stacklevel=1,
    )
    return None


def _rebuilt(data: dict[str, Any], weights: dict[str, torch.Tensor], batch: Batch) -> Any:
    """The policy, if it is a stock MLP."""
    kind, arguments = STOCK_POLICIES.get(data["policy_class"].get("__module__")), data["policy_kwargs"]
    named = re.fullmatch(r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", str(arguments.get("activation_fn")))
    activation = "Tanh" if "activation_fn" not in arguments else named and named[1]
    if (
        kind is None
        or activation not in ACTIVATIONS
        or arguments.keys() - PLAIN_KEYS - LSTM_KEYS - {":type:", ":serialized:"}
    ):
        return None
    layers = {
        head: [len(value) for key, value in weights.items() if re.fullmatch(rf"mlp_extractor\.{net}\.\d+\.bias", key)]
        for head, net in (("pi", "policy_net"), ("vf", "value_net"))
    }
    spaces = (batch.observation_space, batch.action_space)
    lstm = {key: arguments[key] for key in LSTM_KEYS & arguments.keys()}
    policy = kind(*spaces, lambda _: 0.0, layers, getattr(nn, activation), ortho_init=False, **lstm)
    policy.load_state_dict(weights)
    return policy


def _unpickled(path: Path, data: dict[str, Any], weights: dict[str, torch.Tensor], allowed: bool) -> Any:
    """The policy alone, whatever the algorithm. The schedules and the rest are not needed, and may no longer load."""
    if not allowed:
        permission = option("allow_pickle", True)
        raise TallyError(f"{path} has to be unpickled, which runs its code: if you trust it, add {permission}")
    look_in_working_folder()
    keys = ("policy_class", "observation_space", "action_space", "policy_kwargs")
    with users_code(f"unpickling {path}"):
        try:
            kind, *spaces, arguments = (_loaded(data[key]) for key in keys)
        except ModuleNotFoundError as error:
            message = f"{path} needs the module {error.name!r}: install it, or run from the folder that holds it"
        else:
            policy = untrained_policy(kind, spaces, arguments)
            policy.load_state_dict(weights)
            return policy
    raise TallyError(message)


def _loaded(entry: Any) -> Any:
    """An entry of the archive's JSON. Stable-Baselines3's own reader would turn a failure into a warning."""
    return pickle.loads(base64.b64decode(entry[":serialized:"])) if ":serialized:" in entry else entry
