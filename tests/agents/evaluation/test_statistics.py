"""Intervals cover the truth, on samples whose truth is known. `benchmarks/intervals.py` measures them on real games."""

import numpy as np
import pytest

from tally_agents import evaluate
from tally_agents.evaluation.statistics import estimate, estimate_rate


def coverage(estimates, truth):
    return np.mean([low <= truth <= high for _, low, high in estimates])


@pytest.mark.parametrize("size", [2, 7, 100])
def test_intervals_cover_the_truth_95_times_in_100(size):
    rows = np.random.default_rng(0).normal(size=(4000, size))
    assert coverage(map(estimate, rows), 0) == pytest.approx(0.95, abs=0.012)


def test_a_rare_loss_that_the_sample_missed_is_allowed_for():
    rows = np.random.default_rng(0).normal(0, 30, (2000, 100))
    rows -= 600 * (np.random.default_rng(1).random(rows.shape) < 0.015)
    assert coverage(map(estimate, rows), -9) < 0.9 < coverage((estimate(row, swing=600) for row in rows), -9)


@pytest.mark.parametrize("size", [3, 10, 100])
@pytest.mark.parametrize("rate", [0.002, 0.05, 0.5, 0.99])
def test_a_rates_interval_is_bounded_and_covers(rate, size):
    estimates = [estimate_rate(row) for row in np.random.default_rng(0).binomial(4, rate, (1000, size)) / 4]
    assert all(0 <= low < high <= 1 for _, low, high in estimates) and coverage(estimates, rate) > 0.93


def test_too_few_games_get_a_note():
    assert ["play more games" in str(evaluate("greedy", games=games)) for games in (10, 100)] == [True, False]
