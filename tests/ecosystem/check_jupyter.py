"""Progress, tables and figures in a real kernel."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

CELLS = {
    "import": "import tally_agents",
    "train": "run = tally_agents.train('fifteen-td', changes={'total_timesteps': 50_000}, progress=True)",
    "evaluate": "(result := tally_agents.evaluate({'<b>mine': run, 'rule': 'greedy'}, games=200, progress=True))",
    "grade": "tally_agents.grade('greedy', quick=True, positions=100, progress=True)",
    "compare": "tally_agents.compare({'mine': [run]}, games=100, progress=True)",
    "figure": "result.figure()",
    "quiet": "_ = tally_agents.evaluate('greedy', games=10)",
    "moves": "import pandas; pandas.DataFrame(tally_agents.grade('greedy', quick=True, positions=5).every_move())",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """What each cell shows in the end."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in CELLS.values()])
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path_factory.mktemp("notebook"))
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


@pytest.mark.parametrize("cell", ["train", "evaluate", "grade", "compare"])
def test_a_progress_bar_fills(outputs, cell):
    bars = [output.data["text/html"] for output in outputs[cell] if output.output_type == "display_data"]
    assert bars and all('<progress max="100" value="100.0">' in bar for bar in bars)
    assert not any(re.search("\x1b|Warning", output.get("text", "")) for output in outputs[cell])


@pytest.mark.parametrize(
    ("cell", "row"), [("evaluate", "&lt;b&gt;mine"), ("grade", "greedy"), ("compare", "mine"), ("moves", "greedy")]
)
def test_a_result_shows_as_a_table(outputs, cell, row):
    assert re.search(f"(?s)<table.*>{row}</t[dh]>", outputs[cell][-1].data["text/html"])


def test_a_figure_shows_and_a_quiet_call_shows_nothing(outputs):
    assert "image/png" in outputs["figure"][-1].data and outputs["quiet"] == []
