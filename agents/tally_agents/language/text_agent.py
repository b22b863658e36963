"""An agent that turns observations into prompts for a language model, and the model's replies into actions."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tally_agents.core.game import Game
from tally_agents.errors import OtherGameError, TallyError
from tally_agents.language.reply_file import ReplyFile
from tally_env.core.players import Reply
from tally_env.core.types import Array
from tally_env.core.wording import Wording

UNNAMED_MODEL = "text_agent"
Complete = Callable[[list[str]], Sequence[str | None]]  # from prompts to replies
OnReply = Callable[[int, str | None], None]  # is given the index of a prompt, and its reply


class LanguageModel(Protocol):
    """Where a text agent gets its replies from."""

    name: str | None  # says whose replies a file holds

    def ask(self, prompts: list[str], on_reply: OnReply) -> None:
        """Call `on_reply` for each prompt, as soon as its reply is known."""


@dataclass
class FunctionModel:
    """A user's function from a list of prompts to a list of replies."""

    complete: Complete
    name: str | None = None

    def ask(self, prompts: list[str], on_reply: OnReply) -> None:
        """Call `complete`, and check that it returned one reply for each prompt."""
        replies: object = self.complete(list(prompts))  # a copy, since `complete` may change the list
        wanted = "complete must return a list with a str or None for each prompt"
        if isinstance(replies, str) or not isinstance(replies, Sequence | np.ndarray):
            raise TallyError(f"{wanted}, not a {type(replies).__name__}")
        if len(replies) != len(prompts):
            raise TallyError(f"{wanted}: it was given {len(prompts)}, and returned {len(replies)}")
        for index, reply in enumerate(replies):
            if not isinstance(reply, str | None):
                raise TallyError(f"{wanted}, but its list has a {type(reply).__name__}")
            on_reply(index, reply)


class TextAgent:
    """A language model as an agent.

    Every prompt has the game's full rules, because the model is not shown the earlier prompts.

    Args:
        model: Gives the replies.
        games: The games that the agent can play. It tells them apart by the length of the action masks.
        list_moves: Put the legal moves in every prompt.
        game: The game that the agent was made for, if the user named one.
    """

    def __init__(
        self, model: LanguageModel, games: Sequence[type[Game]], list_moves: bool, game: Game | None = None
    ) -> None:
        self.model = model
        self.model_name = model.name or UNNAMED_MODEL
        self.reply_file: ReplyFile | None = None
        self.game = game
        self.list_moves = list_moves
        wordings = [game_class.wording for game_class in games if game_class.wording]
        self._wording_by_num_actions = {wording.num_actions: wording for wording in wordings}
        if game:
            self.playing(game)
        # For each id, what was wrong with its last reply, or "" if nothing was. The next prompt tells the model.
        self._faults: dict[int, str] = {}
        self._replies: list[Reply] = []

    def playing(self, game: Game) -> "TextAgent":
        """Return this agent, after checking that it can play a game."""
        if game.wording is None:
            raise TallyError(f"{game.title} cannot be played in words")
        if self.game and game.name != self.game.name:
            raise OtherGameError(
                f"text_agent was given game={self.game.name!r}, so it plays {self.game.title}, not {game.title}. "
                f"Give it no game, or else play {self.game.title}",
                self.game.name,
            )
        return self

    def keeping_replies_in(self, file: ReplyFile, default_name: str = UNNAMED_MODEL) -> "TextAgent":
        """Return a copy of this agent that uses a file of replies. `default_name` is for a model that has no name."""
        agent = copy.copy(self)
        agent.reply_file = file
        agent.model_name = self.model.name or default_name
        return agent

    def act(
        self, observations: Array, masks: Array, ids: Array | None = None, random_keys: Array | None = None
    ) -> Array:
        """Prompt the model once for each row, and return the actions that its replies name."""
        wording = self._wording_for(masks)
        faults = [""] * len(masks) if ids is None else [self._faults.get(key, "") for key in ids.tolist()]
        prompts = [
            wording.prompt(observation, mask, list_moves=self.list_moves, fault=fault)
            for observation, mask, fault in zip(observations, masks, faults, strict=True)
        ]
        texts = self._replies_to(prompts, random_keys)
        readings = list(map(wording.read, texts, observations, masks))
        self._replies = [Reply(text or "", reading.unreadable) for text, reading in zip(texts, readings, strict=True)]
        if ids is not None:
            self._faults.update(zip(ids.tolist(), (reading.fault for reading in readings), strict=True))
        return np.array([reading.action for reading in readings], np.int64)

    def forget(self, ids: Array) -> None:
        """Drop what is stored for these ids, whose games are over."""
        for key in ids.tolist():
            self._faults.pop(key, None)

    def last_replies(self) -> list[Reply]:
        """Return the replies behind the actions that `act` returned last."""
        return self._replies

    def _wording_for(self, masks: Array) -> Wording:
        """Return the prompts and the reply parser of the game that these masks belong to."""
        shape = np.shape(masks)
        if len(shape) != 2 or shape[1] not in self._wording_by_num_actions:
            wanted = " or ".join(f"(n, {num_actions})" for num_actions in self._wording_by_num_actions)
            raise TallyError(f"this text agent needs masks of shape {wanted}, not {shape}")
        return self._wording_by_num_actions[shape[1]]

    def _replies_to(self, prompts: list[str], random_keys: Array | None) -> list[str | None]:
        """Take what replies there are from the file, and ask the model for the others."""
        file = self.reply_file
        decisions = [None if random_keys is None else f"{random_keys[row]:x}" for row in range(len(prompts))]
        replies: dict[int, str | None] = {}  # by row
        if file:
            keys = (file.key(self.model_name, *pair) for pair in zip(decisions, prompts, strict=True))
            replies = {row: file.replies[key] for row, key in enumerate(keys) if key in file.replies}
        missing = [row for row in range(len(prompts)) if row not in replies]

        def on_reply(index: int, reply: str | None) -> None:
            row = missing[index]
            replies[row] = reply
            if file:
                file.add(self.model_name, decisions[row], prompts[row], reply)

        if missing:
            self.model.ask([prompts[row] for row in missing], on_reply)
        return [replies[row] for row in range(len(prompts))]
