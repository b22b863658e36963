"""The shape of the project: imports point one way, and the code in its docs runs."""

import ast
import re

import pytest

from helpers import ROOT, python

UPPER = {"cli": 3, "__main__": 3, "__init__": 3, "web": 3, "sweep": 3, "evaluation": 2, "ppo": 2, "loading": 2}
HEAVY = {"torch", "stable_baselines3", "sb3_contrib"}
PAGES = [path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in path.read_text()]


def layer(parts):
    return 0 if parts[0] != "tally_agents" else UPPER.get([*parts, "__init__"][1], 1)


def test_imports_point_one_way():
    paths = [(path, base) for base in (ROOT, ROOT / "agents") for path in base.glob("tally_*/**/*.py")]
    assert len(paths) > 40
    for path, base in paths:
        parts = path.relative_to(base).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]:
                    assert layer(name.split(".")) <= layer(parts), f"{path} imports {name}"
                    assert name.split(".")[0] not in HEAVY or parts[1] == "ppo", f"{path} imports {name}"


def test_importing_is_light():
    code = "import sys, tally_env, tally_agents; print({'numba', 'torch', 'PIL', 'pydantic'} & set(sys.modules))"
    assert python("-c", code).strip() == "set()"


def test_a_missing_extra_says_how_to_install_it(tally, monkeypatch):
    monkeypatch.setattr("tally_agents.errors.find_spec", lambda name: None)
    code, _, err = tally("train", "fifteen-quick")
    assert code == 1 and "pip install '.[train]'" in err


def test_the_docs_give_the_observation_layout_of_tens():
    from tally_env.tens.observation import LAYOUT

    rows = re.findall(r"^\| (\d+)\D?(\d*) \| `(\w+)` \|.*\| (\d+) \|$", (ROOT / "docs" / "tens.md").read_text(), re.M)
    start = 0
    for (first, last, name, unit), (field, (entries, own_unit, _)) in zip(rows, LAYOUT.items(), strict=True):
        assert (int(first), int(last or first), int(unit)) == (start, start + entries - 1, own_unit)
        assert name == field or (name, field) in [("hand", "ranks"), ("hand", "suits")]
        start += entries


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), {"__name__": "page"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_the_examples_run(example, tmp_path):
    """An example that trains takes its number of steps as an argument."""
    assert re.search(r"\d", python(example, 512, cwd=tmp_path))
