"""Play a Stable-Baselines3 policy as it plays in its own library."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import torch
from gymnasium.spaces import flatdim
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor

from tally_agents.core.config import PolicySettings
from tally_agents.core.game import Game
from tally_agents.core.learner import Design, Weights
from tally_agents.core.schema import validated
from tally_agents.errors import TallyError, option
from tally_agents.inputs import Remembering, Sizes, batched
from tally_agents.networks.generators import drawing_from
from tally_agents.networks.network import ACTIVATIONS, load_weights
from tally_env.core.types import Agent, Array


class StockModel(NamedTuple):
    policy: Any
    normalizer: Any  # its `VecNormalize`, or None
    trained_on: Game

    def __reduce__(self) -> tuple[Any, ...]:
        """A user's network may be a class that no module holds, which only cloudpickle can carry."""
        return _unpickled, (cloudpickle.dumps(tuple(self)),)

    def player(self, sampling_seed: int | None, masking: bool = True) -> Any:
        """In the action mode that it was trained in."""
        kind = RecurrentAgent if hasattr(self.policy, "lstm_actor") else StockAgent
        return kind(self, sampling_seed, masking)

    def agent(self, game: Game, sampling_seed: int | None) -> Agent:
        return self.trained_on.policies.adapted(self.player(sampling_seed), game, sampling_seed is not None)

    @property
    def design(self) -> Design:
        """As our `mlp`, if it is one."""
        policy, batch = self.policy, self.trained_on.engine(1)
        if type(policy) not in (MaskableActorCriticPolicy, ActorCriticPolicy):
            return str(policy)
        actor, critic = (
            [layer.out_features for layer in layers[::2]]
            for layers in (policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net)
        )
        activation: Any = next((name for name, kind in ACTIVATIONS.items() if kind is policy.activation_fn), None)
        is_mlp = type(policy.features_extractor) is FlattenExtractor and actor and actor == critic and activation
        if not is_mlp or policy.action_net.out_features != Sizes.of(batch.observation_space, batch.action_space).mask:
            return str(policy)
        return validated(PolicySettings, {"layers": actor, "activation": activation})


def untrained_policy(kind: Any, spaces: Sequence[Any], policy_kwargs: dict[str, Any]) -> Any:
    schedule = () if issubclass(kind, ARSPolicy) else (lambda _: 0.0,)  # ARS alone has no learning rate
    return kind(*spaces, *schedule, **policy_kwargs)


def _unpickled(content: bytes) -> StockModel:
    return StockModel(*cloudpickle.loads(content))


class _Predictor:
    """Plays as the model was trained: with masks only if it is a maskable one, and through its `VecNormalize`."""

    def __init__(self, model: StockModel, sampling_seed: int | None, masking: bool) -> None:
        if sampling_seed is not None and not hasattr(model.policy, "get_distribution"):
            kind = type(model.policy).__name__
            raise TallyError(f"{option('sample', True)} needs a policy with a distribution, and a {kind} has none")
        self.model, self.rng = model, None if sampling_seed is None else np.random.default_rng(sampling_seed)
        self.sizes = Sizes.of(model.policy.observation_space, model.policy.action_space)
        self.observation = model.trained_on.policies.observation
        self.takes_masks = masking and "action_masks" in inspect.signature(model.policy.predict).parameters

    def load_weights(self, weights: Weights, source: object) -> None:
        load_weights(self.model.policy, weights, source)

    def _predict(self, observations: Array, masks: Array, state: Any = None) -> tuple[Array, Any]:
        policy, normalizer, _ = self.model
        seen = normalizer.normalize_obs(observations) if normalizer else observations
        masking = {"action_masks": masks.astype(bool)} if self.takes_masks else {}
        with drawing_from(self.rng):
            return policy.predict(seen.astype(np.float32), state, deterministic=self.rng is None, **masking)


class StockAgent(_Predictor):
    rating_unit = "logit"

    @batched
    @torch.no_grad()
    def rate(self, observations: Array, masks: Array) -> Array:
        """Its logits, or its action values, in units of its own; -inf where an action is illegal."""
        policy, normalizer, _ = self.model
        seen = policy.obs_to_tensor(normalizer.normalize_obs(observations) if normalizer else observations)[0].float()
        policy.set_training_mode(False)
        if hasattr(policy, "q_net"):
            ratings = policy.q_net(seen)
        elif hasattr(policy, "quantile_net"):
            ratings = policy.quantile_net(seen).mean(dim=1)
        elif isinstance(policy, ARSPolicy):
            ratings = policy.action_net(seen)
        else:
            ratings = policy.get_distribution(seen).distribution.logits
        return np.where(masks, ratings.cpu().numpy(), -np.inf)

    @batched
    def act(self, observations: Array, masks: Array) -> Array:
        return self._predict(observations, masks)[0]


class RecurrentAgent(_Predictor, Remembering):
    def __init__(self, model: StockModel, sampling_seed: int | None, masking: bool) -> None:
        super().__init__(model, sampling_seed, masking)
        layers, _, width = model.policy.lstm_hidden_state_shape
        self.start_remembering(np.zeros((2, layers, width), np.float32))  # the hidden state and the cell state

    @batched
    def act(self, observations: Array, masks: Array, ids: Array | None = None) -> Array:
        actions, after = self._predict(observations, masks, tuple(np.moveaxis(self.recall(ids, len(masks)), 0, 2)))
        self.remember(ids, np.moveaxis(np.array(after), 2, 0))
        return actions


def trained_on(name: object, shape: tuple[int, ...] | None, actions: int | None, game: Game) -> Game:
    """The game with the action mode whose spaces are a model's: its observations' shape and its number of actions."""
    if shape is None:
        raise TallyError(f"{name} takes Dict observations, so it was trained through a wrapper that we cannot repeat")
    engines = ((candidate, candidate.engine(1)) for candidate in game.interfaces())
    by_shape = {one.observation_space.shape: own for own, one in engines if actions == flatdim(one.action_space)}
    if shape in by_shape:
        return by_shape[shape]
    if any(np.prod(shape) % size == 0 for (size,) in by_shape):
        raise TallyError(f"{name} was trained on stacked frames, of shape {shape}, which we cannot repeat")
    raise TallyError(
        f"{name} was not trained on {game.description}, or only through a wrapper: "
        f"it takes observations of shape {shape} and has {actions} actions"
    )


def warn_of_other_bounds(name: object, low: Array, high: Array, game: Game) -> None:
    """A wrapper that rescales observations usually changes their space's bounds."""
    space = game.engine(1).observation_space
    if not np.allclose([low.min(), high.max()], [space.low.min(), space.high.max()], rtol=0.01):
        message = f"{name} was trained through a wrapper that rescales observations, and is played without it"
        warnings.warn(f"{message}: its results may be wrong", stacklevel=1)


def were_normalised(observations: Array | None, game: Game) -> bool:
    """Whether some observations have left the game's space. `VecNormalize` may have scaled the rewards alone."""
    space = game.engine(1).observation_space
    return observations is not None and bool((observations.reshape(-1, *space.shape) < space.low).any())


def live_model(name: str, model: Any, game: Game) -> StockModel:
    """A model that is in memory, or its policy."""
    space = model.observation_space
    own = trained_on(name, space.shape, getattr(model.action_space, "n", None), game)
    warn_of_other_bounds(name, space.low, space.high, own)
    normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    seen = None if getattr(model, "_last_original_obs", None) is None else model._last_obs
    if normalizer is None and were_normalised(seen, own):
        warnings.warn(f"{name} was trained under VecNormalize, but has lost it: its results may be wrong", stacklevel=1)
    return StockModel(getattr(model, "policy", model), normalizer, own)
