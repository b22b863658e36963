"""Watching games and opening replays in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from helpers import TINY
from tally_agents import evaluate, text_agent, train
from tally_agents.web.agent_menu import AgentMenu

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
    assert (tab.stat("Score"), tab.stat("Picked sum")) == (0, 15)
    tab.assert_in_view(".board .card", ".message", ".player")

    first_deal = tab.ranks(".board .card")
    replay.write_text("something else")
    tab.reload()
    assert tab.ranks(".board .card") == first_deal and tab.text(".position").startswith("1 /")
    page.get_by_label("Recorded game").select_option(index=2)
    expect(page.locator(".position")).to_contain_text("0 /")
    assert tab.ranks(".board .card") != first_deal and tab.text("#banner") == ""


def assert_that_the_seats_follow_the_play(tab, page):
    """Step through one turn of each of eight seats."""
    signs = "box => ['::before', '::after'].map(side => getComputedStyle(box, side).content).join()"
    page.get_by_role("slider").fill("0")
    for _ in range(16):
        page.keyboard.press("ArrowRight")
        assert tab.is_in_view(".latest") and " more" in page.locator(".seating").evaluate(signs)


def test_pause_takes_a_press_that_spans_a_step(tab, page):
    tab.stop_clock()
    tab.open("watch")
    page.get_by_label("Game", exact=True).select_option("Tens")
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
    for window in tab.windows():
        slider, counter = (page.locator(part).bounding_box() for part in ("[type=range]", ".position"))
        assert slider["y"] < counter["y"] + counter["height"] / 2 < slider["y"] + slider["height"], window
    tab.use_window("short phone on its side")
    assert_that_the_seats_follow_the_play(tab, page)
    page.get_by_role("slider").press("End")
    assert tab.text(".verdict").startswith("Game over")


def test_a_run_is_watched_on_its_own_variant_and_says_so_elsewhere(tab, page, api, tmp_path):
    run = str(train(TINY | {"env": {"board_size": 10}}, tmp_path / "run"))
    api.agents = AgentMenu([run])
    tab.open("watch")
    tab.press("Watch")
    expect(page.locator(".variant")).to_have_text("Not the standard game: board_size is 10.")
    assert len(tab.ranks(".board .card")) == 10
    tab.open("fifteen")
    page.get_by_label("Hints from").select_option(run)
    assert "trained on Tally Fifteen, board_size 10" in tab.text(".adviser")


def test_the_latest_choice_wins_while_the_server_is_busy(tab, page):
    tab.open("watch")
    held = tab.hold("watch")
    for count, agent in enumerate(["random", "careful"], 1):
        page.get_by_label("Agent").select_option(agent)
        tab.button("Watch").click()
        tab.wait_until(lambda count=count: len(held) == count)
    held[-1].continue_()
    expect(page.locator(".source h2")).to_contain_text("played by careful")


def test_the_list_of_recorded_games_follows_the_keyboard(tab, page, tmp_path):
    evaluate({"greedy (2)": "greedy"}, games=4, record=tmp_path / "replay.json")
    tab.open("watch")
    page.get_by_label("Or open a replay").set_input_files(tmp_path / "replay.json")
    expect(page.locator(".source dd")).to_contain_text("biggest group")
    held, games = tab.hold("replay?*"), page.get_by_label("Recorded game")
    for count in (1, 2, 3):
        games.press("ArrowDown")
        tab.wait_until(lambda count=count: len(held) == count)
    held[-1].continue_()
    tab.settle()
    assert games.input_value() == "3" and held[-1].request.url.endswith("game=3")
    expect(games).to_be_focused()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowRight")
    assert tab.text(".position").startswith("1 /") and games.input_value() == "3" and len(held) == 3


def test_long_names_leave_room_for_the_score_and_can_be_told_apart(tab, page, tmp_path):
    names = [f"runs/a_long_sweep/learning_rate={rate},batch_size=256,seed=0/best" for rate in ("0.001", "0.003")]
    agents = dict(zip(names, ["greedy", "random"], strict=True))
    evaluate(agents, "tens", games=2, num_players=2, rounds=1, baseline="none", record=tmp_path / "replay.json")
    tab.open("watch")
    page.get_by_label("Or open a replay").set_input_files(tmp_path / "replay.json")
    expect(page.locator(".agents dt")).to_have_text(names)
    shown = [name.strip() for name in page.locator(".seats h2 small").all_inner_texts()]
    assert "rate=0.001" in shown[0] and "rate=0.003" in shown[1] and max(map(len, shown)) < 25
    scores = json.loads((tmp_path / "replay.json").read_text())["games"][0]["scores"]
    label = page.get_by_label("Recorded game").locator("option").first.inner_text()
    assert label.startswith(f"Deal 0: {max(scores)} by {shown[scores.index(max(scores))]},")
    tab.assert_in_view(".seat", ".player")


@pytest.mark.parametrize("game", ["fifteen", "tens"])
def test_a_models_reply_is_shown_as_text(tab, page, tmp_path, game):
    reply = "<img src=x> **so**\nMove: pass"
    model = text_agent(lambda prompts: [reply] * len(prompts), game)
    evaluate({"model": model}, games=1, record=tmp_path / "replay.json")
    tab.open("watch")
    page.get_by_label("Or open a replay").set_input_files(tmp_path / "replay.json")
    page.get_by_role("slider").press("End")
    assert tab.text(".reply .scroll") == reply and not page.locator("main img").count()
