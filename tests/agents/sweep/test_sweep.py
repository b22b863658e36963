import json
import shutil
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

from helpers import FIXTURES, TINY
from tally_agents import TallyError
from tally_agents.api.configs import load_config
from tally_agents.api.trust import NO_TRUST
from tally_agents.storage import config_files as shipped
from tally_agents.storage.runs import Run
from tally_agents.sweep import cluster, driver, tuning
from tally_agents.sweep.settings import load_base, load_settings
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
    assert row["ci95"] is None and row["iqm"] == pytest.approx(np.mean(row["scores"]))
    run = Run(out / "trials" / state.seeds[0].name)
    assert (
        load_config(out / "best.yaml", {"seed": 1}) == load_config(run.config_file)
        and row["scores"][0] not in run.curve().values()
    )
    assert ">optimum<" in (out / "curves.svg").read_text()
    assert "already holds a sweep" in tally("sweep", config, "--out", out)[2]
    assert "has changed" in tally("sweep", write(tmp_path, seeds=3), "--out", out, "--resume")[2]


@pytest.mark.parametrize(("name", "game"), [("sweep-fifteen", "fifteen"), ("sweep-tens", "tens")])
def test_shipped_sweeps_load(name, game):
    assert load_base(name, load_settings(name)).game == game


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": {"ppo.gama": {"low": 0, "high": 1}}}, "did you mean 'gamma'"),
        ({"space": {"ppo.gamma": {"low": 0, "high": 2}}}, "ppo.gamma"),
        ({"space": {"ppo.gamma": {"low": 1}}}, "with low below high"),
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
    state = state_of(write(tmp_path, gpus_per_trial=asked[0], set={"device": asked[1]}))
    trial = Trial(name="a", setting="b", point={}, seed=1)
    assert (state.gpus_per_trial, state.config_to_train(trial).device) == given


def state_of(path):
    settings = load_settings(path)
    return State(version=1, settings=settings, base=load_base(path, settings))


def test_reserving_gpus_asks_for_them(tmp_path):
    base = state_of(write(tmp_path, base="fifteen-quick", gpus_per_trial=0.5)).base
    assert (base.device, base.ppo.learner) == ("auto", "torch")


@pytest.mark.parametrize(
    ("base", "key", "ends", "kind"),
    [
        ("fifteen-sb3", "algorithm_args.gamma", (0.9, 1), float),
        ("fifteen-sb3", "algorithm_args.gamma", (0, 1), float),
        ("fifteen-sb3", "algorithm_args.n_steps", (8, 64), int),
        ("fifteen-sb3", "algorithm_args.batch_size", ("1e2", "1e3"), int),
        ("fifteen-quick", "ppo.vf_coef", (1, 6), float),
        ("fifteen-quick", "ppo.n_epochs", (1, 4), int),
    ],
)
def test_a_range_has_the_declared_type_of_its_setting(tmp_path, base, key, ends, kind):
    state = state_of(write(tmp_path, base=base, space={key: dict(zip(("low", "high"), ends, strict=True))}))
    whole_ranges = driver._whole_ranges(state, NO_TRUST)
    for _ in range(4):
        tuning._propose(state, whole_ranges)
    state.save(tmp_path)
    stored = read_state(tmp_path)
    values = [shipped.flattened(stored.config(trial).model_dump())[key] for trial in stored.search]
    assert all(type(value) is kind and float(ends[0]) <= value <= float(ends[1]) for value in values)
    assert len(set(values)) > (1 if kind is int else 3)


def test_a_released_sweep_resumes_from_what_it_stored(tmp_path, monkeypatch):
    source, folder = FIXTURES / "bf8dbdc" / "sweep.yaml", FIXTURES / "bf8dbdc" / "sweep"
    monkeypatch.setattr(shipped, "SHIPPED", shutil.copytree(shipped.SHIPPED, tmp_path / "configs"))
    (shipped.SHIPPED / "fifteen-quick.yaml").write_text("ppo: {gamma: 0.5}")  # as a later release might retune it
    assert driver.resumed_state(folder, source, state_of(source)).base == read_state(folder).base
    with pytest.raises(TallyError, match="has changed"):
        driver.resumed_state(folder, write(tmp_path), state_of(write(tmp_path)))
