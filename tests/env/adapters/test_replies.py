"""Reading replies as models write them."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import cards, deck_starting
from tally_env.core.cards import RANK_NAMES
from tally_env.core.replies import RANK_WORDS

BOARD = deck_starting(*cards("Ac 4c Kc 7c 8c 5c Tc 3c 3d 9c 2c 6c Jc Qc 2d Ad"))
HAND = deck_starting(*cards("7h 3h Qs 8c 2d 2s Th Ac 9d Kd"))
SUIT_SPELLINGS = {"C": "♣ of clubs", "D": "♦ of diamonds", "H": "♥ of hearts", "S": "♠ of spades"}
FRAMES = [
    "Move: {}",
    "move:{}.",
    "Let me think.\nMove: 9 9 would be too much.\n\nMOVE: {}\n",
    "**Move: {}**",
    "**Move:** {}",
    "**Move**: *{}*.",
    "Here it is:\r\n```text\r\nMove: {}\r\n```",
    "### Move: `{}`\nThat should do it!",
    "<think>\nMove: 2\n</think>Move: {}",
    "> - Move: [{}]",
]


def reading(name, deck, reply):
    """The move that a reply makes, or else `unreadable` or `illegal`."""
    options = {"num_players": 2} if name == "TensText-v0" else {}
    env = gym.make(name, **options)
    _, info = env.reset(options={"deck": deck} | ({"first_player": 0} if options else {}))
    observation, mask = env.numeric.batch.look()[0][0], info["action_mask"]
    action, fault, unreadable = env.wording.read(reply, observation, mask)
    assert (bool(fault) != mask[action] and fault in env.observation_space) or not fault
    if fault:
        return "unreadable" if unreadable else "illegal"
    return dict(zip(np.flatnonzero(mask), env.legal_moves(), strict=True))[action]


@pytest.mark.parametrize(
    ("move", "expected"),
    [
        ("K, 4, A", "A 4 10"),
        ("ace, four and king", "A 4 10"),
        ("the Ace of clubs, 4♣ and 10C", "A 4 10"),
        ("7 + 8 = 15", "7 8"),
        ("$7, 8$", "7 8"),
        ("1 4 T", "A 4 10"),
        ("a 4 k", "A 4 10"),
        ("7 7", "illegal"),
        ("5 5 5", "illegal"),
        ("", "unreadable"),
        ("78", "unreadable"),
        ("7 8 or 5 10", "unreadable"),
        ("not 7 8", "unreadable"),
        ("7 8?", "unreadable"),
        ("a 4 and a king", "unreadable"),
        ("two 3s and 9", "unreadable"),
        ("-7 8", "unreadable"),
        ("7.8", "unreadable"),
        ("7 \ud800 8", "unreadable"),
        ("7 8\nMove: I resign", "unreadable"),
    ],
)
def test_a_move_of_tally_fifteen(move, expected):
    assert reading("TallyFifteenText-v0", BOARD, f"Move: {move}") == expected


@pytest.mark.parametrize(
    ("move", "expected"),
    [
        ("Lay 7♥️, 3♥️.", "lay 3H 7H"),
        ("lay 7♥3♥", "lay 3H 7H"),
        ("lay the seven of hearts and the 3 of Hearts", "lay 3H 7H"),
        ("lay 7 3", "lay 3H 7H"),
        ("lay TH", "lay 10H"),
        ("PASS.", "pass"),
        ("lay 8 2", "unreadable"),  # which two?
        ("7H 3H", "unreadable"),
        ("lay", "unreadable"),
        ("pass or lay 10H", "unreadable"),
        ("lay 7H", "illegal"),
        ("lay 7S 3H", "illegal"),
        ("lay 10H 10H", "illegal"),
        ("keep", "illegal"),
        ("exchange QS", "illegal"),
    ],
)
def test_a_move_of_tens(move, expected):
    assert sorted(reading("TensText-v0", HAND, f"Move: {move}").split()) == sorted(expected.split())


@pytest.mark.parametrize("filler", [" ", "\n", "*", "Move", "\nMove:", "\nMove: 7 ", "7 ", "</think>", "\n> > *", "é"])
def test_a_reply_of_a_megabyte_is_read_or_refused(filler):
    """Reading in quadratic time would not end."""
    bulk = filler * (2**20 // len(filler))
    assert reading("TallyFifteenText-v0", BOARD, f"{bulk}\nMove: 7 8") == "7 8"
    for reply in (bulk, f"Move: {bulk}x"):
        assert reading("TallyFifteenText-v0", BOARD, reply) in ("unreadable", "illegal")


@given(st.text("Move: \n*7A10HSlaypsKk♥ſİ,.") | st.text())
def test_any_text_gets_a_reading_that_a_prompt_can_show(text):
    for name, deck in [("TallyFifteenText-v0", BOARD), ("TensText-v0", HAND)]:
        assert reading(name, deck, f"Move: {text}") and reading(name, deck, f"Move: lay {text}")


def respelt(move, rng):
    """The same move in other words."""
    verb = [word for word in move.split() if word.islower()]
    spelt = []
    for card in rng.permutation(move.split()[len(verb) :]):
        rank, suit = (card[:-1], card[-1]) if verb else (card, "")
        suits = [suit, suit.lower(), *SUIT_SPELLINGS[suit].replace(" of", "| of").split("|")] if suit else [""]
        if rng.random() < 0.3:
            spelt.append(RANK_WORDS[RANK_NAMES.index(rank)].title() + suits[-1])
        else:
            spelt.append(rank + rng.choice(suits))
    return " ".join([*verb, str(rng.choice([", ", " and ", " + "])).join(spelt)])


@pytest.mark.parametrize(("name", "options"), [("TallyFifteenText-v0", {}), ("TensText-v0", {"num_players": 5})])
@given(seed=st.integers(0, 2**32), moves=st.integers(0, 12), frame=st.sampled_from(FRAMES))
def test_every_legal_move_makes_the_round_trip(name, options, seed, moves, frame):
    env, rng = gym.make(name, **options), np.random.default_rng(seed)
    _, info = env.reset(seed=seed)
    for _ in range(moves):
        if env.legal_moves():
            *_, info = env.step(f"Move: {rng.choice(env.legal_moves())}")
    observation, mask = env.numeric.batch.look()[0][0], info["action_mask"]
    names = dict(zip(np.flatnonzero(mask), env.legal_moves(), strict=True))
    for move in names.values():
        for words in (move, respelt(move, rng)):
            action, fault, _ = env.wording.read(frame.format(words), observation, mask)
            assert not fault and names[action] == move, words
