"""Whatever stops a training run, it leaves a checkpoint that loads and resumes."""

import random
import shutil
import subprocess
import sys
import time

import pytest
import yaml

import tally_agents
from helpers import TINY, wait_until
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run

pytestmark = pytest.mark.release
# A checkpoint after every update, and a large one, so that many kills land inside a save.
BUSY = TINY | {
    "total_timesteps": 10**9,
    "policy": {"layers": [512, 512]},
    "evaluation": {"every": 64, "games": 2},
    "n_envs": 4,
}


@pytest.fixture
def command(tmp_path):
    (tmp_path / "busy.yaml").write_text(yaml.safe_dump(BUSY))
    return [sys.executable, "-m", "tally_agents", "train", str(tmp_path / "busy.yaml"), "--out"]


def finish(run):
    steps = read_checkpoint(run.latest).header.timesteps
    tally_agents.load(run.folder)
    tally_agents.train(BUSY, run.folder, resume=True, changes={"total_timesteps": steps + 64})
    assert [row["timesteps"] for row in run.progress()] == list(range(64, steps + 65, 64))


def test_twenty_kills(command, tmp_path):
    run, rng, steps = Run(tmp_path / "run"), random.Random(0), 0
    for kill in range(20):
        touched = run.log.stat().st_mtime_ns if kill else 0
        with subprocess.Popen([*command, run.folder, *["--resume"] * (kill > 0)], stderr=subprocess.DEVNULL) as trainer:
            wait_until(lambda touched=touched: run.log.exists() and run.log.stat().st_mtime_ns != touched)
            time.sleep(rng.uniform(0, 1.5))
            assert trainer.poll() is None
            trainer.kill()
        before, steps = steps, read_checkpoint(run.latest).header.timesteps
        assert steps >= before and read_checkpoint(run.checkpoint())
    assert steps > 0
    finish(run)


def test_a_full_disk(command, tmp_path):
    """The disk is a small tmpfs in a mount namespace. It is filled once the run has made progress."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs unshare and user namespaces, to mount a small disk")
    script = """
        mkdir disk && mount -t tmpfs -o size=40m tmpfs disk || exit 2
        "$@" disk/run & trainer=$!
        while kill -0 $trainer && [ ! -e disk/run/best.safetensors ]; do sleep 0.1; done
        while kill -0 $trainer 2>/dev/null; do cat /dev/zero >> disk/filler 2>/dev/null; sleep 0.01; done
        cp -r disk/run run; wait $trainer
    """
    done = subprocess.run(
        [*unshare, "bash", "-c", script, "-", *command], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 1 and "No space left on device" in done.stderr and "Traceback" not in done.stderr
    finish(Run(tmp_path / "run"))
