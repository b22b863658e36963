"""A game of Tens as the page sees it."""

import numpy as np

from tally_agents.core.agents import Entrant
from tally_agents.core.table import Table, View
from tally_agents.errors import TallyError
from tally_env.core.cards import RANK
from tally_env.core.players import new_ids
from tally_env.tens import TensBatch, rules
from tally_env.tens.batch import why_illegal
from tally_env.tens.scoring import Selection, split

LOG = 60  # the latest events that a person's view carries


def _selections(selections: list[Selection]) -> list[View]:
    return [selection._asdict() for selection in selections]


class TensTable(Table):
    """`viewer` is the seat whose hand may be shown, or None for a spectator, who sees every hand."""

    def __init__(self, batch: TensBatch, seed: int, names: list[str], deal: int = 0, viewer: int | None = None) -> None:
        self.names, self.viewer, self.batch = names, viewer, batch
        self.observations, self.info = self.batch.reset(seed, rows=np.array([deal]))
        self.ids = new_ids(len(names))
        self.log: list[View] = []
        self.sheet: list[list[int]] = []  # each finished round's scores

    @property
    def game(self) -> rules.Game:
        return rules.Game.at(self.batch.games, 0)

    @property
    def over(self) -> bool:
        return bool(self.game.phase == rules.OVER)

    @property
    def scores(self) -> list[int]:
        return self.game.totals[: len(self.names)].tolist()

    def hand(self, seat: int) -> list[int]:
        return self.game.hands[seat, : self.game.sizes[seat]].tolist()

    def view(self) -> View:
        game = self.game
        seats = [
            {
                "name": name,
                "size": int(game.sizes[seat]),
                "hand": self.hand(seat) if self.viewer in (None, seat) else None,
                "selections": _selections(rules.table_selections(game, seat)),
                "points": int(game.points[seat]),
                "total": int(game.totals[seat]),
            }
            for seat, name in enumerate(self.names)
        ]
        return {
            "seats": seats,
            "mover": int(game.mover),
            "phase": ("lay", "exchange", "over")[game.phase],
            "round": int(game.round) + 1,
            "rounds": int(game.rounds),
            "stock": int(game.stock_size),
            "sheet": list(self.sheet),
            "winners": [seat for seat, score in enumerate(self.scores) if self.over and score == max(self.scores)],
            "log": self.log[-1 if self.viewer is None else -LOG :],
        }

    def play(self, action: int) -> list[View]:
        self._step(action)
        return [self.view()]

    def _step(self, action: int) -> None:
        seat, number, laying = int(self.game.mover), int(self.game.round), self.game.phase == rules.LAYING
        hand = self.hand(seat)
        self.observations, rewards, _, _, self.info = self.batch.step([action])
        ended = self.over or self.game.round != number
        event: View = {"seat": seat, "round": number + 1, "kind": "pass" if laying else "keep"}
        if self.info["illegal"][0]:
            event["illegal"] = True
        elif laying and action != rules.PASS:
            cards = [card for slot, card in enumerate(hand) if action >> slot & 1]
            event |= {"kind": "lay", "selections": self._split(cards), "out": cards == hand}
        elif not laying and action != rules.KEEP:
            event["kind"] = "exchange"
            if self.viewer in (None, seat) and not ended:
                gave = hand.pop(action - rules.EXCHANGE)
                event |= {"gave": gave, "drew": sum(self.hand(seat)) - sum(hand)}
        if ended:
            self.sheet.append(rewards[0].astype(int).tolist())
            event["scores"] = self.sheet[-1]
        self.log.append(event)

    def _split(self, cards: list[int]) -> list[View]:
        return _selections(split(np.array(cards), self.game.stack_bonuses))

    def preview(self, slots: list[int]) -> View:
        """The worth of some of the viewer's cards, and their selections if they can be laid."""
        cards = [self.hand(0)[slot] for slot in self._checked(slots)]
        worth = int(RANK[cards].sum())
        selections = self._split(cards) if worth % 10 == 0 else []
        return {"worth": worth, "selections": selections, "score": sum(part["score"] for part in selections)}

    def move(self, kind: str, slots: list[int], opponents: list[Entrant]) -> None:
        if kind not in ("lay", "exchange", "keep"):
            raise TallyError(f"this game has no move {kind!r}")
        slots = self._checked(slots)
        if kind == "exchange" and len(slots) != 1:
            raise TallyError("pick one card to exchange")
        action = {"lay": sum(1 << s for s in slots), "exchange": rules.EXCHANGE + sum(slots), "keep": rules.KEEP}[kind]
        if self.over or not self.info["action_mask"][0, action]:
            raise TallyError("the game is over" if self.over else why_illegal(self.game, action))
        self._step(action)
        self.let_play(opponents)

    def let_play(self, opponents: list[Entrant]) -> None:
        while not self.over and (seat := self.game.mover) != 0:
            opponent = opponents[seat - 1]
            seen = self.batch.observations_for(opponent.agent, self.observations, np.array([0]))
            self._step(int(opponent.ask(seen, self.info["action_mask"], self.ids[[seat]])[0]))
        if self.over:
            self.leave(opponents)

    def leave(self, opponents: list[Entrant]) -> None:
        for seat, opponent in enumerate(opponents, 1):
            opponent.forget(self.ids[[seat]])

    def _checked(self, slots: list[int]) -> list[int]:
        if len(set(slots)) != len(slots) or not set(slots) <= set(range(self.game.sizes[0])):
            raise TallyError("pick different cards from your hand")
        return sorted(slots)
