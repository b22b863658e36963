"""Playing Tens in Chromium. The page's clock is stopped, so opponents move only when a test lets time pass."""

import re
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from browser_tables import set_persons_total
from helpers import cards
from tally_agents.core.agents import FunctionAgent, NamedAgent
from tally_agents.web.api import NewGameRequest
from tally_env.tens import rules
from tally_env.tens.scoring import split

pytestmark = pytest.mark.xdist_group("browser")
LONGEST_PAUSE = 1600  # milliseconds, at the normal pace
TOO_SMALL_FOR_EIGHT = (
    "small phone",
    "small phone on its side",
    "short phone",
    "short phone on its side",
)  # seats scroll
COMPILING = 300_000  # milliseconds, for a network's first move on a new machine
OVERDUE = 10_000  # milliseconds, after which the page sends a request again


def deal(tab, opponents, agent="greedy"):
    """Deal on the server, and make it the tab's game without loading the page. `play_until` then shows it."""
    names = [agent] * opponents
    view = tab.api.new(NewGameRequest(game="tens", agents=names))
    stored = {"tens": view["id"], "tens adviser": "greedy", "opponents": names}
    tab.stop_clock()
    tab.page.goto("/icon.svg")
    tab.page.evaluate(
        "stored => { for (const key in stored) sessionStorage[key] = JSON.stringify(stored[key]); }", stored
    )
    return tab.session("tens")


def play_until(tab, is_wanted):
    """Play on the server, with greedy's moves for the person, and show the first view that is wanted."""
    session = tab.session("tens")
    tab.page.goto("about:blank")

    def play(table):
        while not is_wanted(view := table.view()):
            if view["result"]:
                table.decide("next", [], session.opponents)
            elif view["mover"]:
                table.advance(session.opponents)
            else:
                move = table.hint(greedy)["moves"][0]
                table.decide(move["kind"], move["slots"], session.opponents)

    with session.adviser("greedy") as greedy:
        view = session.change(None, play)
    tab.open("tens")
    return view


def is_own_lay(view):
    return view["mover"] == 0 and view["phase"] == "lay"


def own_turn(tab):
    """A game against an opponent that is in no hurry to go out."""
    session = deal(tab, 1, "hoarder")
    play_until(tab, is_own_lay)
    return session


def own_moves(session):
    return [event["kind"] for event in session.view()["log"] if event["seat"] == 0]


def numbers(text):
    return [int(number) for number in re.findall(r"-?\d+", text.replace("\N{MINUS SIGN}", "-").replace(",", ""))]


def test_opponents_move_one_at_a_time_at_their_seats_until_skipped(tab, page):
    deal(tab, 3, "hoarder")
    play_until(tab, is_own_lay)
    tab.press("Pass")
    tab.press("Keep")
    moves = page.locator(".log li")
    before = moves.count()
    for shown, name in enumerate(["Ada", "Ada", "Ben"], 1):
        tab.settle()
        assert moves.count() == before + shown - 1
        page.clock.run_for(LONGEST_PAUSE / 2)
        expect(page.locator(".news")).to_contain_text(f"{name} (hoarder) {'' if shown == 2 else 'passed'}")
        expect(moves).to_have_count(before + shown)
        assert tab.text(".seat.latest h2").startswith(name)
    tab.button("Skip").click()
    expect(page.locator(".prompt")).to_contain_text("Your turn")
    assert moves.count() == before + 6


def test_a_round_that_ends_before_the_persons_turn_waits_with_its_sums(tab, page):
    deal(tab, 7)
    view = play_until(tab, lambda view: view["result"] and not view["result"]["seats"][0]["had_turn"])
    page.clock.run_for(10 * LONGEST_PAUSE)
    assert tab.text(".status") == f"Round {view['round']} of 10 is over"
    assert re.search(r"\(greedy\) went out with .* before your first turn", tab.text(".news"))
    for seat, paid in enumerate(view["sheet"][-1]):
        place = f'.scored[data-key="{seat}"]'
        laid, held, score = numbers(tab.text(f"{place} .sum"))
        assert laid - held == score == paid
        assert held == sum(10 if rank == 1 else rank for rank in tab.ranks(f"{place} .held .card"))
    tab.assert_in_view(".status", ".news", ".top .action")
    tab.assert_in_view(".scored", except_on=TOO_SMALL_FOR_EIGHT)
    tab.press("Next round")
    assert tab.text(".status").startswith(f"Round {view['round'] + 1} of 10") and len(tab.ranks(".hand .card")) == 10
    assert page.locator(".card.back").count() == 70


def test_eight_players_fit_every_window_and_the_game_ends_with_its_result(tab, page):
    deal(tab, 7)
    play_until(tab, lambda view: is_own_lay(view) and view["turn"] > 1)
    tab.assert_in_view(".hand .card", ".near-seat .action", ".prompt", ".news")
    tab.assert_in_view(".seat", except_on=TOO_SMALL_FOR_EIGHT)
    for window in tab.windows():
        words = page.locator(".seat :is(h2, .did, .tally)")
        assert words.evaluate_all("all => all.every(text => text.scrollWidth <= text.clientWidth)"), window
    view = play_until(tab, lambda view: view["phase"] == "over")
    totals = [seat["total"] for seat in view["seats"]]
    assert tab.text(".verdict").startswith("Game over.") and numbers(tab.text(".verdict"))[0] == max(totals)
    assert [numbers(text)[-1] for text in page.locator(".scored .tally").all_inner_texts()] == sorted(totals)[::-1]
    tab.assert_in_view(".verdict", ".top .action")
    tab.assert_in_view(".scored", except_on=TOO_SMALL_FOR_EIGHT)
    page.set_viewport_size({"width": 1280, "height": 650})
    assert page.locator("aside").evaluate("aside => aside.scrollWidth <= aside.clientWidth")


def test_a_hint_replaces_the_pick_and_the_prompt_always_describes_what_lay_plays(tab, page):
    session = own_turn(tab)
    hand = page.locator(".hand .card")
    hand.first.click()
    tab.press("Hint")
    (promised,) = numbers(tab.text(".prompt"))
    ringed = tab.ranks(".hand .ringed")
    assert tab.ranks(".hand .picked") == ringed and len(ringed) > 1
    page.locator(".hand .ringed").first.click()
    expect(page.locator(".prompt")).to_contain_text(f"Your pick is worth {sum(ringed[1:])}")
    assert "would lay" not in tab.text(".prompt")

    held = tab.hold("hint")  # a card that is picked while the agent thinks stays picked
    tab.button("Hint").click()
    hand.last.click()
    tab.wait_until(lambda: held)
    held[0].continue_()
    tab.settle()
    assert page.locator(".hand .picked").count() == 1 and "would lay" not in tab.text(".prompt")

    page.locator(".move button").first.click()
    tab.press("Lay")
    assert session.view()["seats"][0]["points"] == promised > 0 and not page.locator(".hint").count()


def test_lists_errors_and_questions_do_not_outstay_their_use(tab, page):
    session = own_turn(tab)
    advisers = page.get_by_label("Hints from")
    session._advisers["random"] = NamedAgent("mine", FunctionAgent(lambda observations, masks: [rules.KEEP]))
    advisers.select_option("random")
    tab.press("Hint")
    assert "Could not get a hint: mine would play an illegal move" in tab.text("#banner")
    advisers.select_option("greedy")
    expect(page.locator(".prompt")).to_contain_text("greedy would lay")
    assert tab.text("#banner") == ""

    tab.fail("move")
    tab.button("Lay").click()
    tab.wait_until(lambda: page.clock.run_for(LONGEST_PAUSE) or tab.button("Try again").count())
    page.unroute_all()
    page.keyboard.press("Escape")
    assert not tab.button("Try again").count()  # it would lay the cards that were picked before

    advisers.press("p")
    expect(page.locator(".prompt")).to_contain_text("Exchange one card")
    assert own_moves(session) == ["pass"] and advisers.input_value() == "greedy"
    pace = page.get_by_label("Pace")
    pace.click()
    pace.select_option("Fast")
    expect(pace).not_to_be_focused()

    for opener in ("Deal", "Full rules"):
        page.get_by_role("link", name="New game").click()
        tab.press(opener)
        expect(page.locator("dialog[open]")).to_be_visible()
        page.go_back()
        expect(page.locator(".hand")).to_be_visible()
        assert not page.locator("dialog[open]").count() and tab.session("tens") is session


def test_one_of_two_equal_cards_is_marked_new(tab):
    def drew_a_twin(view):
        drawn = view["log"] and view["log"][-1].get("drew")
        return not view["result"] and view["seats"][0]["hand"].count(drawn) == 2

    session = deal(tab, 7, "random")
    with session.adviser("random") as careless:
        session._advisers["greedy"] = careless  # it keeps a large hand, and exchanges on most turns
    view = play_until(tab, drew_a_twin)
    assert tab.ranks(".hand .drawn") == [view["log"][-1]["drew"] % 13 + 1]


def test_the_rules_hold_up_play_and_their_examples_are_right(tab, page):
    own_turn(tab)
    tab.press("Pass")
    tab.press("Keep")
    tab.press("Rules")
    page.clock.run_for(10 * LONGEST_PAUSE)
    examples = page.locator(".examples li").all_inner_texts()
    assert len(examples) == 4 and tab.text(".news") == "You kept the hand."
    for example in examples:
        laid, score = re.match(r"(.*) scores (\d+)", example).groups()
        names = laid.replace("10", "T").translate(str.maketrans("♣♦♥♠", "cdhs"))
        assert sum(selection.score for selection in split(np.array(cards(names)), False)) == int(score)
    tab.press("Close")
    expect(page.locator(".news")).to_have_text("Ada (hoarder) passed.")


def click_twice(tab):
    """The second click comes after the server's reply."""
    tab.press("Pass")
    tab.page.mouse.down()
    tab.page.mouse.up()


def press_enter_twice(tab):
    tab.button("Pass").press("Enter")
    tab.settle()
    tab.page.keyboard.press("Enter")


@pytest.mark.parametrize("press", [click_twice, press_enter_twice])
def test_a_second_press_plays_no_second_move(tab, press):
    session = own_turn(tab)
    press(tab)
    tab.settle()
    assert own_moves(session) == ["pass"]


def test_a_quick_pass_and_keep_both_count(tab, page):
    session, held = own_turn(tab), tab.hold("move")
    tab.button("Pass").tap()
    tab.button("Keep").tap()
    for _ in range(2):
        tab.wait_until(lambda: held)
        held.pop().continue_()
    expect(page.locator(".news")).to_have_text("You kept the hand.")
    assert own_moves(session) == ["pass", "keep"]


def test_a_second_press_on_the_lay_that_goes_out_leaves_the_result_up(tab, page):
    session = deal(tab, 1, "hoarder")
    play_until(tab, lambda view: is_own_lay(view) and sum(card % 13 + 1 for card in view["seats"][0]["hand"]) % 10 == 0)
    page.locator(".hand .card").evaluate_all("cards => cards.forEach(card => card.click())")
    tab.settle()
    places = {window: tab.button("Lay").bounding_box() for window in tab.windows()}
    tab.press("Lay")
    page.keyboard.press("Enter")
    for window in tab.windows():
        place = places[window]
        page.mouse.click(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
        tab.settle()
    assert tab.text(".status").endswith("is over") and session.view()["phase"] == "scored"


def test_a_doubled_selection_says_so(tab, page):
    def laid(view):
        return [selection for seat in view["seats"] for selection in seat["selections"]]

    def is_doubled(selection):
        return selection["score"] == 2 * sum(card % 13 + 1 for card in selection["cards"])

    deal(tab, 3)
    view = play_until(tab, lambda view: is_own_lay(view) and {*map(is_doubled, laid(view))} == {True, False})
    labels = page.locator("section .factor").all_inner_texts()
    assert labels == ["\N{MULTIPLICATION SIGN}2"] * sum(map(is_doubled, laid(view)))


def test_champions_hint_gives_chances_of_winning_in_sight_or_says_that_the_game_is_decided(tab, page):
    session = own_turn(tab)
    page.get_by_label("Hints from").select_option("champion-search")
    tab.use_window("laptop")
    page.locator("aside").evaluate("aside => (aside.style.height = '20rem', aside.scrollTop = 1000)")
    tab.button("Hint").click()
    expect(page.locator(".hint")).to_contain_text("win the whole game", timeout=COMPILING)
    tab.settle()
    chances = page.locator(".move td:last-child").all_inner_texts()
    probabilities = [float(text.removesuffix("%")) for text in chances]
    assert probabilities == sorted(probabilities, reverse=True) and 0 < probabilities[-1] < probabilities[0] < 100
    assert f"Your chance of winning is then {chances[0]}." in tab.text(".prompt") and tab.is_in_view(".move.ringed")
    tab.assert_in_view(".prompt", ".hand .card", ".near-seat .action")
    tab.use_window("short phone")
    tab.press("All moves")
    assert tab.is_in_view(".move.ringed")

    for agent, lead, verdict in [("champion", 9000, "you win after any move"), ("greedy", -9000, "you cannot win")]:
        set_persons_total(session.table, lead)
        page.get_by_label("Hints from").select_option(agent)
        expect(page.locator(".prompt")).to_contain_text(re.compile(f"{agent} would .* The game is decided: {verdict}"))


def test_dealing_again_asks_first(tab, page):
    first = own_turn(tab)
    tab.open("tens/new")
    tab.press("Deal")
    page.keyboard.press("Enter")
    tab.settle()
    assert tab.session("tens") is first
    page.get_by_label("Ada is").select_option("greedy")
    page.get_by_label("Opponents").select_option("3")
    tab.press("Deal")
    tab.press("Yes, deal again")
    expect(page.locator(".seat h2")).to_have_text(["Ada greedy", "Ben greedy", "Cleo greedy"])
    expect(page.locator(".hand")).to_be_visible()
    tab.wait_until(lambda: list(tab.api.sessions._by_id) == [tab.session("tens").id] != [first.id])


def test_a_move_that_an_earlier_one_overtook_is_not_dropped_in_silence(tab, page):
    session = own_turn(tab)
    tab.fail("move", after_arriving=True)
    tab.button("Pass").click()
    tab.wait_until(lambda: page.clock.run_for(LONGEST_PAUSE) or "did not answer" in tab.text("#banner"))
    page.unroute_all()
    hand = tab.ranks(".hand .card")
    slots = next(lay for lay in combinations(range(len(hand)), 3) if sum(hand[slot] for slot in lay) % 10 == 0)
    for slot in slots:
        page.locator(".hand .card").nth(slot).click()
    tab.press("Lay")
    assert "your last one was not played" in tab.text("#banner") and own_moves(session) == ["pass"]


def test_a_slow_reply_shows_and_presses_meanwhile_play_nothing(tab, page):
    session, held = own_turn(tab), tab.hold("move")
    tab.button("Pass").click()
    expect(page.locator("#busy")).to_have_text("Waiting for the server…")
    expect(page.locator("#busy")).to_have_css("opacity", "1")
    page.keyboard.press("Enter")
    tab.wait_until(lambda: held)
    held[0].continue_()
    expect(page.locator(".prompt")).to_contain_text("Exchange one card")
    assert own_moves(session) == ["pass"] and len(held) == 1 and tab.text("#busy") == ""


@pytest.mark.parametrize("connection", ["breaks", "hangs"])
def test_a_move_whose_reply_is_lost_is_played_once(tab, page, connection):
    session, held = own_turn(tab), tab.hold("move")
    tab.button("Pass").click()
    tab.wait_until(lambda: held)
    assert held[0].fetch().ok
    if connection == "breaks":
        held[0].abort()
    else:
        page.clock.run_for(OVERDUE)
    tab.wait_until(lambda: page.clock.run_for(10) or len(held) > 1)  # in small steps, or the repeat is overdue too
    held[-1].continue_()
    expect(page.locator(".prompt")).to_contain_text("Exchange one card")
    assert own_moves(session) == ["pass"] and tab.text("#banner") == ""


def test_play_goes_on_after_the_server_was_out_of_reach(tab, page):
    session = own_turn(tab)
    tab.press("Pass")
    tab.fail("advance")
    tab.button("Keep").click()
    tab.wait_until(lambda: page.clock.run_for(LONGEST_PAUSE) or "did not answer" in tab.text("#banner"))
    page.unroute_all()
    tab.press("Try again")
    tab.button("Skip").click()
    expect(page.locator(".prompt")).to_contain_text("Your turn")
    assert own_moves(session) == ["pass", "keep"] and tab.text("#banner") == ""


def test_a_laid_card_is_animated_unless_motion_is_reduced(tab, page):
    deal(tab, 3)
    play_until(tab, lambda view: is_own_lay(view) and any(seat["selections"] for seat in view["seats"][1:]))
    laid = page.locator(".seat .selection").first
    expect(laid).to_have_css("animation-name", "none")
    page.emulate_media(reduced_motion="no-preference")
    expect(laid).to_have_css("animation-name", "deal")
