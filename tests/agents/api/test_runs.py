"""`tally compare`."""

import json

import numpy as np
import pytest

from helpers import TINY
from tally_agents import train
from tally_agents.evaluation.statistics import interquartile_mean

SHORT = TINY | {"total_timesteps": 512, "env": {"board_size": 10}}
SETTINGS = {
    "algorithm=ppo, ppo.gamma=1": {},
    "algorithm=ppo, ppo.gamma=0.5": {"ppo.gamma": 0.5},
    "algorithm=dqn": {"algorithm": "dqn", "ppo": None},
}


def test_runs_are_grouped_named_and_ranked(tally, tmp_path):
    runs = [
        train(SHORT, tmp_path / f"{index}-{seed}", changes=changes | {"seed": seed})
        for index, changes in enumerate(SETTINGS.values())
        for seed in range(3)
    ]
    unfinished = train(TINY, tmp_path / "unfinished", on_update=lambda row, agent: True)
    code, out, err = tally("compare", *runs, runs[0], unfinished, "--games", 20, "--json", "--report", "report.html")
    groups = json.loads(out)["groups"]
    assert code == 0 and "unfinished is left out" in err
    assert {group["name"]: group["runs"] for group in groups} == dict.fromkeys(SETTINGS, 3)
    assert groups[0]["iqm"] > groups[1]["iqm"] > groups[2]["iqm"]
    for group in groups:
        assert group["ci95"][0] < group["iqm"] < group["ci95"][1]
        assert group["iqm"] == pytest.approx(interquartile_mean(np.array(group["scores"])))
    assert (tmp_path / "report.html").read_text().count("<svg") == 2
    assert "too narrow" in tally("compare", runs[0], "--games", 2, "--report", "report.html")[1]
    assert "not a run folder" in tally("compare", tmp_path)[2]
    tens = train(TINY, tmp_path / "tens", changes={"game": "tens", "total_timesteps": 512})
    assert "different games" in tally("compare", runs[0], tens)[2]
