"""Play a Stable-Baselines3 policy as it plays in its own library."""

import inspect
import warnings
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from tally_agents.core.game import Game
from tally_agents.errors import TallyError
from tally_agents.inputs import Sizes, batched
from tally_env.core.types import Agent, Array


class StockAgent:
    """Plays as the model was trained: with masks only if it is a maskable one, and through its `VecNormalize`."""

    def __init__(self, policy: Any, normalizer: Any = None) -> None:
        self.policy, self.normalizer = policy, normalizer
        self.sizes = Sizes.of(policy.observation_space, policy.action_space)
        self.takes_masks = "action_masks" in inspect.signature(policy.predict).parameters

    def __reduce__(self) -> tuple[Any, ...]:
        """A user's network may be a class that no module holds, which only cloudpickle can carry."""
        return _unpickled, (cloudpickle.dumps((self.policy, self.normalizer)),)

    @batched
    def act(self, observations: Array, masks: Array) -> Array:
        seen = self.normalizer.normalize_obs(observations) if self.normalizer else observations
        masking = {"action_masks": masks.astype(bool)} if self.takes_masks else {}
        return self.policy.predict(seen.astype(np.float32), deterministic=True, **masking)[0]


def _unpickled(content: bytes) -> StockAgent:
    return StockAgent(*cloudpickle.loads(content))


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


def stock_agent(name: object, policy: Any, normalizer: Any, own: Game, game: Game) -> Agent:
    if hasattr(policy, "lstm_actor"):
        raise TallyError(f"{name} is a recurrent model, and agents cannot keep a memory between moves")
    return own.adapted(StockAgent(policy, normalizer), game)


def live_agent(name: str, model: Any, game: Game) -> Agent:
    """A model that is in memory, or its policy."""
    space = model.observation_space
    own = trained_on(name, space.shape, getattr(model.action_space, "n", None), game)
    warn_of_other_bounds(name, space.low, space.high, own)
    normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    seen = None if getattr(model, "_last_original_obs", None) is None else model._last_obs
    if normalizer is None and were_normalised(seen, own):
        warnings.warn(f"{name} was trained under VecNormalize, but has lost it: its results may be wrong", stacklevel=1)
    return stock_agent(name, getattr(model, "policy", model), normalizer, own, game)
