"""A language model as an agent."""

from collections.abc import Callable, Sequence

import numpy as np

from tally_agents.core.game import Game
from tally_agents.errors import OtherGameError, TallyError
from tally_env.core.players import Reply
from tally_env.core.types import Array

Complete = Callable[[list[str]], Sequence[str]]


class TextAgent:
    """Each prompt has the full rules, as the model is shown no earlier one."""

    def __init__(self, complete: Complete, game: Game, list_moves: bool) -> None:
        if game.wording is None:
            raise TallyError(f"{game.title} cannot be played in words")
        self.complete, self.game, self.wording, self.list_moves = complete, game, game.wording, list_moves
        self._faults: dict[int, str] = {}  # by id: what was wrong with that seat's last reply
        self._replies: list[Reply] = []

    def playing(self, game: Game) -> "TextAgent":
        if game.name != self.game.name:
            raise OtherGameError(f"this text agent plays {self.game.title}, not {game.title}", self.game.name)
        return self

    def act(self, observations: Array, masks: Array, ids: Array | None = None) -> Array:
        faults = [""] * len(masks) if ids is None else [self._faults.get(seat, "") for seat in ids.tolist()]
        prompts = [
            self.wording.prompt(observation, mask, list_moves=self.list_moves, fault=fault)
            for observation, mask, fault in zip(observations, masks, faults, strict=True)
        ]
        texts = self._completed(prompts)
        readings = list(map(self.wording.read, texts, observations, masks))
        self._replies = [Reply(text, reading.unreadable) for text, reading in zip(texts, readings, strict=True)]
        if ids is not None:
            self._faults.update(zip(ids.tolist(), (reading.fault for reading in readings), strict=True))
        return np.array([reading.action for reading in readings], np.int64)

    def forget(self, ids: Array) -> None:
        for seat in ids.tolist():
            self._faults.pop(seat, None)

    def last_replies(self) -> list[Reply]:
        return self._replies

    def _completed(self, prompts: list[str]) -> list[str]:
        count = len(prompts)
        replies: object = self.complete(prompts) if prompts else []
        wanted = "complete must return a list with a str for each prompt"
        if isinstance(replies, str) or not isinstance(replies, Sequence | np.ndarray):
            raise TallyError(f"{wanted}, not a {type(replies).__name__}")
        if len(replies) != count:
            raise TallyError(f"{wanted}: it was given {count}, and returned {len(replies)}")
        for reply in replies:
            if not isinstance(reply, str):
                raise TallyError(f"{wanted}, but its list has a {type(reply).__name__}")
        return list(replies)
