"""An evaluation gives the same figures whatever its chunks, and keeps the finished ones when it is cut short."""

import json
import signal
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO

from tally_agents import evaluate, grade, load
from tally_agents.evaluation import play
from tally_agents.games.fifteen.grading import quick, whole_games
from tally_env.core import players

SMALL = {"board_size": 8, "suits": 2}
ONE_ROUND = {"game": "tens", "num_players": 3, "rounds": 1}


class Fragile:
    """Plays as `greedy`, until it has been asked about so many positions."""

    def __init__(self, positions, fail, game="fifteen"):
        self.positions, self.fail, self.greedy = positions, fail, load("greedy", game)

    def act(self, observations, masks, random_keys):
        self.positions -= len(masks)
        if self.positions < 0:
            self.fail()
        return players.ask(self.greedy, observations, masks, None, random_keys)


def crash():
    raise ZeroDivisionError


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def terminate():
    signal.raise_signal(signal.SIGTERM)


def sb3_models():
    subsets = gym.make("TallyFifteen-v0", action_mode="subset")
    return {
        "masked": MaskablePPO("MlpPolicy", gym.make("TallyFifteen-v0"), seed=0),
        "recurrent": RecurrentPPO("MlpLstmPolicy", gym.make("TallyFifteen-v0"), policy_kwargs={"lstm_hidden_size": 4}),
        "taps": MaskablePPO("MlpPolicy", gym.make("TallyFifteen-v0", action_mode="tap"), seed=0),
        "bits": PPO("MlpPolicy", subsets, seed=0),
        "masked bits": MaskablePPO("MlpPolicy", subsets, seed=0),
    }


@pytest.mark.parametrize(
    "make_options",
    [
        lambda: {"agents": ["random", "greedy", "careful", "lookahead@2", "ppo"], "sample": True, "games": 40},
        lambda: {"agents": ["search@2", "ppo"], "against": "random", "sample": True, "games": 24, **ONE_ROUND},
        lambda: {"agents": ["champion-search@8"], "baseline": "none", "games": 24, **ONE_ROUND},
        lambda: {"agents": sb3_models(), "baseline": "none", "sample": True, "games": 20},
    ],
)
def test_the_chunks_change_no_figure_and_no_replay(make_options, monkeypatch, tmp_path):
    options = make_options()
    usual = evaluate(record=tmp_path / "usual.json", **options)
    monkeypatch.setattr(play, "GAMES_PER_CHUNK", 11)
    other = evaluate(record=tmp_path / "other.json", **options)
    assert other.to_dict() == usual.to_dict()
    assert (tmp_path / "other.json").read_text() == (tmp_path / "usual.json").read_text()


def test_the_chunks_change_no_quick_grade(monkeypatch):
    usual = grade("random", quick=True, positions=100).to_dict()
    monkeypatch.setattr(quick, "POSITIONS_PER_CALL", 7)
    assert grade("random", quick=True, positions=100).to_dict() == usual


@pytest.mark.parametrize(
    ("fail", "error"), [(crash, ZeroDivisionError), (press_ctrl_c, KeyboardInterrupt), (terminate, KeyboardInterrupt)]
)
@pytest.mark.parametrize("options", [{}, {"against": "hoarder", **ONE_ROUND}])
def test_a_partial_result_is_that_of_fewer_games(fail, error, options, tmp_path):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    files = {"csv": tmp_path / "a.csv", "scores": tmp_path / "b.csv", "record": tmp_path / "c.json"}
    fragile = Fragile(2000, fail, options.get("game", "fifteen"))
    with pytest.raises(error) as caught:
        evaluate({"first": "random", "second": fragile}, **files, **options)
    partial = caught.value.partial
    whole = evaluate({"first": "random", "second": load("greedy", partial.game)}, games=partial.games, **options)

    assert 50 < partial.games < 2000 and partial.agents == whole.agents
    assert partial.to_dict()["complete"] is False and "(incomplete)" in partial.title and whole.complete
    for kind in ("csv", "scores"):
        heading, *lines = files[kind].read_text().splitlines()
        assert heading.endswith(",complete") and all(line.endswith(",False") for line in lines)
    assert len(files["scores"].read_text().splitlines()) == 1 + 2 * partial.games
    assert len(json.loads(files["record"].read_text())["games"]) == 2 * min(partial.games, 100)
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == handlers


def test_a_failure_in_the_first_chunk_leaves_an_earlier_file_alone(tmp_path):
    earlier = evaluate("greedy", games=10, csv=tmp_path / "table.csv")
    with pytest.raises(ZeroDivisionError) as caught:
        evaluate(Fragile(0, crash), csv=tmp_path / "table.csv")
    assert caught.value.partial is None and (tmp_path / "table.csv").read_bytes().decode() == earlier.to_csv()


def test_a_report_says_that_it_is_incomplete(tmp_path):
    with pytest.raises(ZeroDivisionError):
        evaluate(Fragile(500, crash), baseline="random", report=tmp_path / "report.html")
    assert "(incomplete)" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("options", "count"), [(SMALL, "games"), ({"quick": True}, "positions")])
def test_grade_keeps_what_has_finished(options, count):
    with pytest.raises(KeyboardInterrupt) as caught:
        grade({"first": "random", "second": Fragile(500, terminate)}, **options)
    partial = caught.value.partial.to_dict()
    whole = grade({"first": "random", "second": "greedy"}, **options, **{count: partial[count]}).to_dict()
    assert partial == whole | {"complete": False} and whole["complete"]


def test_an_interrupted_solver_leaves_the_scores(monkeypatch):
    monkeypatch.setattr(whole_games, "backward_pass", lambda *args, **kwargs: press_ctrl_c())
    with pytest.raises(KeyboardInterrupt) as caught:
        grade("greedy", games=50, **SMALL)
    partial = caught.value.partial
    assert not partial.complete
    assert np.array_equal(partial.scores["greedy"], evaluate("greedy", games=50, **SMALL).scores["greedy"])


AGENT_FILE = """
import signal, sys
calls = 0
def act(observations, masks):
    global calls
    calls += 1
    if calls == 60:
        {failure}
    return masks.argmax(axis=1)
"""


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        ("signal.raise_signal(signal.SIGTERM)", 130, "Interrupted"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("sys.exit()", 1, "sys.exit()"),
    ],
)
def test_the_command_prints_the_partial_result_and_fails(failure, status, message, tmp_path):
    (tmp_path / "fragile.py").write_text(AGENT_FILE.format(failure=failure))
    command = [sys.executable, "-m", "tally_agents", "evaluate", "fragile:act", "--baseline", "greedy", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    result = json.loads(done.stdout)
    assert done.returncode == status and message in done.stderr
    assert result["complete"] is False and 16 <= result["games"] < 200
