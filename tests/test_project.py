"""The shape of the project: it starts quickly, its types catch mistakes, and the code in its docs runs."""

import re
import subprocess
import sys
import types

import pytest
import yaml

import tally_env
from helpers import ROOT, python

PAGES = [path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in path.read_text()]
MISTAKES = """
from tally_agents import evaluate
from tally_agents.core.game import Game
from tally_env.core.types import Records
from tally_env.tens import rules
from tally_env.tens.env import TensEnv

def mistakes(games: Records[rules.TensState], game: Game) -> None:
    games[0].moves += 1
    games[0].mvoes += 1  # wrong
    games[0].moves += "one"  # wrong
    game.engine("x")  # wrong
    game.engine(1, nonsense=3)  # wrong
    TensEnv(num_players=3)
    TensEnv(num_player=3)  # wrong
    print(evaluate("greedy").agents[0].mean)
    print(evaluate("greedy").agents[0].maen)  # wrong
"""
# What each example must print, after 512 steps of training if it trains.
EXAMPLES = {
    "attention.py": r"runs/run +[\d,]{3,}\.\d ± .* 0\n",
    "expectimax.py": r"Expectimax +0\.\d{3}",
    "mappo.py": r"runs/run wins \d+\.\d+% of their games",
    "ismcts.py": r"ISMCTS +\d+\.\d% .* 0\n",
    "masks_study.py": r"masking=True, illegal_penalty=0, algorithm=dqn .* 5 ",
    "memory_study.py": r"board, lstm: \d+\.\d ± \d+\.\d points lost",
    "offline_data.py": r"student +\d\d\.\d\d ± ",
    "batch.py": r"\d{2},\d{3} games, mean score 146\d\n",
    "custom_agent.py": r"SaveTheLowCards +1,4\d\d\.\d ± .* 0\n",
    "plain_pytorch_ppo.py": r"\n +Agent +[\d,]{3,}\.\d ± .* 0\n",
    "play_fifteen.py": r"Game over(.|\n)*Final score: 1\d\d0\n",
    "play_tens.py": r"(\w+ scored -?\d+\n){3}Round 1 of 1 .* Game over",
    "rllib_tens.py": r"margin a round: -\d+\.\d\n",
    "sb3_maskable_ppo.py": r"sb3_model.zip +[\d,]{3,}\.\d ± .* 0\n",
}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import tally_env, tally_agents", "numba torch PIL pydantic scipy matplotlib"),
        ("import tally_agents.cli", "gymnasium numba torch pydantic scipy matplotlib"),
        (
            "import tally_agents; tally_agents.evaluate(['greedy', 'ppo'], games=2)",
            "torch stable_baselines3 matplotlib",
        ),
    ],
)
def test_heavy_libraries_load_late(code, unwanted):
    assert python("-c", f"{code}; import sys; print(set({unwanted.split()}) & set(sys.modules))").strip() == "set()"


def test_mypy_catches_wrong_fields_arguments_and_figures(tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    command = [sys.executable, "-m", "mypy", tmp_path / "mistakes.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    wrong = {number for number, line in enumerate(MISTAKES.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"mistakes.py:(\d+): error", report.stdout))) == wrong


def test_a_missing_extra_says_how_to_install_it(tally, monkeypatch):
    monkeypatch.setattr("tally_agents.errors.find_spec", lambda name: None)
    code, _, err = tally("train", "fifteen-torch")
    assert code == 1 and "pip install '.[train]'" in err


def test_the_docs_give_the_observation_layout_of_tens():
    from tally_env.tens.observation import LAYOUT

    rows = re.findall(r"^\| (\d+)\D?(\d*) \| `(\w+)` \|.*\| (\d+) \|$", (ROOT / "docs" / "tens.md").read_text(), re.M)
    for (first, last, name, unit), (field, part) in zip(rows, LAYOUT.items(), strict=True):
        assert (int(first), int(last or first), int(unit)) == (part.start, part.start + part.entries - 1, part.unit)
        assert name == field or (name, field) in [("hand", "ranks"), ("hand", "suits")]


def test_the_citation_gives_the_current_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == tally_env.__version__


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "page", module := types.ModuleType("page"))
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), vars(module))
    assert capsys.readouterr().out


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_the_examples_run(example, tmp_path):
    """An example that trains takes its number of steps as an argument."""
    assert re.search(EXAMPLES[example.name], python(example, 512, cwd=tmp_path))
