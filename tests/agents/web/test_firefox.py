"""The main path of each page in Firefox."""

import os
import shutil

import pytest

from firefox import DOWN, END, LEFT, RIGHT, headless_firefox
from helpers import wait_until
from tally_agents import evaluate

pytestmark = [pytest.mark.release, pytest.mark.xdist_group("browser")]
FITS_WINDOW = "element.getBoundingClientRect().bottom <= innerHeight && element.getBoundingClientRect().height > 10"
SCORE = '[data-stat="Score"]'


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    path = os.environ.get("TALLY_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if not path:
        pytest.skip("no Firefox on PATH, and TALLY_FIREFOX names none")
    with headless_firefox(path, tmp_path_factory.mktemp("profile")) as window:
        window.send("SetWindowRect", width=1280, height=720)
        yield window


def assert_in_view(firefox, *selectors):
    for selector in selectors:
        assert set(firefox.each(selector, FITS_WINDOW)) == {True}, selector
    assert firefox.each("#banner") == [""]


def test_a_game_of_fifteen_from_the_front_page_to_the_review(firefox, url):
    firefox.open(url)
    firefox.press("Rules")
    firefox.wait_for("#rules[open]", "A solitaire with one pack")
    firefox.press("Close")
    firefox.click('.tile[href="#fifteen"]')
    firefox.choose("Hints from", "greedy")
    while not firefox.each(".board.over"):
        score = firefox.each(SCORE)
        firefox.key("h")
        for slot in firefox.each(".board .ringed", "element.dataset.key"):
            firefox.click(f'.board [data-key="{slot}"]')
        assert firefox.each(SCORE) != score
    firefox.wait_for(".message", f"On this deal greedy scores {firefox.each(SCORE)[0]}.")
    firefox.choose("Hints from", "tens-first")
    firefox.open(f"{url}/#fifteen")
    firefox.wait_for(".review", "You cleared")
    assert_in_view(firefox, ".board .card", ".message", "main .controls")
    firefox.key(DOWN)
    wait_until(lambda: firefox.each("aside", "element.scrollTop") != [0], seconds=20)


def test_a_round_of_tens(firefox, url):
    firefox.open(f"{url}/#tens")
    for seat in ("Ada", "Ben"):
        firefox.choose(f"{seat} is", "hoarder")
    firefox.press("Deal")
    firefox.choose("Hints from", "greedy")
    firefox.key("s")
    firefox.wait_for(".prompt", "Your turn")
    assert_in_view(firefox, ".seat", ".hand .card", ".near-seat .action", ".prompt")
    advisers = 'select[aria-label="Hints from"]'
    firefox.type(advisers, "p")
    firefox.wait_for(".prompt", "Exchange one card")
    assert firefox.each(advisers, "element.value") == ["greedy"]

    while (phase := firefox.each(".tens", "element.dataset.phase")[0]) != "scored":
        if phase == "waiting":
            firefox.key("s")
        else:
            firefox.press("Hint")
            with_cards, without_cards = ("Lay", "Pass") if phase == "lay" else ("Exchange", "Keep")
            firefox.press(with_cards if firefox.each(".hand .picked") else without_cards)
            assert firefox.each(".tens", "element.dataset.phase") != [phase]
    assert_in_view(firefox, ".scored", ".news", ".top .action")
    firefox.press("Next round")
    firefox.wait_for(".status", "Round 2 of 10")


def test_watching_a_new_game_and_a_replay(firefox, url, tmp_path):
    firefox.open(f"{url}/#watch")
    firefox.choose("Game", "tens")
    firefox.choose("Ada is", "greedy")
    firefox.click(".setup .primary")
    firefox.find(".log li")  # the game plays by itself
    firefox.type("[type=range]", END)
    firefox.wait_for(".verdict", "Game over")
    assert_in_view(firefox, ".scored", ".player")

    evaluate("greedy", games=2, baseline="none", record=tmp_path / "replay.json")
    firefox.press("Watch another")
    firefox.type("[type=file]", str(tmp_path / "replay.json"))
    games = 'select[aria-label="Recorded game"]'
    firefox.type(games, RIGHT + RIGHT + RIGHT + LEFT)
    firefox.wait_for(".position", "2 /")
    assert firefox.each(SCORE) != ["0"] and firefox.each(games, "element.value") == ["0"]
    assert_in_view(firefox, ".board .card", ".player")
