"""The page, by clicks and keys in headless Chromium. Without a browser these skip, except in CI."""

import os
import shutil
import sys
from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import FIXTURES, served

pytestmark = pytest.mark.xdist_group("browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("TALLY_BROWSER") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None
    )
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH, and TALLY_BROWSER names none")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def url():
    code = (
        "from tally_agents.web import api, roster, server\n"
        "api.secrets.token_urlsafe = lambda size: '-' + api.secrets.token_hex(size)\n"  # Web Locks reserve such names
        "server.serve(api.Api(roster.Roster(), seed=1), 0, False)"
    )
    with served(sys.executable, "-c", code) as address:
        yield address


@pytest.fixture
def page(browser, url):
    """A phone-sized page on which a script error or a request to anywhere else fails the test."""
    with browser.new_context(viewport={"width": 375, "height": 700}, base_url=url) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(90_000)  # the first move may have to compile its kernels
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((url, "blob:")) or faults.append(request.url))
        yield page
        assert not faults and page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def settle(page):
    page.wait_for_selector("body[aria-busy=false] .screen > *")
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def stat(page, label):
    return int(settle(page).locator(f'[data-stat="{label}"]').inner_text().replace(",", ""))


def ranks(cards):
    return [{"A": 1, "J": 11, "Q": 12, "K": 13}.get(text) or int(text) for text in cards.locator("b").all_inner_texts()]


def open_fifteen(page):
    page.goto("/")
    page.get_by_role("link", name="Tally Fifteen").click()
    page.wait_for_selector(".board")
    return page.locator(".board button")


def test_a_whole_game_of_fifteen_and_the_best_score_after_a_reload(page):
    cards, score = open_fifteen(page), 0
    page.get_by_label("Agent").select_option("tens-first")
    press(page, "Hint")
    assert sum(min(rank, 10) for rank in ranks(page.locator(".hinted"))) == 15
    while settle(page) and cards.count():
        values = [min(rank, 10) for rank in ranks(cards)]
        slots = next(
            c for n in range(2, 10) for c in combinations(range(len(values)), n) if sum(values[i] for i in c) == 15
        )
        for slot in slots:
            cards.nth(slot).click()
            settle(page)
        score += 10 * len(slots) ** 2
    score += 300 * (page.locator('[data-stat="Bonus"]').inner_text() == "+300")
    expect(page.locator(".message")).to_contain_text("Game over")
    assert stat(page, "Score") == score > 0 and stat(page, "tens-first") > 0
    press(page, "New game")
    page.reload()
    assert (stat(page, "Best"), stat(page, "Score"), stat(page, "Cards left")) == (score, 0, 52)


def test_picking_putting_back_going_over_and_escape(page):
    cards = open_fifteen(page)
    values = [min(rank, 10) for rank in ranks(cards)]
    for key, total in [("ArrowRight", 0), ("ArrowDown", 0), ("Space", values[4]), ("Space", 0), ("Enter", values[4])]:
        page.keyboard.press(key)
        assert stat(page, "Sum") == total
    page.reload()
    assert stat(page, "Sum") == values[4]
    page.keyboard.press("Escape")
    assert stat(page, "Sum") == 0 == page.locator(".picked").count()
    for slot in sorted(range(16), key=values.__getitem__)[-2:]:
        cards.nth(slot).click()
    assert stat(page, "Sum") == 0 and "over 15" in page.locator(".message").inner_text()


def test_a_duplicated_tab_gets_its_own_game(page):
    first = ranks(open_fifteen(page))
    with page.expect_popup() as popup:
        page.evaluate("window.open(location.href)")  # this copies sessionStorage, as duplicating does
    assert ranks(settle(popup.value).locator(".board button")) != first
    page.reload()
    assert ranks(settle(page).locator(".board button")) == first


def test_a_round_of_tens(page):
    page.goto("/#tens")
    page.get_by_label("Opponents").select_option("1")
    page.get_by_label("Opponent 1").select_option("greedy")
    press(page, "Deal")
    hand, sheet, lays = page.locator(".hand button"), page.locator(".sheet tr"), 0
    rows = sheet.count()
    while sheet.count() == rows:
        held = ranks(hand)
        subsets = (c for n in range(len(held), 0, -1) for c in combinations(range(len(held)), n))
        slots = next((c for c in subsets if sum(held[i] for i in c) % 10 == 0), ())
        for slot in slots:
            hand.nth(slot).click()
            settle(page)
        assert not slots or f"Worth {sum(held[i] for i in slots)}, scores" in page.locator(".prompt").inner_text()
        press(page, "Lay" if slots else "Pass")
        lays += bool(slots)
        if sheet.count() == rows:
            hand.first.click()
            press(settle(page), "Exchange")
    before = page.locator("main").inner_text()
    assert lays and f"Round {rows - 1}: You" in before and page.locator("#error").inner_text() == ""
    page.reload()
    assert settle(page).locator("main").inner_text() == before


def test_a_replay_opens_steps_and_survives_a_bad_file(page, tmp_path):
    page.goto("/#watch")
    replay = tmp_path / "replay.json"
    replay.write_text((FIXTURES / "v1" / "fifteen-replay.json").read_text().replace("tens-first", "<img src=x>"))
    page.get_by_label("Or open a replay").set_input_files(replay)
    page.wait_for_selector(".board")
    press(page, "Step"), press(page, "Step")
    assert stat(page, "Score") > 0 and "<img src=x> · 2 /" in page.locator(".position").inner_text()
    press(page, "Back")
    assert (stat(page, "Score"), stat(page, "Sum")) == (0, 15)
    page.get_by_label("Or open a replay").set_input_files({"name": "x.json", "mimeType": "text/plain", "buffer": b"{"})
    expect(page.locator("#error")).to_contain_text("not valid JSON")
    assert stat(page, "Sum") == 15


def test_watching_tens_plays_and_pauses(page):
    page.goto("/#watch")
    page.get_by_label("Game").select_option("Tens")
    page.get_by_label("Player 1").select_option("expert")
    press(page, "Watch")
    page.wait_for_selector(".log li")
    press(page, "Pause")
    paused = page.locator(".position").inner_text()
    page.wait_for_timeout(1200)
    assert page.locator(".position").inner_text() == paused and page.locator(".card.back").count() == 0
