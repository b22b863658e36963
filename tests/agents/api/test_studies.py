"""Studies from Python: `compare`, `exploit`, figures, and gradings as tables."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure

from tally_agents import TallyError, compare, evaluate, exploit, grade, reference_positions
from tally_env.fifteen.text import GROUP_NAMES

SMALL = {"board_size": 8, "suits": 2}
BEGINNINGS = {"pdf": b"%PDF", "svg": b"<?xml", "png": b"\x89PNG"}


def test_compare_gives_its_commands_json_with_labels_and_curves(tally, fifteen_run):
    result = compare({"mine": [fifteen_run]}, games=20)
    assert result.to_dict() == json.loads(tally("compare", f"mine={fifteen_run}", "--games", 20, "--json")[1])
    (group,) = result.groups
    assert group.name == "mine" and group.curve["timesteps"] == [1024, 2048]
    assert compare([fifteen_run], games=20).groups[0].iqm == group.iqm
    with pytest.raises(TallyError, match="name at least one run for 'mine'"):
        compare({"mine": []})


def test_exploit_gives_its_commands_json(tally):
    result = exploit("greedy", steps=1e0, games=8, objective="win", out="response").to_dict()
    printed = json.loads(tally("exploit", "greedy", "--steps", 1, "--games", 8, "--objective", "win", "--json")[1])
    assert result | {"run": ""} == printed | {"run": ""} and len(result["win_rate_ci95"]) == 2
    with pytest.raises(TallyError, match="a config cannot hold"):
        exploit(lambda observations, masks: masks.argmax(axis=1))


@pytest.mark.parametrize("kind", BEGINNINGS)
def test_a_report_can_be_a_figure_which_replaces_only_another(kind, tally, tmp_path, fifteen_run):
    file = tmp_path / f"figure.{kind}"
    for command in (("evaluate", fifteen_run, "greedy"), ("compare", fifteen_run)):
        assert tally(*command, "--games", 20, "--report", file)[0] == 0
        assert file.read_bytes().startswith(BEGINNINGS[kind]) and b"/Type3" not in file.read_bytes()
    Figure().savefig(file)
    assert "will not replace" in tally("evaluate", "greedy", "--report", file)[2]


def test_a_result_hands_back_its_figure(tmp_path, fifteen_run):
    result = evaluate({"$x_$ run": fifteen_run, "rule": "tens-first"}, games=50)
    ranking, curves = result.figure(tmp_path / "a.pdf").axes
    assert [label.get_text() for label in ranking.get_yticklabels()] == ["rule", "$x_$ run"]
    assert result.agents[1].ci95 in [list(line.get_xdata()) for line in ranking.lines]
    assert list(curves.lines[0].get_xdata()) == [1024, 2048]
    result.figure(tmp_path / "b.pdf")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    with pytest.raises(TallyError, match=r"\.pdf, \.svg or \.png"):
        result.figure(tmp_path / "a.jpg")
    for graded in (grade("greedy", games=20, **SMALL), grade("greedy", quick=True, positions=20)):
        assert graded.figure().axes[0].get_yticklabels()[0].get_text() == "greedy"


def test_a_quick_grade_takes_a_fixed_subset(tally):
    whole = grade("careful", quick=True)
    (part,) = json.loads(tally("grade", "careful", "--quick", "--positions", 300, "--json")[1])["agents"]
    low, high = part["regret_ci95"]
    assert part["regret"] == whole.losses["careful"][:300].mean() and low < whole.agents[0].regret < high
    for wrong, message in [((300,), "needs --quick"), ((0, "--quick"), "from 1 to"), ((10**6, "--quick"), "from 1 to")]:
        assert message in tally("grade", "careful", "--positions", *wrong)[2]


def test_a_grading_converts_to_a_row_for_each_move():
    grades = grade(["greedy", "optimal"], games=30, **SMALL)
    moves = grades.every_move()
    assert {len(column) for column in moves.values()} == {sum(len(own.loss) for own in grades.moves.values())}
    assert moves["loss"][moves["agent"] == "greedy"].sum() / 30 == pytest.approx(grades.agents[0].points_lost)
    assert not moves["loss"][moves["played"] == moves["best"]].any() and moves["loss"].any()

    moves = grade("greedy", quick=True, positions=50).every_move()
    assert (moves["best"] == GROUP_NAMES[reference_positions()[2][:50].argmax(axis=1)]).all()
    assert (moves["position"] == np.arange(50)).all() and len(moves["board"][0].split()) <= 16
