"""`fifteen.outcomes`, held to the solver and to the engine."""

from collections import Counter

import numpy as np
import pytest

from tally_agents import action_values
from tally_env import fifteen, sample_actions
from tally_env.fifteen.batch import FifteenBatch


def random_play(games, **variant):
    """Return the observations and actions of some random games, from their first moves to their last."""
    batch = FifteenBatch(games, **variant)
    observations, info = batch.reset(0)
    rng, steps = np.random.default_rng(0), []
    while (is_live := info["action_mask"].any(axis=1)).any():
        actions = sample_actions(info["action_mask"], rng)
        steps.append((observations[is_live], actions[is_live]))
        observations, _, _, _, info = batch.step(actions)
    return map(np.concatenate, zip(*steps, strict=True))


@pytest.mark.parametrize("variant", [{"board_size": 5, "suits": 1}, {"board_size": 12, "suits": 2}])
def test_the_solvers_values_satisfy_bellmans_equation(variant):
    observations, actions = random_play(40, **variant)
    after = fifteen.outcomes(observations, actions)
    next_values = action_values(after.observations, **variant)
    assert np.array_equal(after.masks, np.isfinite(next_values)) and after.rewards.max() > 300
    backed_up = np.bincount(after.rows, after.probabilities * (after.rewards + next_values.max(axis=1).clip(min=0)))
    assert backed_up == pytest.approx(
        action_values(observations, **variant)[np.arange(len(actions)), actions], abs=0.01
    )


def test_the_outcomes_of_a_standard_game_are_distinct_and_complete():
    after = fifteen.outcomes(*random_play(10))
    assert np.bincount(after.rows, after.probabilities) == pytest.approx(1, abs=1e-12) and after.probabilities.min() > 0
    assert len(np.unique(np.column_stack([after.rows, after.observations]), axis=0)) == len(after.rows)


def test_the_engine_deals_each_outcome_as_often_as_its_probability():
    games = 20_000
    observation, action = (array[0] for array in random_play(1))
    after = fifteen.outcomes(observation, action)
    batch = FifteenBatch(games)
    batch.set_state(fifteen.sample_states(np.tile(observation, (games, 1)), 0))
    step = batch.step(np.full(games, action))
    seen = Counter(map(bytes, step.observation))
    counts = np.array([seen[bytes(outcome)] for outcome in after.observations])
    expected = games * after.probabilities
    assert counts.sum() == games and set(step.reward) == set(after.rewards)
    assert (abs(counts - expected) < 4 * np.sqrt(expected) + 2).all()


def test_bad_input_is_refused_and_no_input_has_no_outcomes():
    observations, info = FifteenBatch(2).reset(0)
    with pytest.raises(ValueError, match="illegal action in row 1"):
        fifteen.outcomes(observations, [info["action_mask"][0].argmax(), info["action_mask"][1].argmin()])
    with pytest.raises(ValueError, match="actions must have shape"):
        fifteen.outcomes(observations, [0])
    with pytest.raises(ValueError, match="not observations"):
        fifteen.outcomes(observations + 0.01, [0, 0])
    assert fifteen.outcomes(observations[:0], np.zeros(0, int)).observations.shape == (0, 21)
