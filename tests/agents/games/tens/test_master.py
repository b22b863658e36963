"""`master`, which plays to win, and `tally exploit`, which measures how far an agent can be exploited."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tally_agents import evaluate, load
from tally_agents.games.tens.agents.heuristics import Greedy
from tally_agents.games.tens.game import Tens
from tally_env.tens import TensBatch, decode


def test_master_is_small_and_wins_more_than_ppo():
    assert Tens.built_ins.trained["master"].stat().st_size < 2e6
    master, ppo = evaluate(["master", "ppo"], "tens", games=2000, against="greedy", num_players=4, rounds=1).agents[:2]
    assert master.win_rate > 0.38 and ppo.win_rate < 0.32


def test_master_takes_more_risks_when_it_is_behind():
    batch = TensBatch(500, 2, rounds=1)
    batch.reset(seed=3)
    passes = {}
    for lead in (-150, 150):
        state = batch.get_state()
        state["rounds"], state["round"], state["totals"] = 10, 9, 0
        state["totals"][np.arange(500), state["mover"]] = lead
        observations, info = TensBatch(500, 2).observe(state)
        passes[lead] = (load("master", "tens").act(observations, info["action_mask"]) == 0).mean()
    assert passes[-150] > passes[150] + 0.3  # it waits for a full house


class NeverOutAgainstTen(Greedy):
    """A planted weakness: a player who holds all ten cards can wait for a full house in peace."""

    def act(self, observations, masks):
        actions, view = super().act(observations, masks), decode(observations)
        goes_out = actions == 2 ** view.sizes[:, 0] - 1
        return np.where(goes_out & (view.sizes[:, 1] == 10), 0, actions)


def test_exploit_learns_to_punish_a_planted_weakness(tally, tmp_path, monkeypatch):
    """It starts from `ppo`, so only training can put it clear of that agent."""
    monkeypatch.setitem(sys.modules, "planted", SimpleNamespace(Weak=NeverOutAgainstTen))
    arguments = ("planted:Weak", "--steps", 100_000, "--games", 400, "--out", tmp_path / "run", "--json")
    result = json.loads(tally("exploit", *arguments)[1])
    untrained = evaluate("ppo", "tens", against="planted:Weak", games=400, num_players=2).agents[0]
    assert result["margin_ci95"][0] > untrained.margin_ci95[1] + 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "nobody"),
        (["tens-first"], "tens-first"),
        (["greedy", "--players", 9], "num_players"),
        (["greedy", "--steps", 0], "error: steps"),
    ],
)
def test_exploit_refuses_bad_input_before_it_trains(tally, tmp_path, arguments, cause):
    code, _, err = tally("exploit", *arguments, "--out", tmp_path / "run")
    assert code and cause in err and not (tmp_path / "run").exists()
    assert "self_play.opponents" not in err  # a key of the command's own config, which the user never wrote
