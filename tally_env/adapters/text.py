"""A game as a text environment, for language models."""

from typing import Any

import gymnasium as gym
import numpy as np

from tally_env.adapters.single import SingleEnv
from tally_env.adapters.text_spaces import Prompts, Replies
from tally_env.core.batch import METADATA
from tally_env.core.checks import InputError, one_of
from tally_env.core.types import Array, Info
from tally_env.core.wording import Wording

NO_ACTION = -1


class TextEnv(gym.Env[str, str]):
    """An environment whose observations are prompts, and whose actions are a language model's replies.

    It wraps a numeric environment, which plays the game. Its `info` is that environment's, with three more keys.
    `action` is the numeric action that the reply was read as, or -1 if it named no legal move. `unreadable` says
    whether no move at all could be read in it. `observation` is the numeric observation that the prompt describes.
    """

    metadata = METADATA

    def __init__(self, numeric: SingleEnv[Any], wording: Wording, list_moves: bool) -> None:
        self.numeric = numeric
        self.wording = wording
        self.list_moves = one_of("list_moves", list_moves, (False, True))
        self.observation_space = Prompts()
        self.action_space = Replies()
        self.render_mode = numeric.render_mode

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        if self._np_random is not None:  # the caller may have assigned it, to choose the deals
            self.numeric._np_random, self.numeric._np_random_seed = self._np_random, self._np_random_seed
        prompt_and_info = self._first_prompt(*self.numeric.reset(seed=seed, options=options))
        self._np_random, self._np_random_seed = self.numeric.np_random, self.numeric.np_random_seed
        return prompt_and_info

    def step(self, action: str | None) -> tuple[str, float, bool, bool, Info]:
        """Play the move in a reply. None, which a chat API gives when the model wrote nothing, is unreadable."""
        if not isinstance(action, str | None):
            raise InputError(f"an action is a reply, which is a str, not {type(action).__name__}")
        observation, mask = self._observation_and_mask()
        if not mask.any():
            raise gym.error.ResetNeeded("the game is over: call reset()")
        reading = self.wording.read(action, observation, mask)
        if reading.fault and self.numeric.batch.strict:
            raise InputError(reading.fault.removesuffix(self.wording.illegal_effect).strip())
        observation, reward, terminated, truncated, info = self.numeric.step(reading.action)
        prompt = self.wording.prompt(
            observation, info["action_mask"], with_rules=False, list_moves=self.list_moves, fault=reading.fault
        )
        played = NO_ACTION if reading.fault else reading.action
        info |= {"action": played, "unreadable": reading.unreadable, "observation": observation}
        return prompt, float(reward), terminated, truncated, info

    def legal_moves(self) -> list[str]:
        """Return each legal move as the text that may follow `Move: `, in the order of the numeric actions."""
        return self.wording.legal_moves(*self._observation_and_mask())

    def get_state(self) -> Array:
        """Return a copy of the whole game, as the numeric environment's `get_state` does."""
        return self.numeric.get_state()

    def set_state(self, state: Array) -> tuple[str, Info]:
        """Restore a state from `get_state`. Return its prompt, which has the full rules, and its info."""
        return self._first_prompt(*self.numeric.set_state(state))

    def render(self) -> Any:
        return self.numeric.render()

    def _first_prompt(self, observation: Array, info: Info) -> tuple[str, Info]:
        prompt = self.wording.prompt(observation, info["action_mask"], list_moves=self.list_moves)
        return prompt, info | {"action": NO_ACTION, "unreadable": False, "observation": observation}

    def _observation_and_mask(self) -> tuple[Array, Array]:
        observations, info = self.numeric.batch.observe_all()
        return observations[0], np.asarray(info["action_mask"][0])
