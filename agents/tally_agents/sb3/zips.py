"""Play a model that a user saved with Stable-Baselines3.

Its own loader unpickles, which runs code from the file. A stock MLP actor-critic needs none of that: its shape is in
the archive's JSON and in its weights, which torch can read as plain tensors.
"""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import sb3_contrib
import stable_baselines3
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from tally_agents.core.game import Game
from tally_agents.errors import TallyError, first_line
from tally_agents.storage.checkpoints import MAX_BYTES
from tally_agents.storage.files import parse_json
from tally_env.core.batch import Batch
from tally_env.core.types import Agent, Array

STOCK_POLICIES: dict[str, Any] = {
    MaskableActorCriticPolicy.__module__: MaskableActorCriticPolicy,
    ActorCriticPolicy.__module__: ActorCriticPolicy,
}
ACTIVATIONS = ("Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU", "Sigmoid", "Mish")
# The policy_kwargs that do not change what a trained network computes, beyond what is rebuilt here.
PLAIN_KEYS = {"net_arch", "activation_fn", "ortho_init", "optimizer_class", "optimizer_kwargs"}


class StockAgent:
    """Plays as the model was trained: with masks only if it is a maskable one."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy

    def act(self, observations: Array, masks: Array) -> Array:
        masking = {"action_masks": masks.astype(bool)} if isinstance(self.policy, MaskableActorCriticPolicy) else {}
        return self.policy.predict(observations, deterministic=True, **masking)[0]


def load_zip_agent(path: Path, game: Game, allow_pickle: bool) -> Agent:
    if not path.is_file():
        raise TallyError(f"{path}: no such file")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise TallyError(f"{path} unpacks to more than the limit of 1 GB")
            data, packed = parse_json(archive.read("data"), path), archive.read("policy.pth")
        trained_on = _trained_on(path, data, game)
        with torch.random.fork_rng(devices=[]):
            policy = _rebuilt(data, packed, trained_on.engine(1)) or _unpickled(path, data, allow_pickle)
    except TallyError:
        raise
    except Exception as error:  # zipfile, zlib and torch each have their own ways to fail
        raise TallyError(
            f"{path} is cut off, damaged or not a Stable-Baselines3 model ({first_line(error)})"
        ) from error
    return trained_on.adapted(StockAgent(policy), game)


def _trained_on(path: Path, data: dict[str, Any], game: Game) -> Game:
    """The game with the action mode whose spaces are the model's."""
    shape, actions = tuple(data["observation_space"]["_shape"]), data["action_space"]
    for candidate in game.interfaces():
        batch = candidate.engine(1)
        size = gym.spaces.flatdim(batch.action_space)
        if shape == batch.observation_space.shape and str(size) in re.findall(r"\d+", str(actions.get("n"))):
            return candidate
    raise TallyError(f"{path} was not trained on {game.title} with {game.options}: its observations have shape {shape}")


def _rebuilt(data: dict[str, Any], packed: bytes, batch: Batch) -> Any:
    """The policy, if it is a stock MLP."""
    kind, arguments = STOCK_POLICIES.get(data["policy_class"].get("__module__")), data["policy_kwargs"]
    named = re.fullmatch(r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", str(arguments.get("activation_fn")))
    activation = "Tanh" if "activation_fn" not in arguments else named and named[1]
    if kind is None or activation not in ACTIVATIONS or arguments.keys() - PLAIN_KEYS - {":type:", ":serialized:"}:
        return None
    weights = torch.load(io.BytesIO(packed), map_location="cpu", weights_only=True)
    layers = {
        head: [len(value) for key, value in weights.items() if re.fullmatch(rf"mlp_extractor\.{net}\.\d+\.bias", key)]
        for head, net in (("pi", "policy_net"), ("vf", "value_net"))
    }
    spaces = (batch.observation_space, batch.action_space)
    policy = kind(*spaces, lambda _: 0.0, layers, getattr(nn, activation), ortho_init=False)
    policy.load_state_dict(weights)
    return policy


def _unpickled(path: Path, data: dict[str, Any], allowed: bool) -> Any:
    if not allowed:
        raise TallyError(f"{path} has to be unpickled, which runs its code: if you trust it, add --allow-pickle")
    from stable_baselines3.common.save_util import load_from_zip_file

    settings, _, _ = load_from_zip_file(path, device="cpu")
    assert settings is not None
    algorithm: Any = stable_baselines3.PPO
    if issubclass(settings["policy_class"], MaskableActorCriticPolicy):
        algorithm = sb3_contrib.MaskablePPO
    elif "exploration_rate" in data:
        algorithm = sb3_contrib.QRDQN if "n_quantiles" in data else stable_baselines3.DQN
    return algorithm.load(path, device="cpu", seed=None).policy
