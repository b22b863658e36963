"""A game of Tally Fifteen in the browser: its views, the person's taps, hints and the review."""

from typing import Any, NamedTuple, Self

import numpy as np

from tally_agents.core.agents import NamedAgent
from tally_agents.core.browser_table import ActionRatings, Table, View, best_first
from tally_agents.core.game import Game
from tally_agents.errors import TallyError
from tally_agents.evaluation.matches import play_alone
from tally_agents.evaluation.play import Schedule
from tally_agents.games.fifteen.web.review import batch_at, observations_for, review
from tally_env.core.checks import whole_number
from tally_env.core.types import Array
from tally_env.fifteen import GROUPS, rules
from tally_env.fifteen.batch import FifteenBatch
from tally_env.fifteen.groups import BONUS, POINTS, SIZES, TARGET, group_numbers

MAX_REVIEWED_MOVES = 5
MIN_REVIEWED_COST = 1  # in points. A move that costs less counts as no mistake.
CARD_VALUES = np.arange(1, 11)


class ClearedSet(NamedTuple):
    """One move of the game so far."""

    state: Array  # the state before the move, with no card picked
    slots: list[int]
    group: int
    hints: dict[str, ActionRatings]  # that the person was given before the move, by the agent's name


def slots_of(subset: int) -> list[int]:
    """Return the slots whose bits are set in a subset."""
    return [slot for slot in range(rules.MAX_SLOTS) if (subset >> slot) & 1]


def _describe_group(state: rules.FifteenState, group: int, favoured_slots: list[int]) -> View:
    """Return a legal group's slots, cards and points.

    Where several cards have the value that the group needs, it takes the favoured slots first, and then the lowest.
    """
    other_slots = [slot for slot in range(state.slots) if slot not in favoured_slots]
    slots: list[int] = []
    for value, count in zip(CARD_VALUES, GROUPS[group], strict=True):
        slots += [slot for slot in favoured_slots + other_slots if state.values[slot] == value][:count]
    slots.sort()
    empties_the_deck = 0 < state.pack - state.drawn <= SIZES[group]
    bonus = BONUS if empties_the_deck else 0
    return {"slots": slots, "cards": state.cards[slots].tolist(), "points": int(POINTS[group] + bonus), "bonus": bonus}


class FifteenTable(Table):
    """One game of Tally Fifteen. Its batch is in tap mode if a person plays, and in group mode for a replay."""

    def __init__(self, game: Game, batch: FifteenBatch, seed: int, deal: int = 0) -> None:
        super().__init__()
        self.game = game
        self.batch = batch
        self.seed = seed
        self.batch.reset(seed, rows=np.array([deal]))
        self.event: View = {}  # what the latest action did, for the page's message
        self.cleared: list[ClearedSet] = []
        self.state_before_picking = self.batch.get_state()

    @classmethod
    def for_replay(cls, game: Any, seed: int, deal: int, names: list[str]) -> Self:
        return cls(game, game.engine(1), seed, deal)

    @classmethod
    def for_person(cls, game_class: Any, seed: int, names: list[str]) -> Self:
        return cls(game_class(), game_class(action_mode="tap").engine(1), seed)

    @property
    def state(self) -> rules.FifteenState:
        return rules.FifteenState.at(self.batch.games, 0)

    @property
    def over(self) -> bool:
        return bool(self.state.status != rules.LIVE)

    @property
    def scores(self) -> list[int]:
        return [int(self.state.score)]

    def view(self) -> View:
        state = self.state
        return {
            "cards": state.cards[: state.slots].tolist(),
            "picked": slots_of(int(state.picked)),
            "sum": rules.worth(state, int(state.picked)),
            "score": int(state.score),
            "deck": int(state.pack - state.drawn),
            "left": int(state.on_board.sum() + state.in_deck.sum()),
            "bonus": bool(state.drawn == state.pack),
            "over": self.over,
            "event": self.event,
        }

    def decide(self, kind: str, slots: list[int], opponents: list[NamedAgent]) -> None:
        if kind == "tap" and len(slots) == 1:
            self._tap(slots[0])
        elif kind == "clear":
            self.batch.clear_picks()
            self.event = {}
        else:
            raise TallyError(f"this game has no move {kind!r} on {len(slots)} card(s)")

    def _tap(self, slot: int) -> None:
        """Pick a card or put it back. A pick that makes 15 is cleared, and one that goes over 15 is cancelled."""
        if self.over:
            raise TallyError("the game is over")
        if not 0 <= slot < self.batch.slots or self.state.cards[slot] < 0:
            raise TallyError(f"slot {slot} holds no card")
        picked = int(self.state.picked) ^ (1 << slot)
        total = rules.worth(self.state, picked)
        before = self.batch.get_state()
        before["stalled"] = 0  # a person's game is never truncated for stalling
        self.batch.set_state(before)
        points = int(self.batch.step([slot]).reward[0])
        self.event = {"kind": "cancelled", "sum": total} if total > TARGET else {}
        if points:
            self._record_cleared_set(slots_of(picked), points)

    def _record_cleared_set(self, slots: list[int], points: int) -> None:
        before = self.state_before_picking
        self.state_before_picking = self.batch.get_state()
        value_counts = (before["values"][:, slots, None] == CARD_VALUES).sum(axis=1)
        group = int(group_numbers(value_counts)[0])
        self.cleared.append(ClearedSet(before, slots, group, self.cached_ratings))
        self.cached_ratings = {}
        self.event = {"kind": "cleared", "points": points, "bonus": points - int(POINTS[group]), "slots": slots}

    def play(self, group: int) -> list[View]:
        """Play a replay's next group. Return a view with its cards picked, if it is legal, and a view of the result."""
        slots = slots_of(rules.group_subset(self.state, whole_number("action", group, 0, len(GROUPS) - 1)))
        picking = self.view() | {"picked": slots, "sum": TARGET, "event": {}}
        points = int(self.batch.step([group]).reward[0])
        if not slots:
            self.event = {"kind": "illegal"}
            return [self.view()]
        self._record_cleared_set(slots, points)
        return [picking, self.view()]

    def hint(self, named_agent: NamedAgent) -> View:
        """Return the legal moves, with the agent's choice first.

        Each move uses the cards that the person has picked where it can. Its `put_back` lists those that it cannot use.
        """
        if self.over:
            raise TallyError("the game is over")
        states = np.concatenate([*(cleared.state for cleared in self.cleared), self.state_before_picking])
        ratings = self.ratings_from(named_agent, *observations_for(named_agent, batch_at(states)))
        picked = slots_of(int(self.state.picked))
        moves = []
        for group, rating in ratings.by_action.items():
            move = _describe_group(self.state, group, picked)
            put_back = [slot for slot in picked if slot not in move["slots"]]
            moves.append(move | {"rating": rating, "put_back": put_back})
        return {"unit": ratings.unit, "moves": best_first(moves)}

    def score_of(self, named_agent: NamedAgent) -> int:
        outcome = play_alone(named_agent, Schedule(self.game, self.seed, deals=1), slice(0, 1))
        return int(outcome.mean_score_by_deal[0])

    def review(self, named_agent: NamedAgent) -> View:
        states = np.concatenate([cleared.state for cleared in self.cleared])
        played = np.array([cleared.group for cleared in self.cleared])
        name = named_agent.name
        hints = {move: cleared.hints[name] for move, cleared in enumerate(self.cleared) if name in cleared.hints}
        preferred, costs, rollouts = review(named_agent, states, played, hints)
        costliest = np.argsort(-costs)[:MAX_REVIEWED_MOVES]
        moves = []
        for index in costliest[costs[costliest] >= MIN_REVIEWED_COST].tolist():
            state = rules.FifteenState.at(states, index)
            cleared = self.cleared[index]
            moves.append(
                {
                    "number": index + 1,
                    "cards": state.cards[: state.slots].tolist(),
                    "played": _describe_group(state, cleared.group, cleared.slots),
                    "preferred": _describe_group(state, int(preferred[index]), cleared.slots),
                    "cost": round(float(costs[index])),
                }
            )
        return {"moves": moves, "rollouts": rollouts}
