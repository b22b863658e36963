"""A sweep on a two-node cluster on this machine, with a worker killed, and then the sweep itself."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import yaml

from helpers import TINY, python, wait_until
from tally_agents.storage.runs import Run
from tally_agents.sweep.cluster import private_ray
from tally_agents.sweep.state import read_state

pytestmark = pytest.mark.release


def worker_in(run, node):
    """The process, if it is on this node of ours, that has the run's TensorBoard file open."""
    for process in psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if any(str(run.folder) in file.path for file in process.open_files()):
                return process


def test_a_sweep_outlives_a_worker_and_resumes_after_a_kill(tmp_path):
    from ray.cluster_utils import Cluster

    (tmp_path / "base.yaml").write_text(yaml.safe_dump(TINY | {"total_timesteps": 102_400}))
    (tmp_path / "sweep.yaml").write_text("base: base.yaml\nseeds: 4\ngames: 100\n")
    out, node = tmp_path / "out", {"num_cpus": 1, "object_store_memory": 10**8, "include_dashboard": False}
    runs = [Run(out / "trials" / f"base-seed-{seed}") for seed in range(1, 5)]
    with private_ray():
        cluster = Cluster(initialize_head=True, head_node_args=node)
        try:
            second = cluster.add_node(**node)
            args = ["-m", "tally_agents", "sweep", tmp_path / "sweep.yaml", "--out", out, "--address", cluster.address]
            with subprocess.Popen([sys.executable, *args]) as sweep:
                try:
                    victim = wait_until(
                        lambda: next((r for r in runs if len(r.curve()) > 2 and worker_in(r, second)), None)
                    )
                    early = victim.progress()[:4]
                    worker_in(victim, second).kill()
                    wait_until(
                        lambda: any(
                            t.status == "finished" and t.name == victim.folder.name for t in read_state(out).seeds
                        )
                    )
                finally:
                    sweep.kill()
            assert victim.progress()[:4] == early and len(list(victim.folder.glob("tensorboard/*"))) == 2
            done = [run for run, trial in zip(runs, read_state(out).seeds, strict=True) if trial.status == "finished"]
            assert 0 < len(done) < 4
            stamps = [run.log.stat().st_mtime_ns for run in done]
            python(*args, "--resume")
        finally:
            cluster.shutdown()
    assert [run.log.stat().st_mtime_ns for run in done] == stamps
    assert all([row["timesteps"] for row in run.progress()] == list(range(512, 102_401, 512)) for run in runs)
    assert len(json.loads((out / "summary.json").read_text())["ranking"][0]["scores"]) == 4
