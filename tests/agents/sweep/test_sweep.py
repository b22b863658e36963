import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from ipaddress import ip_address

import numpy as np
import psutil
import pytest
import yaml
from scipy.stats import trim_mean

from helpers import TINY
from tally_agents import TallyError
from tally_agents.api.configs import load_config
from tally_agents.evaluation.statistics import bootstrap_interval, interquartile_mean
from tally_agents.storage.runs import Run
from tally_agents.sweep import cluster
from tally_agents.sweep.settings import load_settings
from tally_agents.sweep.state import State, Trial, read_state

SPACE = {"ppo.learning_rate": {"low": 1e-5, "high": 1e-2, "log": True}, "policy.layers": {"choices": [[8], [4, 4]]}}


def write(folder, **settings):
    (folder / "base.yaml").write_text(yaml.safe_dump(TINY))
    (folder / "sweep.yaml").write_text(yaml.safe_dump({"base": "base.yaml"} | settings))
    return folder / "sweep.yaml"


def test_a_local_sweep_stays_on_loopback_and_ranks_fresh_seeds(tmp_path, tally):
    config, out = write(tmp_path, space=SPACE, trials=2, finalists=1, seeds=2, games=50), tmp_path / "out"
    hosts, commands = set(), set()
    with subprocess.Popen([sys.executable, "-m", "tally_agents", "sweep", config, "--out", out]) as sweep:
        while sweep.poll() is None:
            with suppress(psutil.Error):
                for process in psutil.Process(sweep.pid).children(recursive=True):
                    commands.add(" ".join(process.cmdline()[:3]))
                    hosts |= {end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end}
            time.sleep(1)
    assert sweep.returncode == 0 and hosts
    assert all(ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts), hosts
    assert not any("dashboard.py" in command for command in commands)  # it is what probes cloud addresses

    state, (row,) = read_state(out), json.loads((out / "summary.json").read_text())["ranking"]
    assert [trial.seed for trial in state.search + state.seeds] == [0, 0, 1, 2]
    assert row["name"] == max(state.search, key=lambda trial: (trial.status == "finished", trial.score)).name
    assert row["ci95"][0] <= row["iqm"] == pytest.approx(np.mean(row["scores"]))
    run = Run(out / "trials" / state.seeds[0].name)
    assert (
        load_config(out / "best.yaml", {"seed": 1}) == load_config(run.config_file)
        and row["scores"][0] not in run.curve().values()
    )
    assert ">optimum<" in (out / "curves.svg").read_text()
    assert "already holds a sweep" in tally("sweep", config, "--out", out)[2]
    assert "has changed" in tally("sweep", write(tmp_path, seeds=3), "--out", out, "--resume")[2]


def test_the_interquartile_mean_ignores_outliers():
    scores = np.random.default_rng(0).normal(size=12)
    assert interquartile_mean(scores) == pytest.approx(trim_mean(scores, 0.25))
    assert interquartile_mean(np.array([1000, 1, 2, 3, -50])) == pytest.approx(2)
    low, high = bootstrap_interval(scores)
    assert scores.min() < low < interquartile_mean(scores) < high < scores.max()


@pytest.mark.parametrize(("name", "game"), [("sweep-fifteen", "fifteen"), ("sweep-tens", "tens")])
def test_shipped_sweeps_load(name, game):
    assert next(load_settings(name)[1]).game == game


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": {"ppo.gama": {"low": 0, "high": 1}}}, "did you mean 'gamma'"),
        ({"space": {"ppo.gamma": {"low": 0, "high": 2}}}, "ppo.gamma"),
        ({"space": {"ppo.gamma": {"low": 1}}}, "low below a high"),
        ({"space": {"env.suits": {"choices": [3, 4]}}}, "same in every trial"),
        ({"seed": 3}, "did you mean 'seeds'"),
    ],
)
def test_bad_settings_stop_a_sweep_before_ray_starts(tally, tmp_path, settings, message):
    code, _, err = tally("sweep", write(tmp_path, **settings))
    assert code == 1 and message in err and not (tmp_path / "sweeps").exists()


def test_an_address_where_nothing_listens_is_refused_at_once(tally, tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert (
            "no Ray cluster answers"
            in tally("sweep", write(tmp_path), "--address", f"127.0.0.1:{ours.getsockname()[1]}")[2]
        )


def test_an_untested_ray_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(cluster, "version", lambda name: "2.99.0")
    with pytest.raises(TallyError, match=r"Ray 2\.99"), cluster.private_ray():
        pytest.fail("the block ran")


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ((0, "auto"), (0, "cpu")),
        ((0.5, "auto"), (0.5, "auto")),
        ((0, "cuda"), (1, "cuda")),
        ((0, "cuda:1"), (0, "cuda:1")),
    ],
)
def test_a_trial_uses_a_gpu_only_if_ray_gave_it_one_or_the_config_names_one(tmp_path, asked, given):
    settings, bases = load_settings(write(tmp_path, gpus_per_trial=asked[0], set={"device": asked[1]}))
    state, trial = State(version=1, settings=settings, base=next(bases)), Trial(name="a", setting="b", point={}, seed=1)
    assert (state.gpus_per_trial, state.config_to_train(trial).device) == given


def test_a_sweep_still_knows_the_released_forms_of_a_shipped_base_alone(tmp_path):
    _, (_, released, *_) = load_settings("sweep-fifteen")
    assert (released.ppo.learning_rate, released.total_timesteps) == (3e-3, 1_000_000)
    (tmp_path / "earlier").mkdir()
    for name in ("mine.yaml", "earlier/mine.1.yaml"):
        (tmp_path / name).write_text("seed: 1")
    assert len(list(load_settings(write(tmp_path, base="mine.yaml", set={}))[1])) == 1
