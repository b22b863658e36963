"""`action_values`, the reference positions, and grading with them."""

import json

import gymnasium as gym
import numpy as np
import pytest

import survey
from helpers import same
from tally_agents import action_values, grade, load, reference_positions
from tally_agents.games.fifteen.grading import reference
from tally_agents.games.fifteen.solver import values as solver
from tally_agents.storage.runs import Run
from tally_env.fifteen import GROUPS, decode

SMALL = {"board_size": 8, "suits": 2}


@pytest.mark.parametrize("variant", [SMALL, {"board_size": 12, "suits": 1}, {"board_size": 16, "suits": 2}])
def test_kept_tables_give_the_values_of_a_pass_and_are_solved_once(variant, monkeypatch):
    observations, masks = survey.positions("fifteen", **variant)
    kept = action_values(observations, **variant)
    assert same(np.isfinite(kept), masks)
    with monkeypatch.context() as patch:
        patch.setattr(solver, "backward_pass", None)
        assert same(action_values(observations[3], **variant), kept[3])
    monkeypatch.setattr(solver, "MAX_POSITIONS_IN_MEMORY", 0)
    assert kept == pytest.approx(action_values(observations, **variant), abs=2e-3)


def test_optimal_rates_its_moves_and_opens_at_the_optimum():
    observations, info = gym.make_vec("TallyFifteen-v0", 5000, **SMALL).reset(seed=0)
    agent = load("optimal", **SMALL)
    ratings = agent.rate(observations, info["action_mask"])
    assert ratings[range(5000), agent.act(observations, info["action_mask"])] == pytest.approx(ratings.max(1), abs=2e-3)
    assert ratings.max(axis=1).mean() == pytest.approx(684.73, abs=8)


def test_an_impossible_position_is_refused_before_any_solving(monkeypatch):
    monkeypatch.setattr(solver, "backward_pass", None)
    observations = reference_positions()[0][:2]
    short = observations.copy()
    short[1] = survey.positions("fifteen", **SMALL)[0][0]
    for bad, message in [(short, "row 1 cannot arise"), (observations + 0.01, "not whole"), (short[:, :20], "shape")]:
        with pytest.raises(ValueError, match=message):
            action_values(bad)


def test_every_moves_loss_is_returned():
    grades = grade("careful", games=50, **SMALL)
    moves = grades.moves["careful"]
    values = action_values(moves.observation, **SMALL)
    assert moves.loss == pytest.approx(values.max(axis=1) - values[range(len(values)), moves.action], abs=5e-3)
    assert moves.loss.sum() / 50 == pytest.approx(grades.agents[0].points_lost) and (moves.move == 1).sum() == 50


def test_the_reference_positions_cover_the_game_and_their_endgames_are_exact():
    observations, masks, values = reference_positions()
    view = decode(observations)
    stages = (340 - (view.board + view.deck) @ np.arange(1, 11)) // 15
    assert len(np.unique(observations, axis=0)) >= 20_000 and reference.FILES["test"].stat().st_size < 2_000_000
    assert same(np.isfinite(values), masks) and np.bincount(stages)[:16].min() > 100
    assert values[stages == 0].max(axis=1).mean() == pytest.approx(1637.9, abs=1)

    def to_come(board):
        return max((after(board, group) for group in GROUPS[(board >= GROUPS).all(axis=1)]), default=0)

    def after(board, group):
        return 10 * group.sum() ** 2 + to_come(board - group)

    for row in np.flatnonzero(view.deck.sum(axis=1) == 0)[:20]:
        assert values[row][masks[row] > 0].tolist() == [after(view.board[row], g) for g in GROUPS[masks[row] > 0]]


def test_quick_grades_and_the_regret_in_the_log(tally, fifteen_run):
    run, (observations, masks, values) = Run(fifteen_run), reference_positions()
    ours, perfect = json.loads(tally("grade", run.latest, "distilled", "--quick", "--json")[1])["agents"]
    chosen = values[range(len(values)), load(run.latest).act(observations, masks)]
    assert ours["regret"] == pytest.approx((values.max(axis=1) - chosen).mean(), abs=1e-3)
    assert ours["regret"] == pytest.approx(run.progress()[-1]["regret"]) and 0 < perfect["regret"] < 0.2
    assert "choose 3 suits or fewer" in tally("grade", "greedy", "--quick", "--board-size", 12)[2]


def test_the_gap_to_the_optimum_is_as_uncertain_as_the_score():
    summary, _ = grade("greedy", games=200, board_size=6, suits=1).tables()
    *_, score, gap = summary.cells[1]
    assert gap.split(" ± ")[1] == score.split(" ± ")[1]
