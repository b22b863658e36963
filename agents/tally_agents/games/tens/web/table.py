"""A game of Tens in the browser: its views, the person's and the opponents' moves, and hints."""

from collections import deque
from typing import Any, Self

import numpy as np

from tally_agents.core.agents import NamedAgent
from tally_agents.core.browser_table import Table, View, best_first
from tally_agents.errors import TallyError
from tally_agents.games.tens.web.decided_games import certain_results
from tally_agents.games.tens.web.round_end import final_state_of_round, round_result
from tally_env.core.cards import RANK
from tally_env.core.checks import one_of
from tally_env.core.players import new_ids
from tally_env.core.types import Array
from tally_env.tens import TensBatch, rules
from tally_env.tens.scoring import HAND, Selection, split

LOG_LENGTH = 60  # a person's log is trimmed to this many events, but always keeps all those of the current round
PERSON = 0  # the person's seat
PHASES = ("lay", "exchange", "over")  # names of the engine's phases. The table adds `scored`, between two rounds.


def _describe_selections(selections: list[Selection]) -> list[View]:
    """Return each selection's cards and score, and the `factor` by which its worth was multiplied."""
    views = []
    for selection in selections:
        worth = int(RANK[list(selection.cards)].sum())
        views.append(selection._asdict() | {"factor": selection.score // worth})
    return views


def _hand(state: rules.TensState, seat: int) -> list[int]:
    return state.hands[seat, : state.sizes[seat]].tolist()


def _slots_of(lay: int) -> list[int]:
    """Return the slots whose bits are set in a lay."""
    return [slot for slot in range(HAND) if (lay >> slot) & 1]


class TensTable(Table):
    """One game of Tens. A finished round stays in view, with every hand turned up, until the move `next`.

    Args:
        viewer: The seat whose hand may be shown, or None for a spectator, who sees every hand.
    """

    def __init__(self, batch: TensBatch, seed: int, names: list[str], deal: int = 0, viewer: int | None = None) -> None:
        super().__init__()
        self.names = names
        self.viewer = viewer
        self.batch = batch
        self.observations, self.info = self.batch.reset(seed, rows=np.array([deal]))
        self.ids = new_ids(len(names))
        # A spectator's view holds only the latest event, because the page has all the earlier views.
        self.log: deque[View] = deque(maxlen=1 if viewer is None else None)
        self.persons_past_states: tuple[Array, ...] = ()  # where the person moved, for hints that need the past
        self.round_scores: list[list[int]] = []  # by finished round, then by seat
        self.finished_round: Array | None = None  # the final state of a round that is still in view

    @classmethod
    def for_replay(cls, game: Any, seed: int, deal: int, names: list[str]) -> Self:
        return cls(game.engine(1), seed, names, deal)

    @classmethod
    def for_person(cls, game_class: Any, seed: int, names: list[str]) -> Self:
        if not 1 <= len(names) < rules.MAX_SEATS:
            raise TallyError(f"choose from 1 to {rules.MAX_SEATS - 1} opponents")
        return cls(game_class.with_seats(1 + len(names)).engine(1), seed, ["You", *names], viewer=PERSON)

    @property
    def state(self) -> rules.TensState:
        return rules.TensState.at(self.batch.games, 0)

    @property
    def shown_state(self) -> rules.TensState:
        """The state that the page shows. It differs from `state` between rounds, when the engine has dealt again."""
        return self.state if self.finished_round is None else rules.TensState.at(self.finished_round, 0)

    @property
    def over(self) -> bool:
        return bool(self.state.phase == rules.OVER)

    @property
    def phase(self) -> str:
        return "scored" if self.finished_round is not None and not self.over else PHASES[self.state.phase]

    @property
    def scores(self) -> list[int]:
        return self.state.totals[: len(self.names)].tolist()

    def view(self) -> View:
        shown = self.shown_state
        round_is_over = self.finished_round is not None
        seats = [
            {
                "name": name,
                "size": int(shown.sizes[seat]),
                "hand": _hand(shown, seat) if round_is_over or self.viewer in (None, seat) else None,
                "selections": _describe_selections(rules.table_selections(shown, seat)),
                "points": int(shown.points[seat]),
                "total": int(shown.totals[seat]),
            }
            for seat, name in enumerate(self.names)
        ]
        return {
            "seats": seats,
            "viewer": self.viewer,
            "mover": int(shown.mover),
            "phase": self.phase,
            "round": int(shown.round) + 1,
            "rounds": int(self.state.rounds),
            "turn": int(shown.turn) // len(self.names) + 1,
            "max_turns": int(shown.max_turns),
            "stock": int(shown.stock_size),
            "result": round_result(shown) if round_is_over else None,
            "sheet": list(self.round_scores),
            "winners": [seat for seat, score in enumerate(self.scores) if self.over and score == max(self.scores)],
            "log": list(self.log),
        }

    def play(self, action: int) -> list[View]:
        """Play a replay's next action. Return its view, and then a view of the new deal if it ended a round."""
        self._step(action)
        views = [self.view()]
        if self.phase == "scored":
            self.finished_round = None
            views.append(self.view() | {"log": []})
        return views

    def _step(self, action: int) -> None:
        """Play the mover's action on the engine, and add it to the log."""
        state = self.batch.get_state()
        before = rules.TensState.at(state, 0)
        self.observations, rewards, _, _, self.info = self.batch.step([action])
        self.cached_ratings = {}
        round_ended = self.over or self.state.round != before.round
        if round_ended:
            self.finished_round = final_state_of_round(state, action)
        event = self._describe_event(before, action)
        if round_ended:
            self.round_scores.append(rewards[0].astype(int).tolist())
            event["scores"] = self.round_scores[-1]
        self.log.append(event)
        while len(self.log) > LOG_LENGTH and self.log[0]["round"] < event["round"]:
            self.log.popleft()

    def _describe_event(self, before: rules.TensState, action: int) -> View:
        """Return the log's entry for the action just played. It holds only what the viewer could see."""
        seat = int(before.mover)
        laying = before.phase == rules.LAYING
        hand = _hand(before, seat)
        event: View = {"seat": seat, "round": int(before.round) + 1, "kind": "pass" if laying else "keep"}
        if self.info["illegal"][0]:
            event["illegal"] = True
        elif laying and action != rules.PASS:
            cards = [hand[slot] for slot in _slots_of(action)]
            event |= {"kind": "lay", "selections": self._best_selections(cards), "out": cards == hand}
        elif not laying and action != rules.KEEP:
            event["kind"] = "exchange"
            if self.viewer in (None, seat):
                event["gave"] = hand.pop(action - rules.EXCHANGE)
                # The hands before and after now differ by the drawn card alone, so their sums differ by its number.
                event["drew"] = sum(_hand(self.shown_state, seat)) - sum(hand)
        return event

    def _best_selections(self, cards: list[int]) -> list[View]:
        """Split a lay into the selections that score most."""
        return _describe_selections(split(np.array(cards), self.state.stack_bonuses))

    def preview(self, slots: list[int]) -> View:
        """Return the worth of some of the person's cards, and their selections and score if they can be laid."""
        hand = _hand(self.shown_state, PERSON)
        cards = [hand[slot] for slot in self._checked_slots(slots)]
        worth = int(RANK[cards].sum())
        selections = self._best_selections(cards) if worth % 10 == 0 else []
        return {"worth": worth, "selections": selections, "score": sum(part["score"] for part in selections)}

    def hint(self, named_agent: NamedAgent) -> View:
        """Return the legal moves, with the agent's choice first. The agent sees only what the person sees.

        A move's `result` is `win` or `loss` if the game is decided after it, and otherwise None.
        """
        self._require_persons_turn()
        states = np.concatenate([*self.persons_past_states, self.batch.games])
        kind = one_of("an agent's observation", named_agent.abilities.observation, self.batch.rules.observations)
        observations, info = self.batch.rules.show(states, PERSON, kind)
        ratings = self.ratings_from(named_agent, observations, info["action_mask"])
        (default_observation,), _ = self.batch.rules.show(self.batch.games, PERSON, "default")
        results = certain_results(ratings, default_observation)

        # With two packs a hand can hold the same card twice. Actions that use the same cards are listed as one move.
        hand = _hand(self.state, PERSON)
        moves_by_cards: dict[tuple[int, ...], View] = {}
        for action, rating in ratings.by_action.items():
            move = self._describe_action(action)
            cards = tuple(hand[slot] for slot in move["slots"])
            if cards not in moves_by_cards:
                moves_by_cards[cards] = move | {"rating": rating, "result": results[action]}
            elif ratings.unit == "probability":
                moves_by_cards[cards]["rating"] += rating
        return {"unit": ratings.unit, "moves": best_first(list(moves_by_cards.values()))}

    def _describe_action(self, action: int) -> View:
        """Return the `kind` and `slots` with which the page would play a legal action, and the action's points."""
        if action == rules.KEEP:
            return {"kind": "keep", "slots": [], "points": 0}
        if action >= rules.EXCHANGE:
            return {"kind": "exchange", "slots": [action - rules.EXCHANGE], "points": 0}
        return {"kind": "lay", "slots": _slots_of(action), "points": self.preview(_slots_of(action))["score"]}

    def decide(self, kind: str, slots: list[int], opponents: list[NamedAgent]) -> None:
        if kind == "next" and self.phase == "scored":
            self.finished_round = None
            return
        action = self._action_number(kind, self._checked_slots(slots))
        self._require_persons_turn()
        if not self.info["action_mask"][0, action]:
            raise TallyError(self.batch.rules.why_illegal(self.batch.games, 0, action))
        self.persons_past_states += (self.batch.get_state(),)
        self._step(action)
        if self.over:
            self.leave(opponents)

    @staticmethod
    def _action_number(kind: str, slots: list[int]) -> int:
        """Translate a move from the page into the engine's action."""
        if kind == "lay":
            return sum(1 << slot for slot in slots)
        if kind == "keep":
            return rules.KEEP
        if kind != "exchange":
            raise TallyError(f"this game has no move {kind!r} now")
        if len(slots) != 1:
            raise TallyError("pick one card to exchange")
        return rules.EXCHANGE + slots[0]

    def advance(self, opponents: list[NamedAgent]) -> None:
        seat = int(self.state.mover)
        if self.finished_round is not None or seat == PERSON:
            raise TallyError("it is no opponent's turn")
        opponent = opponents[seat - 1]
        (action,) = opponent.ask(self._observation_for(opponent), self.info["action_mask"], self.ids[[seat]])
        self._step(int(action))
        if self.over:
            self.leave(opponents)

    def leave(self, opponents: list[NamedAgent]) -> None:
        for seat, opponent in enumerate(opponents, 1):
            opponent.forget(self.ids[[seat]])

    def _observation_for(self, named_agent: NamedAgent) -> Array:
        """Return the mover's observation, of the kind that the agent asks for."""
        return self.batch.observations_as(named_agent.abilities.observation, self.observations, np.array([0]))

    def _require_persons_turn(self) -> None:
        if self.over:
            raise TallyError("the game is over")
        if self.finished_round is not None or self.state.mover != PERSON:
            raise TallyError("it is not your turn")

    def _checked_slots(self, slots: list[int]) -> list[int]:
        """Return the slots in order, provided that they are distinct and all hold one of the person's cards."""
        if len(set(slots)) != len(slots) or not set(slots) <= set(range(self.shown_state.sizes[PERSON])):
            raise TallyError("pick different cards from your hand")
        return sorted(slots)
