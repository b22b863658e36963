"""The agents that play to win, and the measure of how far an agent can be exploited."""

import json
import pickle

import numpy as np
import pytest

from tally_agents import evaluate, load
from tally_agents.games.tens.beliefs import likely_states
from tally_agents.games.tens.game import Tens
from tally_env.tens import TensBatch, sample_states


def opening(games, observation="default", players=2, moves=0):
    """A batch of one-round games after some moves of `ppo`."""
    batch, ppo = TensBatch(games, players, rounds=1, observation=observation), load("ppo", "tens")
    observations, info = batch.reset(seed=3)
    for _ in range(moves):
        observations, _, _, _, info = batch.step(ppo.act(observations[:, :266], info["action_mask"]))
    return batch, observations, info["action_mask"]


def mean_rank(hands):
    return (hands[hands >= 0] % 13 + 1).mean()


def test_master_is_small_and_wins_more_than_ppo():
    assert Tens.built_ins.trained["master"].stat().st_size < 2e6
    master, ppo = evaluate(["master", "ppo"], "tens", games=2000, against="greedy", num_players=4, rounds=1).agents[:2]
    assert master.win_rate > 0.38 and ppo.win_rate < 0.32


def test_master_takes_more_risks_when_it_is_behind():
    batch, _, _ = opening(500)
    passes = {}
    for lead in (-150, 150):
        state = batch.get_state()
        state["rounds"], state["round"], state["totals"] = 10, 9, 0
        state["totals"][np.arange(500), state["mover"]] = lead
        observations, info = TensBatch(500, 2).observe(state)
        passes[lead] = (load("master", "tens").act(observations, info["action_mask"]) == 0).mean()
    assert passes[-150] > passes[150] + 0.3  # it waits for a full house


@pytest.mark.parametrize("players", [2, 5])
def test_the_search_plays_legally_and_sees_nothing_hidden(players):
    _, observations, masks = opening(6, "history", players, moves=2 * players)
    live = masks.any(axis=1)
    agent = load("master-search@16", "tens")
    twin = pickle.loads(pickle.dumps(agent))
    actions = agent.act(observations[live], masks[live])
    other_world = TensBatch(live.sum(), players, rounds=1, observation="history")
    seen, info = other_world.observe(sample_states(observations[live], 1))
    assert live.sum() > 2 and masks[live][np.arange(live.sum()), actions].all()
    assert (twin.act(seen, info["action_mask"]) == actions).all()


def test_guesses_that_are_weighed_by_the_moves_come_closer_to_the_real_hand():
    """A player lays its high cards first, so what it keeps is lower than a hand drawn at random."""
    batch, observations, masks = opening(100, "history", moves=2)
    policy, rng, state = load("ppo", "tens"), np.random.default_rng(0), batch.get_state()
    real, weighed, plain = [], [], []
    for row in np.flatnonzero(masks.any(axis=1)):
        real.append(mean_rank(state["hands"][row, 1 - state["mover"][row]]))
        weighed.append(mean_rank(likely_states(policy, observations[row], 32, rng)["hands"][:, 1]))
        plain.append(mean_rank(likely_states(policy, observations[row, :266], 32, rng)["hands"][:, 1]))
    assert np.mean(real) < np.mean(weighed) < np.mean(plain) - 0.1  # it would equal `plain` without the weights


def test_exploit_finds_a_planted_weakness(tally, tmp_path):
    margins = {}
    for name in ("hoarder", "greedy"):
        code, out, _ = tally("exploit", name, "--steps", 1, "--games", 200, "--out", tmp_path / name, "--json")
        result = json.loads(out)
        low, high = result["margin_ci95"]
        assert code == 0 and low < result["margin"] < high
        margins[name] = result["margin"]
    assert margins["hoarder"] > margins["greedy"] + 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["nobody"], "nobody"), (["tens-first"], "tens-first"), (["greedy", "--players", 9], "num_players")],
)
def test_exploit_refuses_bad_input_before_it_trains(tally, tmp_path, arguments, cause):
    code, _, err = tally("exploit", *arguments, "--out", tmp_path / "run")
    assert code and cause in err and not (tmp_path / "run").exists()
