"""Turns a Stable-Baselines3 policy into an agent that plays as its `predict` does."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import cloudpickle
import numpy as np
import torch
from sb3_contrib import ARS
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor

from tally_agents.agent_base import RecurrentStates, Sizes, batched
from tally_agents.core.config import PolicySettings
from tally_agents.core.game import Game
from tally_agents.core.learner import Design, Weights
from tally_agents.core.schema import validated
from tally_agents.networks.distribution import logits_of
from tally_agents.networks.network import ACTIVATIONS
from tally_agents.networks.torch_defaults import torch_defaults
from tally_agents.networks.weights import load_weights
from tally_agents.randomness import Randomness
from tally_agents.sb3.model_checks import game_with_spaces, require_finite, require_same_bounds
from tally_agents.sb3.normalization import LastObservations, normalizer_of_model
from tally_env.core.types import Array


class SB3Model(NamedTuple):
    """A Stable-Baselines3 policy, with everything that decides which observations it is given."""

    policy: Any
    normalizer: Any  # its `VecNormalize`, or None
    trained_on: Game  # with the action mode and the kind of observation of its training

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle with cloudpickle, since a user's network may be of a class that cannot be imported."""
        return _unpickled, (cloudpickle.dumps(tuple(self)),)

    def player(self, sampling_seed: int | None, masking: bool = True) -> Any:
        """Create an agent, which plays in the action mode that the model was trained in."""
        agent_class = RecurrentSB3Agent if hasattr(self.policy, "lstm_actor") else SB3Agent
        return agent_class(self, sampling_seed, masking)

    @property
    def design(self) -> Design:
        """The settings of our `mlp` if the policy is the same network, and otherwise torch's printout of the policy."""
        policy = self.policy
        if type(policy) not in (MaskableActorCriticPolicy, ActorCriticPolicy):
            return str(policy)
        actor_layers = _layer_widths(policy.mlp_extractor.policy_net)
        activation: Any = next((name for name, cls in ACTIVATIONS.items() if cls is policy.activation_fn), None)
        batch = self.trained_on.engine(1)
        is_mlp = (
            type(policy.features_extractor) is FlattenExtractor
            and activation is not None
            and len(actor_layers) > 0
            and actor_layers == _layer_widths(policy.mlp_extractor.value_net)
            and policy.action_net.out_features == Sizes.of(batch.observation_space, batch.action_space).mask
        )
        return validated(PolicySettings, {"layers": actor_layers, "activation": activation}) if is_mlp else str(policy)


def _layer_widths(perceptron: Any) -> list[int]:
    """List the widths of a `Sequential` in which linear layers and activations alternate."""
    return [layer.out_features for layer in perceptron[::2]]


def untrained_policy(policy_class: Any, spaces: Sequence[Any], policy_kwargs: dict[str, Any]) -> Any:
    """Build a policy without its algorithm. `spaces` are the observation space and the action space."""
    if issubclass(policy_class, ARSPolicy):  # the only policy that takes no learning rate
        return policy_class(*spaces, **policy_kwargs)
    return policy_class(*spaces, lambda _: 0.0, **policy_kwargs)


def has_distribution(policy_class: type) -> bool:
    """Whether a policy's actions can be sampled. Those of DQN, QR-DQN and ARS cannot."""
    return hasattr(policy_class, "get_distribution")


def takes_masks(policy_class: Any) -> bool:
    """Whether a policy's `predict` takes action masks, as MaskablePPO's does."""
    return "action_masks" in inspect.signature(policy_class.predict).parameters


def _unpickled(content: bytes) -> SB3Model:
    return SB3Model(*cloudpickle.loads(content))


class _BaseSB3Agent:
    """Plays as the model was trained: with masks only if it is a maskable one, and through its `VecNormalize`."""

    def __init__(self, model: SB3Model, sampling_seed: int | None, masking: bool) -> None:
        self.model = model
        self.randomness = None if sampling_seed is None else Randomness(sampling_seed)
        self.sizes = Sizes.of(model.policy.observation_space, model.policy.action_space)
        self.observation = model.trained_on.policies.observation
        self.takes_masks = masking and takes_masks(type(model.policy))

    @torch_defaults()
    def load_weights(self, weights: Weights, source: object) -> None:
        load_weights(self.model.policy, weights, source)

    @torch_defaults()
    def _predict(
        self, observations: Array, masks: Array, random_keys: Array | None, state: Any = None
    ) -> tuple[Array, Any]:
        policy, normalizer, _ = self.model
        normalised = normalizer.normalize_obs(observations) if normalizer else observations
        masking = {"action_masks": masks.astype(bool)} if self.takes_masks else {}
        actions, state = policy.predict(normalised.astype(np.float32), state, deterministic=True, **masking)
        if self.randomness:  # `predict` has left its distribution in `action_dist`
            actions = self.randomness.sample(logits_of(policy.action_dist), random_keys)
        return actions, state


class SB3Agent(_BaseSB3Agent):
    """Plays any policy that has no hidden state."""

    rating_unit = "logit"

    @batched
    @torch_defaults()
    @torch.no_grad()
    def rate(self, observations: Array, masks: Array) -> Array:
        """Return the policy's logits, or else its action values, unscaled. Illegal actions get -inf."""
        policy, normalizer, _ = self.model
        normalised = normalizer.normalize_obs(observations) if normalizer else observations
        inputs = policy.obs_to_tensor(normalised)[0].float()
        policy.set_training_mode(False)
        if hasattr(policy, "q_net"):  # DQN
            ratings = policy.q_net(inputs)
        elif hasattr(policy, "quantile_net"):  # QR-DQN
            ratings = policy.quantile_net(inputs).mean(dim=1)
        elif isinstance(policy, ARSPolicy):
            ratings = policy.action_net(inputs)
        else:
            ratings = policy.get_distribution(inputs).distribution.logits
        return np.where(masks, ratings.cpu().numpy(), -np.inf)

    @batched
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        return self._predict(observations, masks, random_keys)[0]


class RecurrentSB3Agent(_BaseSB3Agent, RecurrentStates):
    """Plays RecurrentPPO's policy, and keeps an LSTM state for each of the `ids` that `act` is given."""

    def __init__(self, model: SB3Model, sampling_seed: int | None, masking: bool) -> None:
        super().__init__(model, sampling_seed, masking)
        layers, _, width = model.policy.lstm_hidden_state_shape
        self.set_initial_state(np.zeros((2, layers, width), np.float32))  # the hidden state and the cell state

    @batched
    def act(
        self, observations: Array, masks: Array, ids: Array | None = None, random_keys: Array | None = None
    ) -> Array:
        # We keep the states with the shape (games, 2, layers, width). `predict` has two of (layers, games, width).
        states = tuple(np.moveaxis(self.recall(ids, len(masks)), 0, 2))
        actions, next_states = self._predict(observations, masks, random_keys, states)
        self.remember(ids, np.moveaxis(np.array(next_states), 2, 0))
        return actions


def live_model(name: str, model: Any, game: Game) -> SB3Model:
    """Check a model that is in memory, or only its policy, and find its `VecNormalize` if it needs one."""
    policy = getattr(model, "policy", model)
    space = model.observation_space
    trained_on = game_with_spaces(name, space.shape, getattr(model.action_space, "n", None), game)
    require_same_bounds(name, space.low, space.high, trained_on)
    if isinstance(policy, torch.nn.Module):
        require_finite(name, policy.parameters())
    if not isinstance(model, BaseAlgorithm):
        return SB3Model(policy, None, trained_on)
    last = LastObservations(
        shown=cast(Array | None, model._last_obs),
        raw=cast(Array | None, model._last_original_obs),
        is_off_policy=isinstance(model, OffPolicyAlgorithm),
        is_current=not isinstance(model, ARS),
        timesteps=model.num_timesteps,
    )
    return SB3Model(policy, normalizer_of_model(name, model, last, trained_on), trained_on)
