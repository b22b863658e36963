"""Play a Stable-Baselines3 policy as it plays in its own library."""

import inspect
import warnings
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np

from tally_agents.core.game import Game
from tally_agents.errors import TallyError, option
from tally_agents.inputs import Sizes, batched
from tally_agents.networks.generators import drawing_from
from tally_env.core.checks import whole_numbers
from tally_env.core.types import Agent, Array


class StockModel(NamedTuple):
    policy: Any
    normalizer: Any  # its `VecNormalize`, or None
    trained_on: Game

    def __reduce__(self) -> tuple[Any, ...]:
        """A user's network may be a class that no module holds, which only cloudpickle can carry."""
        return _unpickled, (cloudpickle.dumps(tuple(self)),)

    def agent(self, game: Game, sampling_seed: int | None) -> Agent:
        kind: Any = RecurrentAgent if hasattr(self.policy, "lstm_actor") else StockAgent
        return self.trained_on.policies.adapted(kind(self, sampling_seed), game, sampling_seed is not None)


def _unpickled(content: bytes) -> StockModel:
    return StockModel(*cloudpickle.loads(content))


class _Predictor:
    """Plays as the model was trained: with masks only if it is a maskable one, and through its `VecNormalize`."""

    def __init__(self, model: StockModel, sampling_seed: int | None) -> None:
        if sampling_seed is not None and not hasattr(model.policy, "get_distribution"):
            kind = type(model.policy).__name__
            raise TallyError(f"{option('sample', True)} needs a policy with a distribution, and a {kind} has none")
        self.model, self.rng = model, None if sampling_seed is None else np.random.default_rng(sampling_seed)
        self.sizes = Sizes.of(model.policy.observation_space, model.policy.action_space)
        self.observation = model.trained_on.policies.observation
        self.takes_masks = "action_masks" in inspect.signature(model.policy.predict).parameters

    def _predict(self, observations: Array, masks: Array, state: Any = None) -> tuple[Array, Any]:
        policy, normalizer, _ = self.model
        seen = normalizer.normalize_obs(observations) if normalizer else observations
        masking = {"action_masks": masks.astype(bool)} if self.takes_masks else {}
        with drawing_from(self.rng):
            return policy.predict(seen.astype(np.float32), state, deterministic=self.rng is None, **masking)


class StockAgent(_Predictor):
    @batched
    def act(self, observations: Array, masks: Array) -> Array:
        return self._predict(observations, masks)[0]


class RecurrentAgent(_Predictor):
    """Keeps the LSTM's state for each id."""

    def __init__(self, model: StockModel, sampling_seed: int | None) -> None:
        super().__init__(model, sampling_seed)
        layers, _, width = model.policy.lstm_hidden_state_shape
        self.blank = np.zeros((2, layers, width), np.float32)  # the hidden state and the cell state
        self.states: dict[int, Array] = {}

    @batched
    def act(self, observations: Array, masks: Array, ids: Array) -> Array:
        keys = whole_numbers("ids", np.atleast_1d(ids), 2**63, (len(masks),)).tolist()
        before = np.stack([self.states.get(key, self.blank) for key in keys], axis=2)
        actions, after = self._predict(observations, masks, tuple(before))
        self.states.update(zip(keys, np.moveaxis(np.array(after), 2, 0), strict=True))
        return actions

    def forget(self, ids: Array) -> None:
        for key in np.atleast_1d(ids).tolist():
            self.states.pop(key, None)


def trained_on(name: object, shape: tuple[int, ...] | None, actions: int | None, game: Game) -> Game:
    """The game with the action mode whose spaces are a model's: its observations' shape and its number of actions."""
    if shape is None:
        raise TallyError(f"{name} takes Dict observations, so it was trained through a wrapper that we cannot repeat")
    for candidate in game.interfaces():
        batch = candidate.engine(1)
        (size,) = batch.observation_space.shape
        if actions == gym.spaces.flatdim(batch.action_space):
            if shape == (size,):
                return candidate
            if np.prod(shape) % size == 0:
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
