"""The search, in its three settings."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import survey
from helpers import same
from tally_agents import load
from tally_agents.games.tens.agents.in_engine import spread_out
from tally_agents.games.tens.champion_network.afterstate_env import ends_round
from tally_agents.games.tens.search.algorithm import Search
from tally_agents.games.tens.search.determinizations import StratifiedSampler
from tally_agents.games.tens.search.rollouts import BootstrappedRollouts, PolicyRollouts, Rollouts
from tally_agents.games.tens.search.settings import EXPERT_SEARCH, MASTER_SEARCH
from tally_agents.games.tens.win_probability import win_probability
from tally_env.tens import TensBatch
from tally_env.tens.engine import observe_movers

OLD_CHAMPION = survey.CHECKPOINTS["tens-afterstate"]  # unlike the built-in agent, it is never retrained
BASE_AGENTS = {"search": "expert", "master-search": "master", "champion-search": "champion"}


def positions(players, games=2):
    """Return observations, masks and true states from all stages of some of `champion`'s games."""
    batch, champion = TensBatch(games, players, rounds=2), load(OLD_CHAMPION)
    observations, info = batch.reset(0)
    seen = []
    for _ in range(24):
        seen.append((observations, info["action_mask"], batch.get_state()))
        observations, _, _, _, info = batch.step(champion.act(observations, info["action_mask"]), autoreset=True)
    observations, masks, states = map(np.concatenate, zip(*seen, strict=True))
    is_live = masks.any(axis=1)
    return observations[is_live], masks[is_live], states[is_live]


@pytest.mark.parametrize("players", [2, 8])
@pytest.mark.parametrize("name", BASE_AGENTS)
def test_a_search_changes_a_few_of_its_base_agents_moves_to_other_legal_ones(name, players):
    observations, masks, _ = positions(players)
    actions = load(f"{name}@32", "tens").act(observations, masks)
    assert masks[np.arange(len(masks)), actions].all()
    assert 0 < (actions != load(BASE_AGENTS[name], "tens").act(observations, masks)).mean() < 0.4


@pytest.mark.parametrize("name", ["search", "master-search"])
def test_a_search_rates_as_its_base_agent_does_except_where_it_overrules_that_agent(name):
    observations, masks, _ = positions(2)
    search, base = load(f"{name}@32", "tens"), load(BASE_AGENTS[name], "tens")
    actions = pickle.loads(pickle.dumps(search)).act(observations, masks)
    ratings, base_ratings = search.rate(observations, masks), base.rate(observations, masks)
    assert (actions != base_ratings.argmax(axis=1)).any()
    assert same(ratings.argmax(axis=1), actions)
    is_another_legal_action = (masks != 0) & (np.arange(masks.shape[1]) != actions[:, None])
    assert same(ratings[is_another_legal_action], base_ratings[is_another_legal_action])
    assert same(np.isfinite(ratings), masks != 0)


class ActionNumberRollouts(Rollouts):
    """Every rollout returns the number of its action."""

    def returns(self, states, actions):
        return np.repeat(actions[:, None], len(states), axis=1)


def test_a_candidates_value_is_the_weighted_average_of_its_prior_and_its_returns():
    observations, masks, _ = positions(3)
    expert = load("expert", "tens")
    settings = replace(EXPERT_SEARCH, rollouts=ActionNumberRollouts, divide_budget=True, prior_weight=0.5)
    candidates = Search(settings, expert, budget=200).search(observations, masks)
    for ratings, actions, values in zip(
        expert.rate(observations, masks), candidates.actions, candidates.values, strict=True
    ):
        priors = np.sort(ratings[ratings >= ratings.max() - 25])[::-1][:4]
        count = len(priors)
        assert same(ratings[actions[:count]], priors) and np.isneginf(values[count:]).all()
        # Two opponents leave 100 rollouts, and the prior counts as 400 more.
        expected = 0.5 * priors + 0.5 * (0.8 * priors + 0.2 * actions[:count]) if count > 1 else priors
        assert values[:count] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("gain", "chosen"), [(0.01, 0), (0.2, 1)])
def test_stages_drop_a_hopeless_candidate_and_only_a_clear_gain_changes_the_move(gain, chosen):
    observations, masks, _ = positions(2)
    row = masks.sum(axis=1).argmax()
    candidates_by_stage = []

    class NoisyRollouts(Rollouts):
        """The second candidate gains `gain` on the first, with a standard deviation of 1. The others always lose."""

        def returns(self, states, actions):
            candidates_by_stage.append(len(actions))
            returns = np.full((len(actions), len(states)), -1.0)
            returns[0] = 0
            returns[1] = gain + np.resize([1, -1], len(states))
            return returns

    settings = replace(MASTER_SEARCH, rollouts=NoisyRollouts, max_gap=np.inf)
    (values,) = Search(settings, load("expert", "tens")).search(observations[[row]], masks[[row]]).values
    assert candidates_by_stage == [4, 2, 2, 2, 2, 2]
    assert values.argmax() == chosen


@pytest.mark.parametrize("players", [2, 5])
def test_determinizations_show_the_same_observation_and_know_nothing_of_the_real_cards(players):
    observations, _, real = positions(players)
    sampler = StratifiedSampler(observations, np.arange(len(observations)))
    for row, observation in enumerate(observations):
        states = sampler.sample(row, 0, 16)
        assert (observe_movers(states)[0] == observation).all()
        assert len(set(states["key"]) - {real["key"][row]}) == 16
        assert (states["stock"][:, :5] == real["stock"][row, :5]).mean() < 0.3


def plain_return(agent, game, action, bootstrap):
    """Roll out one action through the agent's own `act`. With `bootstrap`, stop at seat 0's next turn."""
    has_left_seat_0 = False
    while not ends_round(game[0], action):
        has_left_seat_0 |= game["mover"][0] != 0
        if bootstrap and has_left_seat_0 and game["mover"][0] == 0:
            return spread_out(agent.listed_scores(*observe_movers(game))).max()
        (action,) = agent.act(*observe_movers(game))
    return win_probability(game[0], 0)


@pytest.mark.parametrize("players", [2, 5])
@pytest.mark.parametrize(
    ("name", "rollouts"), [("master", PolicyRollouts), (OLD_CHAMPION, BootstrappedRollouts)], ids=["master", "champion"]
)
def test_the_rollouts_are_the_base_agents_own_play(name, rollouts, players):
    agent = load(name, "tens")
    observations, masks, _ = positions(players)
    sampler = StratifiedSampler(observations, np.arange(len(observations)))
    bootstrap = rollouts is BootstrappedRollouts
    for row in range(0, len(masks), 7):
        states = sampler.sample(row, 0, 6)
        actions = np.flatnonzero(masks[row])[[0, -1]]
        expected = [[plain_return(agent, states[[i]], action, bootstrap) for i in range(6)] for action in actions]
        assert rollouts(agent).returns(states, actions) == pytest.approx(np.array(expected), abs=1e-3)
