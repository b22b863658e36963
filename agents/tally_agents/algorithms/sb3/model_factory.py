"""Builds the Stable-Baselines3 model that a config describes, or only its policy."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from gymnasium.spaces import flatdim
from sb3_contrib import ARS, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import TrainFrequencyUnit

from tally_agents.algorithms.sb3.arguments import Parameter, checked_arguments, named_class, parameters_of
from tally_agents.algorithms.torch_algorithm import network_spaces
from tally_agents.core.config import Config
from tally_agents.core.game import Game
from tally_agents.envs.episodes import Episodes
from tally_agents.errors import TallyError, first_line, suggest
from tally_agents.networks.network import ACTIVATIONS
from tally_agents.networks.torch_defaults import torch_defaults
from tally_agents.networks.weights import freeze
from tally_agents.sb3.models import SB3Model, untrained_policy
from tally_agents.sb3.vec_env import TrainingVecEnv, plain_action_space
from tally_agents.user_code import REFERENCE, imported, require_arguments
from tally_env.backend.memory import require_memory

FLOAT_BYTES = 4
OTHER_FLOATS_PER_TRANSITION = 5  # in a replay buffer: an action of eight bytes, the reward and two flags
# The config's keys, for error messages.
ARGUMENTS = "algorithm_args"
POLICY_ARGUMENTS = "algorithm_args.policy_kwargs"


class ModelFactory:
    """Imports the algorithm's class and the policy's class that a config names, and checks their arguments."""

    def __init__(self, config: Config, game: Game) -> None:
        self.config = config
        self.game = game
        self.algorithm_class = imported(config.algorithm)
        if not (isinstance(self.algorithm_class, type) and issubclass(self.algorithm_class, BaseAlgorithm)):
            raise TallyError(f"{config.algorithm} is not an algorithm: name one such as sb3_contrib:MaskablePPO")
        self.policy_class = self._find_policy_class()

    def _find_policy_class(self) -> Any:
        aliases = self.algorithm_class.policy_aliases
        default_name = "MlpLstmPolicy" if "MlpLstmPolicy" in aliases else "MlpPolicy"
        name = str(self.config.algorithm_args.get("policy", default_name))
        if name in aliases:
            return aliases[name]
        if not REFERENCE.fullmatch(name):
            raise TallyError(f"{ARGUMENTS}.policy: {name!r} is not a choice; {suggest(name, aliases)}")
        policy_class = named_class(f"{ARGUMENTS}.policy", name)
        if not issubclass(policy_class, BasePolicy):
            raise TallyError(f"{ARGUMENTS}.policy: {name} is not a subclass of Stable-Baselines3's BasePolicy")
        return policy_class

    def parameter(self, argument: str) -> Parameter:
        """Look up the declaration of a key of `algorithm_args`, such as `n_steps` or `policy_kwargs.n_quantiles`."""
        owner = self.policy_class if argument.startswith("policy_kwargs.") else self.algorithm_class
        return parameters_of(owner).get(argument.removeprefix("policy_kwargs."), Parameter())

    def _algorithm_arguments(self) -> dict[str, Any]:
        given = self.config.algorithm_args
        given = {key: value for key, value in given.items() if key not in ("policy", "policy_kwargs")}
        return checked_arguments(self.algorithm_class, given, ARGUMENTS)

    def _policy_arguments(self) -> dict[str, Any]:
        """Return `policy_kwargs`, with `net_arch` and `activation_fn` from the section `policy` unless it has them."""
        config = self.config
        given: Any = config.algorithm_args.get("policy_kwargs") or {}
        given = checked_arguments(self.policy_class, given, POLICY_ARGUMENTS)
        if config.algorithm_args.get("policy") == "LinearPolicy":  # ARS's, which has no hidden layers
            return given
        return {"net_arch": config.policy.layers, "activation_fn": ACTIVATIONS[config.policy.activation]} | given

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Turn whatever Stable-Baselines3 raises for a bad argument, such as an assertion, into a one-line error."""
        try:
            yield
        except (AssertionError, TypeError, ValueError, RuntimeError, ArithmeticError) as error:
            raise TallyError(f"{self.config.algorithm} cannot be built: {first_line(error)}") from error
        except MemoryError as error:
            cause = "buffer_size" if issubclass(self.algorithm_class, OffPolicyAlgorithm) else "n_steps"
            advice = f"lower {ARGUMENTS}.{cause}"
            raise TallyError(
                f"{self.config.algorithm} does not fit in memory ({first_line(error)}): {advice}"
            ) from error

    def _require_memory(self, arguments: dict[str, Any], env: TrainingVecEnv) -> None:
        """Refuse a buffer that is too large. It takes its memory only as it fills, so it would end the run midway."""

        def size(name: str) -> int:
            value = arguments.get(name, self.parameter(name).default)
            return value if isinstance(value, int) else 0

        observation_floats = flatdim(env.observation_space)
        if issubclass(self.algorithm_class, OnPolicyAlgorithm):
            step_bytes = 2 * FLOAT_BYTES * (observation_floats + flatdim(env.action_space))
            require_memory(f"a rollout of n_envs * {ARGUMENTS}.n_steps", step_bytes * env.num_envs * size("n_steps"))
        elif issubclass(self.algorithm_class, OffPolicyAlgorithm):
            observations_per_transition = 1 if arguments.get("optimize_memory_usage") else 2
            step_bytes = FLOAT_BYTES * (observations_per_transition * observation_floats + OTHER_FLOATS_PER_TRANSITION)
            steps_held = min(size("buffer_size"), self.config.total_timesteps)
            require_memory(f"a replay buffer of {ARGUMENTS}.buffer_size", step_bytes * steps_held)
            require_memory(f"a minibatch of {ARGUMENTS}.batch_size", step_bytes * size("batch_size"))

    @torch_defaults()
    def model(self, device: torch.device) -> Any:
        """Build an untrained model. Its environment is only a placeholder, which the learner replaces."""
        config = self.config
        arguments = self._algorithm_arguments()
        policy_arguments = self._policy_arguments()
        env = TrainingVecEnv(Episodes(self.game.training.engine(config.n_envs)))
        env.observation_space, _ = network_spaces(self.game, config.policy)
        require_arguments(config.algorithm, self.algorithm_class, "policy", "env", **arguments)
        self._require_memory(arguments, env)
        with self._explaining_errors():
            model = self.algorithm_class(
                self.policy_class, env, policy_kwargs=policy_arguments, device=device, **arguments
            )
        self._require_trainable(model)
        freeze(dict(model.policy.named_parameters()), config.policy.freeze)
        return model

    def _require_trainable(self, model: Any) -> None:
        """Refuse settings that Stable-Baselines3 would ignore, or would fail on only once it trains."""
        config = self.config
        if config.masking and "use_masking" not in inspect.signature(model.learn).parameters:
            raise TallyError(
                f"{config.algorithm} cannot take masks: set masking: false, or use sb3_contrib:MaskablePPO"
            )
        if config.policy.freeze and isinstance(model, ARS | TRPO):
            raise TallyError(
                f"{config.algorithm} updates all its weights together, so it does not support policy.freeze"
            )
        if isinstance(model, MaskablePPO | RecurrentPPO) and model.normalize_advantage:
            rollout = model.n_steps * config.n_envs
            batch_size = model.batch_size or rollout
            last_batch_size = rollout % batch_size or batch_size
            if last_batch_size == 1:
                raise TallyError(
                    f"{ARGUMENTS}.batch_size {batch_size} leaves a minibatch of one step in a rollout of {rollout}, "
                    "and the advantage of one step cannot be normalised: choose another size"
                )
        frequency: Any = model.train_freq if isinstance(model, OffPolicyAlgorithm) else None
        if frequency and frequency.unit == TrainFrequencyUnit.EPISODE and config.n_envs > 1:
            raise TallyError(f"{ARGUMENTS}.train_freq can count episodes only with n_envs: 1")

    @torch_defaults()
    def player(self, sampling_seed: int | None) -> Any:
        """Build an agent with an untrained policy, into which weights can be loaded."""
        arguments = self._policy_arguments()
        input_space, action_space = network_spaces(self.game, self.config.policy)
        with self._explaining_errors():
            policy = untrained_policy(self.policy_class, (input_space, plain_action_space(action_space)), arguments)
        return SB3Model(policy, None, self.game).player(sampling_seed, self.config.masking)
