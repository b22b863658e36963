"""The heuristic agents of Tens, tournaments between them, and self-play."""

import json
import shutil

import numpy as np
import pytest

import plain_tens as plain
import tally_agents
from helpers import TINY, same, shares, trainer
from tally_agents import evaluate
from tally_agents.api.configs import load_config
from tally_agents.core.config import SelfPlaySettings
from tally_agents.games.tens import action_features as c
from tally_agents.games.tens.self_play import ShapedBatch
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env import sample_actions
from tally_env.tens import TensBatch, decode
from tally_env.tens.engine import TensRules

SELF_PLAY = TINY | {
    "game": "tens",
    "env": {"num_players": 2},
    "policy": {"kind": "cards", "layers": [16]},
    "self_play": {"table_sizes": [2, 5], "snapshot_every": 512, "pool_size": 3},
}


@pytest.fixture(scope="module")
def tens_run(tmp_path_factory):
    return tally_agents.train(SELF_PLAY, tmp_path_factory.mktemp("tens"))


def positions(players=3):
    """Return observations, masks and states from all stages of a round."""
    batch, rng = TensBatch(60, players), np.random.default_rng(0)
    observations, info = batch.reset(0)
    for step in range(60):
        before = batch.get_state()
        batch.step(sample_actions(info["action_mask"], rng))
        batch.set_state(np.concatenate([before[: step + 1], batch.games[step + 1 :]]))
        observations, info = batch.observe_all()
    return observations, info["action_mask"], batch.games


@pytest.mark.parametrize(("players", "mean", "deviation"), [(2, 83, 43), (4, 62, 63)])
def test_greedy_matches_the_figures_of_an_independent_prototype(players, mean, deviation):
    batch, agent, scores = TensBatch(5000, players, rounds=1), tally_agents.load("greedy", "tens"), 0
    (observations, info), done = batch.reset(0), np.zeros(1, bool)
    while not done.all():
        observations, rewards, done, _, info = batch.step(agent.act(observations, info["action_mask"]))
        scores += rewards
    assert scores.mean() == pytest.approx(mean, abs=2) and scores.std() == pytest.approx(deviation, rel=0.1)


def test_greedy_and_hoarder_follow_their_rules():
    observations, masks, _ = positions()
    greedy, hoarder = (tally_agents.load(name, "tens").act(observations, masks) for name in ("greedy", "hoarder"))
    for view, mask, action, hoarded in zip(map(decode, observations), masks, greedy, hoarder, strict=True):
        hand = view.hand[view.hand >= 0].tolist()
        if view.phase == 0:
            lays = {a: [card for i, card in enumerate(hand) if a >> i & 1] for a in np.flatnonzero(mask)}
            merit = {a: (cards == hand, plain.score(cards) + plain.penalty(cards)) for a, cards in lays.items()}
            assert merit[action] == max(merit.values())
            assert hoarded == (0 if len(hand) == 10 and action != 1023 else action)
        elif plain.worth(hand) % 10:
            unseen = [card for card in range(52) if not (view.laid[card] or view.discards[card] or card in hand)]
            outs = [sum((plain.worth([*hand, new]) - plain.worth([old])) % 10 == 0 for new in unseen) for old in hand]
            assert outs[action - 1024] == max(outs)


def test_action_features_match_plain_sums():
    for observation, mask in zip(*positions()[:2], strict=True):
        view, actions = decode(observation), np.flatnonzero(mask)
        _, rows = c.action_features(observation[None], actions, np.array([0, len(actions)]))
        hand = view.hand[view.hand >= 0].tolist()
        unseen = [card for card in range(52) if not (view.laid[card] or view.discards[card] or card in hand)]
        for action, row in zip(actions, rows, strict=True):
            if action < 1024:
                laid = [card for i, card in enumerate(hand) if action >> i & 1]
                assert (row[c.POINTS], row[c.CARDS]) == (plain.score(laid), len(hand) - len(laid))
                assert row[c.KEPT_PENALTY] == plain.penalty(hand) - plain.penalty(laid)
            elif action < 1034:
                kept = plain.worth(hand) - plain.worth([hand[action - 1024]])
                assert row[c.OUT_PROBABILITY] == pytest.approx(
                    np.mean([(kept + card % 13 + 1) % 10 == 0 for card in unseen])
                )


def test_expert_and_search_beat_greedy():
    for name, games in (("expert", 2000), ("search@16", 600)):
        row = evaluate(name, "tens", games=games, num_players=2).agents[0]
        assert row["margin_ci95"][0] > 0 and row["illegal"] == 0


@pytest.mark.parametrize("players", [2, 5])
def test_an_agent_has_no_edge_over_copies_of_itself(players):
    result = evaluate("expert", "tens", against="expert", games=41, num_players=players, rounds=2)
    assert result.games == {2: 42, 5: 45}[players]
    assert (result.agents[0]["margin"], result.agents[0]["win_rate"]) == pytest.approx((0, 1 / players))
    low, high = evaluate("random", "tens", against="random", games=500, num_players=players).agents[0]["margin_ci95"]
    assert low <= 0 <= high


def test_a_round_robin_rates_the_agents(tally):
    args = ("evaluate", "random", "greedy", "hoarder", "--game", "tens", "--players", 2, "--games", 200)
    random, greedy, hoarder = json.loads(tally(*args, "--json")[1])["agents"]
    assert random["rating_ci95"][1] < hoarder["rating_ci95"][0] < hoarder["rating_ci95"][1] < greedy["rating_ci95"][0]
    assert random["rating"] + greedy["rating"] + hoarder["rating"] == pytest.approx(0)
    assert greedy["versus"]["hoarder"]["margin"] == -hoarder["versus"]["greedy"]["margin"]
    assert "Elo" in tally(*args, "--csv", "out.csv")[1]


def test_a_run_brings_its_own_game_and_refuses_the_other(tally, tens_run, fifteen_run):
    result = json.loads(tally("evaluate", tens_run, "--games", 4, "--json")[1])
    assert (result["game"], result["options"]["num_players"], result["against"]) == ("tens", 2, "greedy")
    for args in ((tens_run, "--game", "fifteen"), (fifteen_run, tens_run), ("expert",)):
        code, _, err = tally("evaluate", *args)
        assert code == 1 and "plays Tens, not Tally Fifteen" in err


@pytest.mark.parametrize("objective", ["margin", "win"])
def test_shaped_rewards_sum_to_the_result_less_a_term_of_the_deal(objective):
    settings = SelfPlaySettings(table_sizes=[2, 3, 8], objective=objective)
    batch, rng = ShapedBatch(TensRules(8, 1), 90, shares("greedy", "random"), settings), np.random.default_rng(0)
    (_, info), done = batch.reset(0), np.zeros(1, bool)
    total = batch.potentials[:, 0].copy()
    while not done.all():
        _, rewards, done, _, info = batch.step(sample_actions(info["action_mask"], rng))
        total += rewards
    tables = [scores[:seats] for scores, seats in zip(info["scores"], np.resize([2, 3, 8], 90), strict=True)]
    margins = [scores[0] - scores[1:].mean() for scores in tables]
    wins = [100 * (scores[0] == scores.max()) / (scores == scores.max()).sum() for scores in tables]
    assert total == pytest.approx(margins if objective == "margin" else wins)


def test_a_round_is_worth_less_to_a_player_who_has_all_but_won():
    batch = ShapedBatch(TensRules(2, 3), 200, shares("greedy"), SelfPlaySettings(table_sizes=[2], objective="win"))
    masks, sizes = batch.reset(0)[1]["action_mask"], []
    start = batch.get_state()
    for lead in (0, 600):
        start["totals"][:, 0] = lead
        batch.set_state(start)
        batch.step(sample_actions(masks, 0))  # this one pays for the lead itself
        sizes.append(np.abs(batch.step(sample_actions(batch.observe_all()[1]["action_mask"], 0)).reward).mean())
    assert sizes[0] > 20 * sizes[1]


def test_the_pool_survives_a_resume(tens_run, tmp_path):
    run = Run(shutil.copytree(tens_run, tmp_path / "run"))
    checkpoint = read_checkpoint(run.latest)
    pool = trainer(load_config(run.config_file), checkpoint).pool
    assert list(pool.snapshots) == [1024, 1536, 2048]  # the last was due, and is taken at once
    assert all(same(pool.snapshots[age], checkpoint.section(f"pool/{age}")) for age in (1024, 1536))
    tally_agents.train(SELF_PLAY, run.folder, resume=True, changes={"total_timesteps": 2560})
    assert same(read_checkpoint(run.latest).section("pool/1024"), checkpoint.section("pool/1024"))


def test_short_self_play_learns_and_is_repeatable(tens_run, tmp_path):
    again = tally_agents.train(SELF_PLAY, tmp_path / "again")
    assert same(*(read_checkpoint(Run(run).latest).tensors for run in (tens_run, again)))
    changes = {"total_timesteps": 30_000, "n_envs": 256, "evaluation.every": 30_000, "ppo.learning_rate": 4e-3}
    run = tally_agents.train(SELF_PLAY, tmp_path / "longer", changes=changes)
    assert evaluate(run, games=200).agents[0]["margin"] > -100  # random play loses by 500
