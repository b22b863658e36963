"""One game in the browser. The page draws these views, and has no rules of its own."""

from abc import ABC, abstractmethod
from typing import Any

from tally_agents.core.agents import Entrant
from tally_agents.errors import TallyError

View = dict[str, Any]  # JSON for the page


class Table(ABC):
    @property
    @abstractmethod
    def over(self) -> bool: ...

    @property
    @abstractmethod
    def scores(self) -> list[int]: ...

    @abstractmethod
    def view(self) -> View: ...

    @abstractmethod
    def play(self, action: int) -> list[View]:
        """Play the mover's action in a replay, and return the views that show it."""

    @abstractmethod
    def move(self, kind: str, slots: list[int], opponents: list[Entrant]) -> None:
        """Play the person's move, then the opponents' until it is the person's turn again."""

    def leave(self, opponents: list[Entrant]) -> None:  # noqa: B027
        """Tell the opponents that the game has ended, or been given up."""

    def preview(self, slots: list[int]) -> View:
        """What some of the person's cards would score."""
        raise TallyError("this game has no previews")

    def hint(self, entrant: Entrant) -> View:
        """An agent's opinion of the legal moves."""
        raise TallyError("this game has no hints")

    def score_of(self, entrant: Entrant) -> int:
        """What an agent scores on this deal."""
        raise TallyError("this game has no score to compare with")
