"""The interface that a game implements so that it can be played and watched in the browser.

A table is the server's state of one game in the browser. A view is the JSON that describes a table to the page. The
page only draws views, and knows none of the rules.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from tally_agents.core.agents import NamedAgent
from tally_agents.errors import TallyError, users_code
from tally_env.core.types import Array

View = dict[str, Any]


class ActionRatings(NamedTuple):
    """An agent's ratings of the legal actions in one position, from which a hint is made.

    Attributes:
        unit: What a rating means. `points` is the action's value in points, `win` is the probability of winning after
            it, and `probability` is the probability that the policy plays it. `choice` is for an agent that has no
            ratings: the action that it plays is rated 1, and the others 0.
        by_action: Each legal action's rating. The action that the agent would play comes first.
    """

    unit: str
    by_action: dict[int, float]

    @property
    def choice(self) -> int:
        """The action that the agent would play."""
        return next(iter(self.by_action))


def rate_latest_position(named_agent: NamedAgent, observations: Array, masks: Array) -> ActionRatings:
    """Ask an agent about the last of one seat's positions in a game.

    An agent may be slow, so it is shown the earlier positions only if it needs the past.
    """
    legal_actions = np.flatnonzero(masks[-1]).tolist()
    abilities = named_agent.abilities
    unit, method = "probability", abilities.probabilities
    if abilities.rate and abilities.rating_unit in ("points", "win"):  # logits would mean nothing to a person
        unit, method = abilities.rating_unit, abilities.rate
    if method:
        (ratings,) = checked_ratings(named_agent, method, observations[-1:], masks[-1:])
        best = int(ratings.argmax())
        if unit == "win" and np.count_nonzero(ratings == ratings[best]) > 1 and not abilities.needs_past:
            # Certain results tie, so only the agent can say which of them it plays.
            played = int(named_agent.ask_once(observations[-1:], masks[-1:])[0])
            best = played if ratings[played] == ratings[best] else best
        return ActionRatings(unit, {action: float(ratings[action]) for action in (best, *legal_actions)})

    first_shown = 0 if abilities.needs_past and abilities.remembers else -1
    choice = int(named_agent.ask_in_turn(observations[first_shown:], masks[first_shown:])[-1])
    if choice not in legal_actions:
        raise TallyError(f"{named_agent.name} would play an illegal move here")
    return ActionRatings("choice", {action: float(action == choice) for action in (choice, *legal_actions)})


def checked_ratings(
    named_agent: NamedAgent, method: Callable[[Array, Array], Array], observations: Array, masks: Array
) -> Array:
    """Call an agent's `rate` or `probabilities`, check the result, and return it with -inf for the illegal actions."""
    with users_code(f"the agent {named_agent.name}"):
        ratings = np.asarray(method(observations, masks), float)
    if ratings.shape != masks.shape or not np.isfinite(ratings[masks != 0]).all():
        raise TallyError(
            f"agent {named_agent.name}: its ratings must have shape {masks.shape}, and be finite where legal"
        )
    return np.where(masks, ratings, -np.inf)


def best_first(moves: list[View]) -> list[View]:
    """Sort a hint's moves by rating and then by points, but keep the agent's choice in first place."""
    choice, *others = moves
    return [choice, *sorted(others, key=lambda move: (-move["rating"], -move["points"]))]


class Table(ABC):
    """One game in the browser, which either a person plays or a replay steps through.

    Attributes:
        step: The number of changes so far. The server counts them, to tell a repeated request from a new one.
        cached_ratings: Ratings of the current position, by the agent's name. Empty it when the position changes.
    """

    def __init__(self) -> None:
        self.step = 0
        self.cached_ratings: dict[str, ActionRatings] = {}

    @classmethod
    @abstractmethod
    def for_replay(cls, game: Any, seed: int, deal: int, names: list[str]) -> Self:
        """Deal a recorded game again. `game` has the replay's options, and `names` has each seat's agent."""

    @classmethod
    @abstractmethod
    def for_person(cls, game_class: Any, seed: int, names: list[str]) -> Self:
        """Deal a game with the standard rules for a person to play, against opponents that have these names."""

    @property
    @abstractmethod
    def over(self) -> bool:
        """Whether the game has ended."""

    @property
    @abstractmethod
    def scores(self) -> list[int]:
        """Each seat's score so far."""

    @abstractmethod
    def view(self) -> View:
        """Return all that the page needs to draw the game. It must hold nothing that is hidden from the viewer."""

    @abstractmethod
    def play(self, action: int) -> list[View]:
        """Play the next action of a replay, and return the views that show it."""

    @abstractmethod
    def decide(self, kind: str, slots: list[int], opponents: list[NamedAgent]) -> None:
        """Play the person's move, such as a `lay` of the cards in `slots`. The opponents wait for `advance`."""

    def advance(self, opponents: list[NamedAgent]) -> None:
        """Play one move of the opponent whose turn it is."""
        raise TallyError("this game has no opponents")

    def leave(self, opponents: list[NamedAgent]) -> None:  # noqa: B027
        """Tell the opponents that the game has ended or been given up, so that they can forget it."""

    def preview(self, slots: list[int]) -> View:
        """Return what the person's cards in these slots would score."""
        raise TallyError("this game has no previews")

    def hint(self, named_agent: NamedAgent) -> View:
        """Return the person's legal moves, with an agent's rating of each."""
        raise TallyError("this game has no hints")

    def ratings_from(self, named_agent: NamedAgent, observations: Array, masks: Array) -> ActionRatings:
        """Return an agent's ratings of the current position, cached so that a second hint agrees with the first."""
        if named_agent.name not in self.cached_ratings:
            ratings = rate_latest_position(named_agent, observations, masks)
            # Make a new dict, because a move in another thread may be copying the old one.
            self.cached_ratings = self.cached_ratings | {named_agent.name: ratings}
        return self.cached_ratings[named_agent.name]

    def score_of(self, named_agent: NamedAgent) -> int:
        """Have an agent play the same deal as the person, and return its score."""
        raise TallyError("this game has no score to compare with")

    def review(self, named_agent: NamedAgent) -> View:
        """Return the person's costliest moves, as an agent judges them."""
        raise TallyError("this game has no reviews")
