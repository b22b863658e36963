"""Playing Tally Fifteen in Chromium, and what becomes of a tab's game."""

import re

import numba
import pytest
from numba.core import event
from playwright.sync_api import expect

from tally_agents.web.sessions import Sessions

pytestmark = pytest.mark.xdist_group("browser")
CARDS = ".board .card"
BEST = "Best without hints"


@pytest.fixture
def values(tab, page):
    """Open a game, with hints from an agent that is quick to load. Returns what each card is worth."""
    page.goto("/")
    page.get_by_role("link", name="Tally Fifteen").click()
    page.get_by_label("Hints from").select_option("greedy")
    return [min(rank, 10) for rank in tab.ranks(CARDS)]


def clear_a_set(tab):
    """Play greedy's move, without asking the page for a hint."""
    session, score = tab.session("fifteen"), tab.text('[data-stat="Score"]')
    with session.adviser("greedy") as greedy:
        slots = session.table.hint(greedy)["moves"][0]["slots"]
    tab.page.locator(".board").evaluate("(board, slots) => slots.forEach(slot => board.children[slot].click())", slots)
    expect(tab.page.locator('[data-stat="Score"]')).not_to_have_text(score)


def test_a_whole_game_pays_what_its_hints_say_and_ends_with_a_review(tab, page, values):
    tab.assert_in_view(CARDS, ".message", "main .controls", ".counters")
    while "Game over" not in tab.text(".message"):
        score = tab.stat("Score")
        page.keyboard.press("h")
        expect(page.locator(".message")).to_contain_text("would clear the ringed cards")
        score += int(re.search(r"\+(\d+)", tab.text(".message"))[1])
        page.locator(".board .ringed").evaluate_all("cards => cards.forEach(card => card.click())")
        expect(page.locator('[data-stat="Score"]')).to_have_text(f"{score:,}")
    expect(page.locator(".message")).to_contain_text(f"On this deal greedy scores {score:,}.")
    expect(page.locator(".review")).to_contain_text("no move that lost you a point")
    page.get_by_label("Hints from").select_option("tens-first")
    expect(page.locator(".review")).to_contain_text("You cleared")
    session = tab.session("fifteen")
    with session.adviser("tens-first") as adviser:
        worst = session.table.review(adviser)["moves"][0]
    board = f'.mistake[data-key="{worst["number"]}"] .past-board'
    assert tab.ranks(f"{board} .card") == [card % 13 + 1 for card in worst["cards"] if card >= 0]
    for look, move in [("picked", "played"), ("ringed", "preferred")]:
        assert tab.ranks(f"{board} .{look}") == [card % 13 + 1 for card in worst[move]["cards"]]
    tab.assert_in_view(CARDS, ".message", "main .controls")
    for window, scrolled in [("laptop", "document.querySelector('aside').scrollTop"), ("phone", "scrollY")]:
        tab.use_window(window)
        tab.wait_until(lambda scrolled=scrolled: page.keyboard.press("ArrowDown") or page.evaluate(scrolled) > 0)
    tab.press("New game")
    tab.reload()
    assert (tab.stat(BEST), tab.stat("Score"), tab.stat("Cards in the deck")) == (0, 0, 36)


def test_picking_putting_back_going_over_and_escape(tab, page, values):
    page.locator(CARDS).first.focus()
    for key, total in [("ArrowDown", 0), ("Space", values[4]), ("Space", 0), ("Enter", values[4])]:
        page.keyboard.press(key)
        assert tab.stat("Picked sum") == total
    tab.reload()
    assert tab.stat("Picked sum") == values[4]
    page.keyboard.press("Escape")
    assert tab.stat("Picked sum") == 0 == page.locator(".picked").count()
    tab.press("Hint")
    for slot in sorted(range(16), key=values.__getitem__)[-2:]:
        page.locator(CARDS).nth(slot).dblclick()
    assert tab.stat("Picked sum") == 0 and re.search("over 15.*would clear", tab.text(".message"))


def test_a_tap_keeps_the_focus_and_the_hints_scroll_position(tab, page, values):
    tab.press("Hint")
    moves = page.get_by_label("Legal moves")
    moves.evaluate("box => box.scrollTop = 60")
    card = page.locator(CARDS).nth(values.index(10))
    card.tap()
    expect(page.locator(".move.faded").first).to_be_attached()
    assert moves.evaluate("box => box.scrollTop") == 60
    expect(card).to_be_focused()


def test_taps_made_during_a_slow_reply_all_count(tab, page, values):
    held, slots = tab.hold("move"), sorted(range(16), key=values.__getitem__)[:3]
    for slot in slots:
        page.locator(CARDS).nth(slot).click()
    assert page.locator(".card.sent").count() == 3
    for _ in slots:
        tab.wait_until(lambda: held)
        held.pop().continue_()
    assert tab.stat("Picked sum") == sum(values[slot] for slot in slots)


def test_a_tap_whose_reply_is_lost_is_not_undone_by_its_repeat(tab, page, values):
    page.route("**/api/move", lambda request: request.fetch() and request.abort(), times=1)
    page.locator(CARDS).first.click()
    assert tab.stat("Picked sum") == values[0] and tab.session("fifteen").table.step == 1


def test_a_duplicated_tab_gets_its_own_game(tab, page, values):
    first = page.locator(".board").inner_text()
    with page.expect_popup() as popup:
        page.evaluate("window.open(location.href)")  # this copies sessionStorage, as duplicating does
    assert popup.value.locator(".board").inner_text() != first
    tab.reload()
    assert page.locator(".board").inner_text() == first


def test_a_restarted_server_says_that_the_game_is_gone(tab, page, api, values):
    api.sessions = Sessions()
    page.locator(CARDS).first.click()
    expect(page.locator("#banner")).to_contain_text("Your game is gone")
    assert tab.stat("Picked sum") == 0 and len(tab.ranks(CARDS)) == 16


def test_the_rules_explain_every_built_in_agent(tab, page, api):
    tab.open("")
    tab.press("Rules")
    offered = [name for menu in api.menu(None).values() for name in menu["names"]]
    assert page.locator("#rules dt").all_inner_texts() == offered and "Not built in" not in tab.text("#rules")


def test_a_wait_says_when_the_server_is_compiling(tab, page, values):
    held = tab.hold("hint")
    with event.trigger_event("numba:compile", data={"dispatcher": numba.njit(lambda: None)}):
        page.keyboard.press("h")
        tab.wait_until(lambda: held)
        expect(page.locator("#busy")).to_contain_text("greedy is thinking…The server is compiling")
    held[-1].continue_()
    expect(page.locator("#busy")).to_have_text("")


def test_a_hint_that_arrives_after_the_last_move_is_no_error(tab, page, values):
    session = tab.session("fifteen")
    held = tab.hold("hint")
    page.keyboard.press("h")
    tab.wait_until(lambda: held)
    while not session.view()["over"]:
        clear_a_set(tab)
    with page.expect_response("**/api/hint"):
        held[-1].continue_()
    tab.settle()
    assert tab.text("#banner") == ""


def test_cards_keep_their_shape_in_every_window(tab, page, values):
    for window in tab.windows():
        card = page.locator(CARDS).first.bounding_box()
        assert card["width"] > 50 and 0.7 < card["width"] / card["height"] < 1.3, window


def test_only_a_finished_game_is_a_best_score(tab, page, values):
    while not tab.session("fifteen").view()["over"]:
        assert tab.stat(BEST) == 0
        clear_a_set(tab)
    assert tab.stat(BEST) == tab.stat("Score") > 0


def test_a_new_game_asks_first_and_gives_up_the_focus(tab, page, values):
    clear_a_set(tab)
    tab.press("New game")
    page.keyboard.press("Escape")
    assert tab.stat("Score") > 0
    tab.press("New game")
    tab.press("Yes, deal again")
    expect(page.locator('[data-stat="Score"]')).to_have_text("0")
    second = tab.session("fifteen")
    page.keyboard.press("Enter")
    tab.settle()
    assert tab.session("fifteen") is second


def test_a_deal_that_hangs_leaves_the_old_game_playable(tab, page, values):
    held = tab.hold("new")
    tab.button("New game").click()
    tab.wait_until(lambda: held)
    assert held[0].fetch().ok
    page.locator(CARDS).first.click()
    assert tab.stat("Picked sum") == values[0]
    page.unroute_all()
    tab.press("New game")
    expect(page.locator('[data-stat="Picked sum"]')).to_have_text("0")


@pytest.mark.parametrize("after_arriving", [False, True])
def test_no_tap_is_lost_to_a_failure_whose_banner_covers_no_card(tab, page, values, after_arriving):
    first, second = sorted(range(16), key=values.__getitem__)[:2]
    tab.fail("move", after_arriving)
    page.locator(CARDS).nth(first).click()
    expect(page.locator("#banner")).to_contain_text("did not answer")
    for window in tab.windows():
        banner = page.locator("#banner").bounding_box()
        assert banner["y"] + banner["height"] <= page.locator(".board").bounding_box()["y"], window
    page.unroute_all()
    page.locator(CARDS).nth(second).click()
    assert tab.stat("Picked sum") == values[first] + values[second]


def test_a_reload_keeps_the_game_while_the_old_page_still_holds_its_lock(tab, page, values):
    game = tab.session("fifteen")
    other = page.context.new_page()
    other.goto("/")
    names = page.evaluate("async () => (await navigator.locks.query()).held.map(lock => lock.name)")
    other.evaluate("names => names.forEach(name => navigator.locks.request(name, () => new Promise(() => {})))", names)
    tab.reload()
    assert tab.session("fifteen") is game


def test_a_browser_whose_storage_is_full_still_plays(tab, page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }")
    tab.open("fifteen")
    page.locator(CARDS).first.click()
    assert tab.stat("Picked sum") == min(tab.ranks(CARDS)[0], 10)
