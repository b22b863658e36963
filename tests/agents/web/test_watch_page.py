"""Watching games and opening replays in Chromium."""

import pytest
from playwright.sync_api import expect

from tally_agents import evaluate

pytestmark = pytest.mark.xdist_group("browser")
LONGEST_PAUSE = 1600  # milliseconds, at the normal pace


def test_a_repaired_replay_opens_and_outlasts_its_file(tab, page, tmp_path):
    replay, name = tmp_path / "replay.json", "<img src=x>"
    evaluate({name: "greedy"}, games=3, record=replay)
    whole = replay.read_text()
    tab.open("watch")
    replay.write_text(whole[:100])
    page.get_by_label("Or open a replay").set_input_files(replay)
    expect(page.locator("#banner")).to_contain_text("Could not open replay.json: this is not a replay")
    replay.write_text(whole)
    page.get_by_label("Or open a replay").set_input_files(replay)
    tab.button("Step").dblclick()
    assert tab.stat("Score") > 0 and f"played by {name}" in tab.text(".source") and tab.text("#banner") == ""
    tab.press("Back")
    assert (tab.stat("Score"), tab.stat("Picked, of 15")) == (0, 15)
    tab.assert_in_view(".board .card", ".message", ".player")

    first_deal = tab.ranks(".board .card")
    replay.write_text("something else")
    tab.reload()
    assert tab.ranks(".board .card") == first_deal and tab.text(".position").startswith("1 /")
    page.get_by_label("Recorded game").select_option(index=2)
    expect(page.locator(".position")).to_contain_text("0 /")
    assert tab.ranks(".board .card") != first_deal and tab.text("#banner") == ""


def test_pause_takes_a_press_that_spans_a_step(tab, page):
    tab.stop_clock()
    tab.open("watch")
    page.get_by_label("Game").select_option("Tens")
    page.get_by_label("Ada is").select_option("greedy")
    page.get_by_label("Players").select_option("8")
    tab.button("Watch").click()
    tab.button("Pause").hover()
    page.mouse.down()
    page.clock.run_for(LONGEST_PAUSE)
    page.mouse.up()
    paused = tab.text(".position")
    page.clock.run_for(10 * LONGEST_PAUSE)
    assert tab.text(".position") == paused and not paused.startswith("0 /")
    assert page.locator(".seat .held").count() == 8 and not page.locator(".card.back").count()
    tab.assert_in_view(".news", ".player")
    page.get_by_role("slider").press("End")
    assert tab.text(".verdict").startswith("Game over")
