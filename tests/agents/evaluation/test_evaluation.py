import csv
import json
import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from rich.console import Console

import tally_agents
from helpers import TINY, same
from tally_agents import TallyError, evaluate
from tally_agents.api import loading
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run

ID = "TallyFifteen-v0"


class First:
    def act(self, observations, masks):
        return masks.argmax(axis=1)


class Cheat:
    def act(self, observations, masks):
        return masks.argmin(axis=1)


def test_agents_meet_the_same_deals_and_differences_are_paired():
    result = evaluate([First(), First(), "greedy", "tens-first"], games=3000)
    assert same(result.scores["First"], result.scores["First (2)"]) and result.baseline == "tens-first"
    gaps = result.scores["First"] - result.scores["tens-first"]
    half = 1.96 * gaps.std(ddof=1) / np.sqrt(3000)
    assert result.agents[0]["difference_ci95"] == pytest.approx([gaps.mean() - half, gaps.mean() + half], abs=half / 20)
    assert result.agents[0]["share_of_optimum"] == pytest.approx(result.agents[0]["mean"] / 1637.90, abs=1e-5)


def test_illegal_moves_are_counted_and_malformed_ones_refused():
    row = evaluate(Cheat(), games=10).agents[0]
    assert (row["mean"], row["illegal"], row["illegal_rate"]) == (0, 1000, 1)
    broken = First()
    broken.act = lambda observations, masks: [np.nan] * len(masks)
    with pytest.raises(TallyError, match=r"agent First.*nan"):
        evaluate(broken, games=10)


def test_memory_grows_by_the_scores_alone():
    peaks = []
    for games in (10, 10_000, 110_000):
        tracemalloc.start()
        evaluate("tens-first", games=games)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 100_000 * 32


def test_a_checkpoint_alone_gets_the_fast_heuristics(tally, fifteen_run):
    code, out, _ = tally("evaluate", Run(fifteen_run).latest, "--games", 50, "--json")
    assert code == 0
    assert [row["name"] for row in json.loads(out)["agents"][1:]] == ["random", "greedy", "careful", "tens-first"]


def test_runs_of_every_action_mode_play_side_by_side_with_their_own_options(tmp_path):
    modes = ("group", "tap", "subset")
    runs = [
        tally_agents.train(TINY | {"env": {"action_mode": mode, "board_size": 9}}, tmp_path / mode) for mode in modes
    ]
    result = evaluate(runs, games=20)
    assert result.options["board_size"] == 9 and result.optimum is None
    assert [row["illegal"] > 0 for row in result.agents[:3]] == [False, False, False]
    with pytest.raises(TallyError, match="9 slots, not 16"):
        evaluate(runs[1], board_size=16)


def test_factories_and_names_that_look_like_formulas_or_markup(tally, tmp_path, fifteen_run):
    (tmp_path / "mine.py").write_text("import tally_agents\ndef make(game): return tally_agents.load('greedy', game)")
    (tmp_path / "=[red]x").symlink_to(fifteen_run)
    code, out, _ = tally("evaluate", "mine:make", "=[red]x", "greedy", "--games", 50, "--csv", "out.csv")
    mine, odd, greedy = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert code == 0 and "=[red]x" in out and odd["name"] == "'=[red]x"
    assert mine["mean"] == greedy["mean"] and float(mine["ci95_low"]) < float(mine["mean"])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.safetensors"], "no such checkpoint"),
        (["cut.safetensors"], "cut off"),
        (["cut.zip"], "cut off"),
        (["."], "holds no checkpoint"),
        (["gredy"], "did you mean 'greedy'"),
        (["nowhere:make"], "No module named 'nowhere' in the working folder"),
        (["greedy", "--players", "2"], "num_players is an option of Tens, and the game is Tally Fifteen"),
        (["os:getcwd"], "no act"),
        (["greedy@3"], "budget"),
        (["greedy", "--games", 0], "games must be"),
        (["greedy", "--suits", 9], "suits must be"),
        (["greedy", "--csv", "no/folder.csv"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line(tally, tmp_path, fifteen_run, args, message):
    for name in ("cut.safetensors", "cut.zip"):
        (tmp_path / name).write_bytes(Run(fifteen_run).best.read_bytes()[:-9])
    code, out, err = tally("evaluate", *args)
    assert (code, out, err.count("\n")) == (1, "", 1) and message in err


def test_a_report_stands_alone_and_keeps_names_as_text(tally, tmp_path, fifteen_run):
    (tmp_path / "<script>$x^$").symlink_to(fifteen_run)
    assert tally("evaluate", "<script>$x^$", "--games", 50, "--report", "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 3 and page.count(">optimum<") == 2 and "&lt;script&gt;$x^$" in page
    assert "<script" not in page and "src=" not in page and page.count("href=") == page.count('href="#')
    assert tally("evaluate", "greedy", "random", "--game", "tens", "--games", 1, "--report", "tens.html")[0] == 0


def test_results_are_attributes_and_plain_dicts():
    result = evaluate(["expert", "greedy"], "tens", games=8)
    row = pickle.loads(pickle.dumps(result)).agents[0]
    assert (row.margin, row.versus["greedy"].margin) == (row["margin"], row["versus"]["greedy"]["margin"])
    assert json.loads(json.dumps(result.agents))[0] == row and "bonus_rate" not in row


def test_a_checkpoint_is_read_once(fifteen_run, monkeypatch):
    reads = []
    monkeypatch.setattr(loading, "read_checkpoint", lambda path: reads.append(path) or read_checkpoint(path))
    evaluate(fifteen_run, games=2)
    assert reads == [Run(fifteen_run).best]


def test_different_opponents_keep_their_order(tally, tmp_path):
    line = ["evaluate", "expert", "greedy", "--game", "tens", "--players", 3, "--rounds", 2, "--games", 6]
    result = json.loads(tally(*line, "--against", "hoarder", "--against", "random", "--json", "--record", "games")[1])
    assert (result["against"], result["options"]["rounds"]) == ("hoarder, random", 2)
    seatings = [game["agents"] for game in json.loads((tmp_path / "games").read_text())["games"][:2]]
    assert seatings == [["expert", "hoarder", "random"], ["random", "expert", "hoarder"]]
    assert "each of the 2 other seats" in tally(*line, *["--against", "random"] * 3)[2]


def test_every_games_result_adds_up_to_the_table(tally, tmp_path):
    line = ["evaluate", "expert", "greedy", "random", "--game", "tens", "--players", 2, "--games", 10, "--json"]
    expert = json.loads(tally(*line, "--scores", "scores.csv")[1])["agents"][0]
    rows = [
        row for row in csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()) if row["agent"] == "expert"
    ]
    assert len({(row["against"], row["deal"], row["seat"]) for row in rows}) == len(rows) == 20
    for column, key in (("score", "mean"), ("margin", "margin"), ("win", "win_rate")):
        assert np.mean([float(row[column]) for row in rows]) == pytest.approx(expert[key])
    assert tally("evaluate", "greedy", "--games", 2, "--scores", "scores.csv")[0] == 0
    alone = evaluate("greedy", games=5)
    assert same(alone.every_game(), {"agent": ["greedy"] * 5, "deal": range(5), "score": alone.scores["greedy"]})


def test_sampling_follows_the_policy_and_the_seed(fifteen_run):
    observations, info = gym.make_vec(ID, 1).reset(seed=0)
    agents = [tally_agents.load(fifteen_run, sample=True, seed=seed) for seed in (1, 1, 2)]
    many = (observations.repeat(4000, axis=0), info["action_mask"].repeat(4000, axis=0))
    first, again, other = (agent.act(*many) for agent in agents)
    assert same(first, again) and not same(first, other)
    assert np.bincount(first, minlength=115) / 4000 == pytest.approx(agents[0].probabilities(*many)[0], abs=0.015)
    with pytest.raises(TallyError, match="needs a policy"):
        evaluate("greedy", sample=True)


def test_a_narrow_terminal_cuts_off_no_name_or_number():
    result, console = evaluate(["ppo", "greedy"], games=100), Console(width=80)
    with console.capture() as capture:
        console.print(result)
    assert {word for row in result.cells()[1:] for cell in row for word in cell.split()} <= set(capture.get().split())


def test_results_show_as_tables_in_a_notebook():
    for result in (evaluate({"<b>": "greedy"}, games=2), tally_agents.grade({"<b>": "greedy"}, quick=True)):
        assert '<th scope="row">&lt;b&gt;</th>' in result._repr_html_() and "Agent " in repr(result) == str(result)
