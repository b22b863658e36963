"""From a config to a Stable-Baselines3 model, or to its policy alone."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from gymnasium.spaces import flatdim
from sb3_contrib import ARS, TRPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule

from tally_agents.core.config import CLASS_KEY, Config
from tally_agents.core.episodes import Episodes
from tally_agents.core.game import Game
from tally_agents.core.imports import REFERENCE, imported, require_arguments
from tally_agents.core.schema import typed
from tally_agents.errors import TallyError, first_line, suggest
from tally_agents.networks.network import ACTIVATIONS, freeze
from tally_agents.sb3.models import StockModel, untrained_policy
from tally_agents.sb3.vec_env import TrainingVecEnv, plain_spaces
from tally_env.backend.memory import require_memory

FLOAT_BYTES = 4


def is_stock(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseAlgorithm)


def _resolved(key: str, value: Any) -> Any:
    """What YAML cannot say: classes by name, and the RL Zoo's `lin_3e-4` for a value that falls to 0."""
    if isinstance(value, str) and value.startswith("lin_") and not isinstance(typed(value[4:], str), str):
        return LinearSchedule(typed(value[4:], str), 0, 1)
    if not isinstance(value, str) or not CLASS_KEY.fullmatch(key):
        return value
    if key == "activation_fn" and not REFERENCE.fullmatch(value):
        name, choices = re.sub(r"^(torch\.)?nn\.", "", value), torch.nn.modules.activation.__all__
        if not (found := [choice for choice in choices if choice.lower() == name.lower()]):
            raise TallyError(f"activation_fn: {value!r} is not a choice; {suggest(name, choices)}")
        return getattr(torch.nn, found[0])
    if key == "policy" and not REFERENCE.fullmatch(value):
        return value
    if not REFERENCE.fullmatch(value) or not isinstance(found := imported(value), type):
        raise TallyError(f"{key} must name a class, as in torch.optim:Adam, not {value!r}")
    return found


class Recipe:
    def __init__(self, config: Config, game: Game) -> None:
        self.config, self.game, self.kind = config, game, imported(config.algorithm)
        if not is_stock(self.kind):
            raise TallyError(f"{config.algorithm} is not an algorithm: name one such as sb3_contrib:MaskablePPO")
        self.arguments = {key: _resolved(key, value) for key, value in config.algorithm_args.items()}
        given = {key: _resolved(key, value) for key, value in (self.arguments.pop("policy_kwargs", 0) or {}).items()}
        aliases = self.kind.policy_aliases
        policy = self.arguments.pop("policy", "MlpLstmPolicy" if "MlpLstmPolicy" in aliases else "MlpPolicy")
        if isinstance(policy, str) and policy not in aliases:
            raise TallyError(f"algorithm_args.policy: {policy!r} is not a choice; {suggest(policy, aliases)}")
        self.policy = aliases[policy] if isinstance(policy, str) else policy
        ours = {"net_arch": config.policy.layers, "activation_fn": ACTIVATIONS[config.policy.activation]}
        self.policy_kwargs = given if policy == "LinearPolicy" else ours | given

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        """The library checks its arguments by assertions, and by failing."""
        try:
            yield
        except (AssertionError, TypeError, ValueError) as error:
            raise TallyError(f"{self.config.algorithm} cannot be built: {first_line(error)}") from error

    def model(self, device: torch.device) -> Any:
        """Its games are a stand-in, which the learner replaces."""
        config, games = self.config, TrainingVecEnv(Episodes(self.game.training.engine(self.config.n_envs)))
        require_arguments(config.algorithm, self.kind, "policy", "env", **self.arguments)
        usual_steps = inspect.signature(self.kind).parameters.get("n_steps")
        with self._refusals():
            steps = config.n_envs * int(self.arguments.get("n_steps", usual_steps.default if usual_steps else 0))
        floats = flatdim(games.observation_space) + flatdim(games.action_space)
        require_memory("a rollout of n_envs * algorithm_args.n_steps", 2 * FLOAT_BYTES * floats * steps)
        with self._refusals():
            model = self.kind(self.policy, games, policy_kwargs=self.policy_kwargs, device=device, **self.arguments)
        if config.masking and "use_masking" not in inspect.signature(model.learn).parameters:
            raise TallyError(
                f"{config.algorithm} cannot take masks: set masking: false, or use sb3_contrib:MaskablePPO"
            )
        if config.policy.freeze and isinstance(model, ARS | TRPO):
            raise TallyError(f"{config.algorithm} moves all its weights together, so it cannot honour policy.freeze")
        freeze(dict(model.policy.named_parameters()), config.policy.freeze)
        return model

    def player(self, sampling_seed: int | None) -> Any:
        with self._refusals():
            policy = untrained_policy(self.policy, plain_spaces(self.game.engine(1)), self.policy_kwargs)
        return StockModel(policy, None, self.game).player(sampling_seed, self.config.masking)
