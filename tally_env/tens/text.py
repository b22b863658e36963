"""`TensText-v0`: Tens in words."""

import re
from collections import Counter
from typing import Unpack

from tally_env.adapters.text import TextEnv
from tally_env.core.cards import RANK, RANK_NAMES, SUIT
from tally_env.core.replies import SUIT_LETTERS, Card, IllegalMoveError, UnreadableError, cards_in, quoted
from tally_env.core.types import Array
from tally_env.core.wording import Wording
from tally_env.tens import prompts, rules
from tally_env.tens.env import TensEnvV1, TensOptions
from tally_env.tens.history import decode
from tally_env.tens.observation import View
from tally_env.tens.scoring import HAND

MOVE = re.compile(
    r"(?P<verb>lay|exchange)\b(?: down\b)?[\s:]*(?P<cards>.*)|(?P<alone>pass|keep)(?: (?:my |the )?hand)?",
    re.IGNORECASE,
)
# By phase. The others can end a game before seat 0's first move, and it then has one forced pass.
VERBS = (("lay", "pass"), ("exchange", "keep"), ("pass",))
EXAMPLES = ('"Move: lay 7H 3H" or "Move: pass"', '"Move: exchange QS" or "Move: keep"', '"Move: pass"')


class TensWording(Wording):
    rules, reminder = prompts.RULES, prompts.REMINDER
    illegal_effect = "It counted as a pass or a keep."

    def view(self, observation: Array) -> View:
        return decode(observation)

    def position(self, view: View) -> str:
        return prompts.position(view)

    def request(self, view: View) -> str:
        return f"You may reason first. End with a line such as {EXAMPLES[view.phase]}."

    def name(self, action: int, view: View) -> str:
        if action in (rules.PASS, rules.KEEP):
            return "pass" if action == rules.PASS else "keep"
        if action >= rules.EXCHANGE:
            return f"exchange {prompts.spelt([view.hand[action - rules.EXCHANGE]])}"
        return f"lay {prompts.spelt(view.hand[slot] for slot in range(HAND) if action >> slot & 1)}"

    def action(self, move: str, view: View) -> int:
        found = MOVE.fullmatch(move)
        if not found:
            raise UnreadableError(f"{quoted(move)} is none of: lay and cards, pass, exchange and a card, keep")
        verb, cards = (found["verb"] or found["alone"]).lower(), cards_in(found["cards"]) if found["verb"] else []
        if verb not in VERBS[view.phase]:
            raise IllegalMoveError(f"you had to {' or '.join(VERBS[view.phase])}, not {verb}")
        if not cards:
            return rules.PASS if verb == "pass" else rules.KEEP
        if verb == "exchange" and len(cards) > 1:
            raise IllegalMoveError("only one card can be exchanged")
        slots = _slots(cards, view.hand)
        if verb == "exchange":
            return rules.EXCHANGE + slots[0]
        if (worth := RANK[view.hand[slots]].sum()) % 10:
            raise IllegalMoveError(f"its cards add up to {worth}, which is no multiple of ten")
        return sum(1 << slot for slot in slots)


def _slots(cards: list[Card], hand: Array) -> list[int]:
    """Where the hand has these cards. One may lack its suit, if that leaves no choice."""
    taken: list[int] = []
    suited_first = sorted(cards, key=lambda card: card.suit is None)
    for (rank, suit), count in Counter(suited_first).items():
        free = [slot for slot, held in enumerate(hand) if held >= 0 and slot not in taken]
        fitting = [slot for slot in free if RANK[hand[slot]] == rank and suit in (None, SUIT[hand[slot]])]
        name = RANK_NAMES[rank - 1] + ("" if suit is None else SUIT_LETTERS[suit])
        if len(fitting) < count:
            raise IllegalMoveError(f"you held {'too few of' if fitting else 'no'} {name}")
        if len(fitting) > count and len(set(hand[fitting])) > 1:
            raise UnreadableError(f"{name} needs its suit, as you held {prompts.spelt(hand[fitting])}")
        taken += fitting[:count]
    return taken


class TensTextEnv(TextEnv):
    """One game of Tens from seat 0, in words. It takes `Tens-v1`'s options.

    Args:
        list_moves: Put the legal moves in every prompt.
    """

    def __init__(
        self, render_mode: str | None = None, list_moves: bool = False, **options: Unpack[TensOptions]
    ) -> None:
        super().__init__(TensEnvV1(render_mode, **options), TensWording(), list_moves)
