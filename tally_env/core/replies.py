"""Finding the move in a reply, and the cards in that move. Whatever could be read in two ways is refused."""

import re
import unicodedata
from typing import NamedTuple

from tally_env.core.cards import RANK, RANK_NAMES, SUIT

LONGEST_MOVE = 300  # characters
LONGEST_QUOTE = 24
SUIT_LETTERS = "CDHS"
RANK_WORDS = ("ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king")
SHORT_RANKS = {name.lower(): rank for rank, name in enumerate(RANK_NAMES, 1)} | {"1": 1, "t": 10}
RANKS = SHORT_RANKS | {word: rank for rank, word in enumerate(RANK_WORDS, 1)}
SUIT_SIGNS = {sign: suit for suit, signs in enumerate(("c♣♧", "d♦♢", "h♥♡", "s♠♤")) for sign in signs}
SUITS = SUIT_SIGNS | {word: suit for suit, word in enumerate(("club", "diamond", "heart", "spade"))}

LAST_MOVE_LINE = re.compile(
    r"""(?s:.*)                      # as much as can go before it
        (?:^|\r|</think>)            # the start of a line, or of the answer after a model's thoughts
        [ \t\xa0*_`#>+•\-]{0,16}     # Markdown: emphasis, a code fence, a heading, a quote or a bullet
        move[ *_`]{0,8}[:\uff1a]
        (?P<move>[^\r\n]*)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
DECORATION = re.compile(r"""[*_`"'\[\](){}$\u2018\u2019\u201c\u201d\ufe0e\ufe0f]""")
SEPARATORS = re.compile(r"(?:[\s,+&]|\b(?:and|an|the|my)\b)*", re.IGNORECASE)
CARD = re.compile(
    rf"""(?P<rank>{"|".join(RANK_WORDS)}|10|[1-9atjqk])
         (?: \s*(?:of\s+)?(?P<word>club|diamond|heart|spade)s?
           | \s*(?P<symbol>[♣♧♦♢♥♡♠♤])
           | (?<![a-z]{{2}})\s*(?P<letter>[cdhs])(?!\w)   # not after a word: "aces" is no ace of spades
           | )
         (?:(?<=[♣♧♦♢♥♡♠♤])|(?![\w]))""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
ARTICLE = re.compile(r"\ba\s+\w")  # in "a 4 and a 9" it may or may not be an ace
PROSE = re.compile(r"[A-Za-z]{3}")
COUNT = re.compile(r"(?i:\b(?:two|three|four)\s+(?:\d|[ajqk]\b))|\b[2-4]\s+(?:\d+|[AJQK])\s?s\b")  # as in "two 3s"


class BadReplyError(ValueError):
    """The message is for the reply's author."""


class UnreadableError(BadReplyError):
    """The reply names no move, or more than one."""


class IllegalMoveError(BadReplyError):
    """The reply names a move that cannot be played."""


class Card(NamedTuple):
    rank: int  # 1 to 13
    suit: int | None  # None if it was not given


def card_name(card: int) -> str:
    """Such as `7H`."""
    return RANK_NAMES[RANK[card] - 1] + SUIT_LETTERS[SUIT[card]]


def quoted(text: str) -> str:
    """A little of a reply, in characters that a prompt may have."""
    return '"' + re.sub(r"[^ -~]", "?", text[:LONGEST_QUOTE]) + "..." * (len(text) > LONGEST_QUOTE) + '"'


def move_in(reply: str) -> str:
    """What follows the last `Move:` that starts a line, without Markdown, brackets or a full stop."""
    found = LAST_MOVE_LINE.match(reply)
    if not found:
        raise UnreadableError('no line starts with "Move:"')
    if len(found["move"].strip()) > LONGEST_MOVE:
        raise UnreadableError('too much follows "Move:"')
    move = DECORATION.sub(" ", unicodedata.normalize("NFKC", found["move"]))
    move = " ".join(move.split()).rstrip(" .!")
    if not move:
        raise UnreadableError('nothing follows "Move:" on its line')
    return move


def cards_in(text: str) -> list[Card]:
    """The cards that some text names. It may have nothing else but commas and the like."""
    if ARTICLE.search(text) and PROSE.search(text):
        raise UnreadableError('"a" might be an ace or not: write A for an ace, and otherwise leave it out')
    if counted := COUNT.search(text):
        raise UnreadableError(f"{quoted(counted[0])} might be a count or a card: name each card on its own")
    cards, rest = [], text
    while rest := SEPARATORS.sub("", rest, count=1):
        found = CARD.match(rest)
        if not found:
            raise UnreadableError(f"{quoted(rest.split()[0])} is not a card")
        suit = found["word"] or found["symbol"] or found["letter"]
        cards.append(Card(RANKS[found["rank"].lower()], SUITS[suit.lower()] if suit else None))
        rest = rest[found.end() :]
    if not cards:
        raise UnreadableError("the move names no card")
    return cards
