"""The package as users get it, away from the clone."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pytest

from helpers import ROOT, python, served

pytestmark = [pytest.mark.release, pytest.mark.xdist_group("installs")]
BOTH_GAMES = """
import gymnasium as gym, importlib.util, tally_agents, tally_env
for name, game in (("TallyFifteen-v0", "fifteen"), ("Tens-v1", "tens")):
    envs = gym.make_vec(name, 4)
    observations, info = envs.reset(seed=0)
    assert not envs.step(tally_agents.load("greedy", game).act(observations, info["action_mask"]))[4]["illegal"].any()
print("torch" if importlib.util.find_spec("torch") else "no torch")
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


class Install:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv" / "bin"
        python("-m", "venv", folder / "venv")

    def pip(self, *args):
        run(self.bin / "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", *args)

    def tally(self, line):
        return run(self.bin / "tally", *line.split(), cwd=self.folder)

    def first_row(self, line):
        return json.loads(self.tally(f"{line} --json"))["agents"][0]

    def page_agents(self):
        with served(self.bin / "tally", "play", "--port", "0", "--no-browser", cwd=self.folder) as url:
            client = httpx.Client(base_url=url, trust_env=False, timeout=120)
            assert "<title>Tally" in client.get("/").text and "import" in client.get("/main.js").text
            assert client.post("/api/watch", json={"game": "tens", "agents": ["greedy"] * 2}).json()["frames"]
            return client.post("/api/menu", json={}).json()["fifteen"]["names"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    python("-m", "build", "--outdir", dist, ROOT)
    return {"wheel": next(dist.glob("*.whl")), "sdist": next(dist.glob("*.tar.gz")), "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture(scope="module")
def base(sources):
    with tempfile.TemporaryDirectory() as folder:  # not pytest's own, which other users cannot enter
        Path(folder).chmod(0o755)
        install = Install(Path(folder))
        install.pip(sources["wheel"])
        yield install


@pytest.fixture(scope="module")
def full(sources, tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("full"))
    install.pip(f"{sources['wheel']}[train,web]")
    return install


def test_a_user_who_can_write_nowhere_can_play_both_games(base):
    (home := base.folder / "home").mkdir()
    run("chmod", "-R", "a+rX,a-w", base.folder)
    interpreter, user = base.bin / "python", {}
    variables = {"HOME": str(home), "PYTHONPATH": str(next(base.folder.glob("venv/lib/*/site-packages")))}
    if os.geteuid() == 0:
        user = {"user": 65534, "group": 65534, "extra_groups": []}
        if not Path(sys.base_prefix).is_relative_to("/usr"):  # a Python under root's home is closed to others
            interpreter = shutil.which(f"python3.{sys.version_info.minor}", path=os.defpath) or interpreter
    try:
        assert run(interpreter, "-c", BOTH_GAMES, env=variables, cwd=home, **user) == "no torch\n"
        assert not list(base.folder.rglob("*.nbc"))
    finally:
        run("chmod", "-R", "u+w", base.folder)


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_each_kind_of_base_install_trains_ppo_and_plays_champion_without_torch(base, sources, source):
    base.pip("--force-reinstall", "--no-deps", sources[source])
    assert run(base.bin / "python", "-c", BOTH_GAMES, cwd=base.folder) == "no torch\n"
    assert "tens-first" in base.tally(f"train fifteen-quick --out {source}")
    assert base.first_row(f"evaluate {source} --games 20000")["mean"] > 1615
    assert base.first_row("evaluate champion --game tens --players 2 --against greedy --games 400")["win_rate"] > 0.6


def test_the_base_install_has_every_built_in_agent_and_names_the_extras(base, sources):
    assert "lookahead" in base.tally("evaluate lookahead careful ppo distilled --games 5")
    assert "tens-first" in base.tally("train fifteen-td")
    assert "search" in base.tally("evaluate search expert --game tens --games 4")
    for line, extra in [("train fifteen-torch", "train"), ("play", "web"), ("sweep x", "ray")]:
        with pytest.raises(AssertionError, match=rf"pip install '\.\[{extra}\]'"):
            base.tally(line)
    base.pip(f"{sources['wheel']}[web]")
    assert base.page_agents() == ["distilled", "ppo", "td", "lookahead", "tens-first", "careful", "greedy", "random"]
    run(base.bin / "pip", "uninstall", "--yes", "tally-env")
    assert not list(base.folder.rglob("tally_*"))


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_each_kind_of_install_trains_evaluates_and_serves(full, sources, source):
    full.pip("--force-reinstall", "--no-deps", sources[source])
    assert "tens-first" in full.tally("train fifteen-torch --set total_timesteps=8192 --set evaluation.games=50")
    assert "distilled" in full.tally("evaluate ppo distilled --games 50")
    assert "ppo" in full.page_agents()
