"""A game in words, for language models."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tally_env.core.replies import BadReplyError, UnreadableError, move_in
from tally_env.core.types import Array


class Reading(NamedTuple):
    """What a reply comes to."""

    action: int  # an illegal one if there is a fault
    fault: str = ""  # what was wrong, as the next prompt says it
    unreadable: bool = False


class Wording(ABC):
    """It works from a seat's observation and mask alone, so a prompt can hold nothing that is hidden."""

    rules: str  # in full, for a first prompt
    reminder: str  # what a later one needs to stand alone
    illegal_effect: ClassVar[str]  # of an illegal action

    @abstractmethod
    def view(self, observation: Array) -> Any:
        """The observation, decoded for the methods below."""

    @abstractmethod
    def position(self, view: Any) -> str:
        """All that the observation holds."""

    @abstractmethod
    def request(self, view: Any) -> str:
        """How to reply."""

    @abstractmethod
    def name(self, action: int, view: Any) -> str:
        """A legal action, as it may follow `Move: `."""

    @abstractmethod
    def action(self, move: str, view: Any) -> int:
        """The legal action that follows `Move: `. Raises a `BadReplyError` if there is none."""

    def legal_moves(self, observation: Array, mask: Array) -> list[str]:
        view = self.view(observation)
        return [self.name(action, view) for action in np.flatnonzero(mask).tolist()]

    def prompt(
        self, observation: Array, mask: Array, *, with_rules: bool = True, list_moves: bool = False, fault: str = ""
    ) -> str:
        view = self.view(observation)
        parts = [self.rules if with_rules else self.reminder, fault, self.position(view)]
        if not mask.any():
            parts.append("The game is over.")
        else:
            if list_moves:  # with two packs, several actions can be one move
                parts.append("\n".join(["Legal moves:", *dict.fromkeys(self.legal_moves(observation, mask))]))
            parts.append(self.request(view))
        return "\n\n".join(filter(None, parts))

    def read(self, reply: str, observation: Array, mask: Array) -> Reading:
        try:
            return Reading(self.action(move_in(reply), self.view(observation)))
        except BadReplyError as error:
            unreadable = isinstance(error, UnreadableError)
            verdict = "Your last reply could not be read" if unreadable else "Your last move was illegal"
            never_legal = int(mask.argmin())  # no position allows every action
            return Reading(never_legal, f"{verdict}: {error}. {self.illegal_effect}", unreadable)
