"""The main path of each page in Firefox. Playwright drives an ordinary build of it over WebDriver BiDi."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tally_agents import evaluate

pytestmark = [pytest.mark.release, pytest.mark.xdist_group("browser")]
COMPILING = 30_000  # milliseconds, for a first move on a new machine


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("TALLY_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if not path:
        pytest.skip("no Firefox on PATH, and TALLY_FIREFOX names none")
    expect.set_options(timeout=COMPILING)
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=path)


@pytest.fixture
def emulated():
    """Firefox has no BiDi command to emulate a preference for reduced motion."""
    return {}


def test_a_game_of_fifteen_from_the_front_page_to_the_review(tab, page):
    tab.open("")
    tab.press("Rules")
    expect(page.locator("#rules")).to_contain_text("A solitaire with one pack")
    tab.press("Close")
    page.get_by_role("link", name="Tally Fifteen").click()
    page.get_by_label("Hints from").select_option("greedy")
    while "Game over" not in tab.text(".message"):
        score = tab.text('[data-stat="Score"]')
        page.keyboard.press("h")
        expect(page.locator(".message")).to_contain_text("would clear the ringed cards")
        for slot in page.locator(".board .ringed").evaluate_all("cards => cards.map(card => card.dataset.key)"):
            page.locator(f'.board [data-key="{slot}"]').click()
        expect(page.locator('[data-stat="Score"]')).not_to_have_text(score)
    page.get_by_label("Hints from").select_option("tens-first")
    expect(page.locator(".review")).to_contain_text("You cleared")
    tab.assert_in_view(".board .card", ".message", "main .controls")
    tab.reload()
    assert [tab.stat("Score")] == tab.session("fifteen").table.scores


def test_a_round_of_tens(tab, page):
    tab.open("tens")
    for seat in ("Ada", "Ben"):
        page.get_by_label(f"{seat} is").select_option("hoarder")
    tab.press("Deal")
    advisers = page.get_by_label("Hints from")
    advisers.select_option("greedy")
    page.keyboard.press("s")
    expect(page.locator(".prompt")).to_contain_text("Your turn")
    tab.assert_in_view(".seat", ".hand .card", ".near-seat .action", ".prompt")
    advisers.press("p")
    expect(page.locator(".prompt")).to_contain_text("Exchange one card")
    assert advisers.input_value() == "greedy"

    while (phase := page.locator(".tens").get_attribute("data-phase")) != "scored":
        if phase == "waiting":
            page.keyboard.press("s")
        else:
            tab.press("Hint")
            with_cards, without_cards = ("Lay", "Pass") if phase == "lay" else ("Exchange", "Keep")
            tab.press(with_cards if page.locator(".hand .picked").count() else without_cards)
        expect(page.locator(".tens")).not_to_have_attribute("data-phase", phase)
    tab.assert_in_view(".scored", ".news", ".top .action")
    tab.press("Next round")
    assert tab.text(".status").startswith("Round 2 of 10")


def test_watching_a_new_game_and_a_replay(tab, page, tmp_path):
    tab.open("watch")
    page.get_by_label("Game", exact=True).select_option("Tens")
    page.get_by_label("Ada is").select_option("greedy")
    tab.press("Watch")
    expect(page.locator(".log li").first).to_be_attached()
    page.get_by_role("slider").press("End")
    expect(page.locator(".verdict")).to_contain_text("Game over")
    tab.assert_in_view(".verdict", ".player")

    evaluate("greedy", games=2, baseline="none", record=tmp_path / "replay.json")
    page.get_by_role("link", name="Watch another").click()
    page.get_by_label("Or open a replay").set_input_files(tmp_path / "replay.json")
    games = page.get_by_label("Recorded game")
    games.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert tab.stat("Score") > 0 and tab.text(".position").startswith("2 /") and games.input_value() == "0"
