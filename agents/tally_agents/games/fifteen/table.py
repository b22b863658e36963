"""A game of Tally Fifteen as the page sees it."""

import numpy as np

from tally_agents.core.agents import Entrant
from tally_agents.core.game import Game
from tally_agents.core.table import Table, View
from tally_agents.errors import TallyError, users_code
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.scoring import alone
from tally_env.core.checks import whole_number
from tally_env.fifteen import GROUPS, rules
from tally_env.fifteen.batch import FifteenBatch
from tally_env.fifteen.groups import POINTS, legal_masks
from tally_env.fifteen.observation import encode

POLL = 200  # how often an agent with no ratings of its own is asked for its move


def slots_of(subset: int) -> list[int]:
    return [slot for slot in range(rules.MAX_SLOTS) if subset >> slot & 1]


class FifteenTable(Table):
    """A person's table has a batch in tap mode, and a replay's one in group mode."""

    def __init__(self, variant: Game, batch: FifteenBatch, seed: int, deal: int = 0) -> None:
        self.variant, self.batch, self.seed = variant, batch, seed
        self.batch.reset(seed, rows=np.array([deal]))
        self.event: View = {}

    @property
    def game(self) -> rules.Game:
        return rules.Game.at(self.batch.games, 0)

    @property
    def over(self) -> bool:
        return bool(self.game.status != rules.LIVE)

    @property
    def scores(self) -> list[int]:
        return [int(self.game.score)]

    def view(self) -> View:
        game = self.game
        return {
            "cards": game.cards[: game.slots].tolist(),
            "picked": slots_of(int(game.picked)),
            "sum": rules.worth(game, int(game.picked)),
            "score": int(game.score),
            "deck": int(game.pack - game.drawn),
            "left": int(game.on_board.sum() + game.in_deck.sum()),
            "bonus": bool(game.drawn == game.pack),
            "over": self.over,
            "event": self.event,
        }

    def move(self, kind: str, slots: list[int], opponents: list[Entrant]) -> None:
        if kind == "tap" and len(slots) == 1:
            self._tap(slots[0])
        elif kind == "clear":
            self.batch.clear_picks()
            self.event = {}
        else:
            raise TallyError(f"this game has no move {kind!r} on {len(slots)} card(s)")

    def _tap(self, slot: int) -> None:
        if self.over or not 0 <= slot < self.batch.slots or self.game.cards[slot] < 0:
            raise TallyError("the game is over" if self.over else f"slot {slot} holds no card")
        pick = int(self.game.picked) ^ 1 << slot
        total, state = rules.worth(self.game, pick), self.batch.get_state()
        state["stalled"] = 0  # a person may dither for as long as they like
        self.batch.set_state(state)
        points = int(self.batch.step([slot]).reward[0])
        self.event = {"kind": "cleared", "points": points, "slots": slots_of(pick)} if points else {}
        if not points and pick != self.game.picked:
            self.event = {"kind": "cancelled", "sum": total}

    def play(self, group: int) -> list[View]:
        """Play in group mode, and return the views of the cards being picked and of the result."""
        before, subset = self.view(), rules.group_subset(self.game, whole_number("action", group, 0, len(GROUPS) - 1))
        points = int(self.batch.step([group]).reward[0])
        self.event = {"kind": "cleared", "points": points, "slots": slots_of(subset)} if subset else {"kind": "illegal"}
        picking = before | {"picked": slots_of(subset), "sum": 15, "event": {}}
        return [picking, self.view()] if subset else [self.view()]

    def hint(self, entrant: Entrant) -> View:
        """The agent's move first, then the other legal moves, each with the agent's rating of it."""
        if self.over:
            raise TallyError("the game is over")
        board, deck = (self.batch.games[name].astype(np.int64) for name in ("on_board", "in_deck"))
        observations, masks, agent = encode(board, deck), legal_masks(board).view(np.int8), entrant.agent
        if opinion := getattr(agent, "rate", None) or getattr(agent, "chances", None):
            with users_code(f"the agent {entrant.name}"):
                unit, ratings = "points" if hasattr(agent, "rate") else "chance", opinion(observations, masks)[0]
        else:
            votes = entrant.ask_once(observations.repeat(POLL, axis=0), masks.repeat(POLL, axis=0))
            unit, ratings = "chance", np.bincount(votes, minlength=len(GROUPS)) / POLL
        if not masks[0, ratings.argmax()]:
            raise TallyError(f"{entrant.name} would play an illegal move here")
        moves = [
            {
                "slots": slots_of(rules.group_subset(self.game, int(group))),
                "points": int(POINTS[group]),
                "rating": float(ratings[group]),
            }
            for group in sorted(np.flatnonzero(masks), key=lambda group: -ratings[group])
        ]
        return {"unit": unit, "moves": moves}

    def score_of(self, entrant: Entrant) -> int:
        return int(alone(entrant, Schedule(self.variant, self.seed, 1)).scores[0])
