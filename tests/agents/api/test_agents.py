"""What holds for every agent, and for the options and errors around it."""

import json
import pickle
import shutil
import signal
import threading

import gymnasium as gym
import numpy as np
import pytest

import survey
from helpers import same
from tally_agents import TallyError, evaluate, load
from tally_agents.games.fifteen.agents.slot_agent import SlotAgent

MINE = """
import os
class Broken:
    def act(self, observations, masks): return observations.reshape(7, 7, 7)
class Chatty:
    def act(self, observations, masks):
        print("thinking"), os.write(1, b"from C")
        return masks.argmax(axis=1)
class Cheat:
    def act(self, observations, masks): return masks.argmin(axis=1)
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "my_agents.py").write_text(MINE)


@pytest.mark.parametrize("label", survey.PLAYERS)
def test_every_agent_pickles_takes_one_position_and_refuses_the_other_games(label):
    agent, (observations, masks) = survey.player(label)
    twin = pickle.loads(pickle.dumps(agent))
    assert same(twin.act(observations[:9], masks[:9]), agent.act(observations[:9], masks[:9]))
    assert agent.act(observations[0], masks[0]) == twin.act(observations[:1], masks[:1])[0]
    if not label.endswith("random"):  # which suits any game
        with pytest.raises(TallyError, match="another game"):
            agent.act(*survey.positions("fifteen" if label.startswith("tens") else "tens"))


def test_an_environment_pickles_with_a_network_as_its_opponent():
    env = gym.make("Tens-v1", opponents=load("ppo", "tens"))
    assert same(pickle.loads(pickle.dumps(env)).reset(seed=1), env.reset(seed=1))


def test_normalised_observations_are_refused():
    observations, masks = survey.positions("fifteen")
    with pytest.raises(ValueError, match="not observations of Tally Fifteen"):
        load("greedy").act((observations - observations.mean(axis=0)) / observations.std(axis=0), masks)


def test_a_function_is_an_agent():
    assert evaluate(lambda observations, masks: masks.argmax(axis=1), games=5).agents[0].illegal == 0


def test_an_error_in_the_users_code_keeps_its_traceback_and_names_the_agent(tally, mine):
    with pytest.raises(ValueError, match="reshape") as caught:
        tally("evaluate", "my_agents:Broken", "--games", 2)
    assert "my_agents:Broken" in caught.value.__notes__[0] and caught.traceback[-1].path.name == "my_agents.py"


def test_a_python_file_is_not_called_damaged(tally, mine):
    assert "as in my_agents:MyAgent" in tally("evaluate", "my_agents.py")[2]


def test_what_an_agent_prints_stays_out_of_the_json(tally, mine):
    _, out, err = tally("evaluate", "my_agents:Chatty", "--games", 2, "--json")
    assert json.loads(out)["games"] == 2 and "thinking" in err


def test_the_opponents_illegal_moves_are_reported(tally, mine):
    line = ("evaluate", "greedy", "--game", "tens", "--against", "my_agents:Cheat", "--games", 4)
    (row,) = json.loads(tally(*line, "--json")[1])["agents"]
    assert row["illegal"] == 0 < row["opponents_illegal"] and "Opponents' illegal" in tally(*line)[1]


def test_options_are_honoured_or_refused():
    assert evaluate("greedy", "tens", games=4, opponents="random").against == "random"
    with pytest.raises(TallyError, match="played the illegal action"):
        evaluate(lambda observations, masks: masks.argmin(axis=1), games=2, on_illegal="raise")
    for game, option in [
        ("fifteen", {"action_mode": "nonsense"}),
        ("fifteen", {"action_mode": "tap"}),
        ("fifteen", {"render_mode": "human"}),
        ("tens", {"reward": "win"}),
        ("tens", {"board_size": 8}),
    ]:
        with pytest.raises(TallyError, match=next(iter(option))):
            evaluate("greedy", game, games=2, **option)


def test_a_match_does_not_depend_on_who_else_is_named():
    lineups = (["expert"], ["random", "expert"], ["expert", "hoarder", "random"])
    scores = [evaluate(names, "tens", games=8, against="random").scores["expert"] for names in lineups]
    assert same(scores[0], scores[1]) and same(scores[0], scores[2])


@pytest.mark.parametrize(("game", "name"), [("fifteen", "lookahead"), ("tens", "search"), ("tens", "champion-search")])
def test_ctrl_c_ends_a_search_that_would_take_hours(game, name):
    observations, masks = (np.tile(array, (20, 1)) for array in survey.positions(game))
    load(f"{name}@1", game).act(observations[:9], masks[:9])  # compile first
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        load(f"{name}@999999", game).act(observations, masks)


def test_a_folder_that_a_built_in_name_hides_is_pointed_out(tally, tmp_path, fifteen_run):
    shutil.copytree(fifteen_run, tmp_path / "ppo")
    assert "write ./ppo" in tally("evaluate", "ppo", "--games", 2)[2]
    assert "write ./ppo" not in tally("evaluate", "./ppo", "--games", 2)[2]


def test_advice_names_what_the_caller_can_write(tally):
    assert (
        "add --game tens" in tally("evaluate", "master")[2] and "--game" not in tally("grade", "master", "--quick")[2]
    )
    for attempt, advice in [
        (lambda: load("master"), "add game='tens'$"),
        (lambda: evaluate("greedy", sample=True), "^sample=True needs"),
        (lambda: evaluate("greedy", record="games.pdf"), "^record writes .json"),
    ]:
        with pytest.raises(TallyError, match=advice):
            attempt()


def test_a_tap_policy_that_goes_round_in_circles_is_stopped_at_once():
    calls = []
    agent = SlotAgent(
        lambda observations, masks, random_keys: calls.append(1) or np.zeros(len(masks)), "tap", 16, 4, samples=False
    )
    observations, masks = (array[:8] for array in survey.positions("fifteen"))
    assert not masks[range(8), agent.act(observations, masks)].any() and len(calls) == 2
