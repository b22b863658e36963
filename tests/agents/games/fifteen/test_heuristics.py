from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pytest

import tally_agents
from tally_agents.envs.seeds import evaluation_seed
from tally_agents.games.fifteen.agents.heuristics import count_fives
from tally_agents.games.fifteen.agents.slot_agent import SlotAgent
from tally_env.fifteen import GROUPS, decode
from tally_env.fifteen.observation import encode


def test_heuristics_match_the_figures_of_an_independent_prototype():
    rows = {row["name"]: row for row in tally_agents.evaluate(["random", "greedy", "tens-first"], games=40_000).agents}
    for name, mean, bonus in (("random", 1023, 0.33), ("greedy", 871, 0.08), ("tens-first", 1464, 0.99)):
        assert rows[name]["mean"] == pytest.approx(mean, abs=6)
        assert rows[name]["bonus_rate"] == pytest.approx(bonus, abs=0.01)
        assert rows[name]["illegal"] == 0


def test_lookahead_is_clearly_the_strongest():
    result = tally_agents.evaluate(["careful", "tens-first", "lookahead@32"], games=300)
    assert result.baseline == "lookahead@32"
    assert all(row["difference_ci95"][1] < -30 and row["illegal"] == 0 for row in result.agents[:2])


def test_count_fives_matches_a_search():
    ways = [way for way in product(range(6), repeat=4) if np.dot(way, [1, 2, 3, 4]) == 5]

    @cache
    def most(counts):
        rests = (tuple(np.subtract(counts, way)) for way in ways)
        return max((1 + most(rest) for rest in rests if min(rest) >= 0), default=0)

    assert all(count_fives(*counts) == most(counts) for counts in product(range(5), repeat=4))


@pytest.mark.parametrize(
    ("board", "expected"),
    [([1, 2, 3, 4, 5], [1, 2, 3, 4, 5]), ([1, 2, 3, 4, 5, 10, 10], [1, 4, 10]), ([2, 3, 5, 10, 10, 10], [5, 10])],
)
def test_careful_keeps_partners_for_the_tens(board, expected):
    counts = np.bincount(board, minlength=11)[None, 1:]
    (group,) = tally_agents.load("careful").act(encode(counts, 0 * counts), (counts >= GROUPS).all(axis=1)[None])
    chosen = np.repeat(range(1, 11), GROUPS[group]).tolist()
    assert (len(chosen), max(chosen)) == (len(expected), max(expected))


def test_a_tap_policy_scores_the_same_through_default_observations():
    def highest_card(observations, masks, random_keys=None):
        return (decode(observations, "tap").slots * masks).argmax(axis=1)

    env, totals, live = gym.make_vec("TallyFifteen-v0", 200, action_mode="tap"), np.zeros(200), np.ones(200, bool)
    observations, info = env.reset(seed=evaluation_seed(4))
    while live.any():
        observations, rewards, done, _, info = env.step(highest_card(observations, info["action_mask"]))
        totals += rewards * live
        live &= ~done
    result = tally_agents.evaluate({"tap": SlotAgent(highest_card, "tap", 16, 4)}, games=200, seed=4)
    assert result.scores["tap"].tolist() == totals.tolist()
