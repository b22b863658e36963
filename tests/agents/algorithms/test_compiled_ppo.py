"""PPO inside the engine. `tests/agents/compiled/test_gradients.py` holds its gradient to torch's."""

import json
import os
import shutil
import signal

import numpy as np
import pytest

import survey
from helpers import FIXTURES, python, same, trainer
from tally_agents import TallyError, evaluate, load, train
from tally_agents.algorithms.ppo.compiled.advantages import estimate
from tally_agents.algorithms.ppo.compiled.decisions import DECISION
from tally_agents.algorithms.ppo.compiled.sampling import sample_moves
from tally_agents.algorithms.ppo.settings import PPOSettings
from tally_agents.api.configs import config_of_run, load_config
from tally_agents.envs.afterstates import Moves
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run

SHORT = {
    "total_timesteps": 12_000,
    "n_envs": 750,
    "policy": {"kind": "afterstate", "layers": [20, 10]},
    "ppo": {"n_steps": 4, "batch_size": 700, "learning_rate": 0.01, "prune_below": 0.05},
    "evaluation": {"every": 6_000, "games": 20},
}
TENS = {"game": "tens", "env.num_players": 2, "env.rounds": 2}
GAMES = pytest.mark.parametrize("game", [{}, TENS], ids=["fifteen", "tens"])
OTHER_VALUES = {
    "n_steps": 2,
    "batch_size": 300,
    "n_epochs": 1,
    "learning_rate": 0.02,
    "final_learning_rate": 0.005,
    "gamma": 0.9,
    "gae_lambda": 0.2,
    "clip_range": 0.01,
    "ent_coef": 0.2,
    "final_ent_coef": 0.2,
    "vf_coef": 3,
    "max_grad_norm": 0.01,
    "reward_scale": 0.02,
    "prune_below": 0,
    "optimizer": "muon",
    "learner": "torch",
}


def weights_after(changes):
    made = trainer(load_config(SHORT, changes))
    while made.timesteps < made.config.total_timesteps:
        made.update()
    return made.network.weights()


def test_the_quick_config_reaches_99_percent_without_torch(tmp_path):
    code = "import sys, tally_agents; tally_agents.train('fifteen-quick', 'run'); print('torch' in sys.modules)"
    assert python("-c", code, cwd=tmp_path).strip() == "False"
    assert evaluate([tmp_path / "run", "random"], games=50_000).agents[0].mean > 1621.5


def test_it_learns_tens_from_every_seat(tmp_path):
    learner = trainer(load_config(SHORT, TENS | {"self_play.table_sizes": [3]})).learner
    records = learner.collect().records
    seats = records["trajectory"][records["num_moves"] > 0] % learner.rollout.env.seats
    assert len(seats) == 4 * 750 and set(seats) == {0, 1, 2}

    changes = {"total_timesteps": 200_000, "evaluation.games": 2}
    untrained = train("tens-ppo", tmp_path / "untrained", changes=changes | {"total_timesteps": 1})
    trained = train("tens-ppo", tmp_path / "trained", changes=changes)
    result = evaluate(trained, against=untrained, games=1000)
    assert next(row for row in result.agents if "trained" in row.name).win_rate > 0.55


@pytest.mark.parametrize(("gamma", "gae_lambda"), [(1.0, 0.3), (0.9, 0.8), (0.5, 0.0), (0.7, 1.0)])
def test_the_advantages_are_gaes_along_each_seats_own_decisions(gamma, gae_lambda):
    rng, length = np.random.default_rng(0), 7
    rewards, values, draw_effects = rng.normal(size=(3, 2, length))  # by seat and decision
    earned = np.cumsum(rewards, axis=1)
    records = np.zeros((length + 1, 2), DECISION)  # the seats take turns
    records["trajectory"], records["scale"], records["num_moves"] = [0, 1], 2, 1
    records["value"][:length] = (earned - rewards + values).T
    records["earned"][:length], records["draw_effect"][:length] = earned.T, draw_effects.T
    records["num_moves"][length, 0], records["value"][length, 0] = 0, earned[0, -1]  # the episode of seat 0 ends
    records["value"][length, 1] = earned[1, -1] + 5  # and seat 1 has another decision, with a value of 5
    estimates = estimate(records.ravel(), 2, gamma, gae_lambda)

    next_values = np.column_stack([values[:, 1:], [0, 5]])
    td_errors = rewards + gamma * next_values - values - draw_effects
    discounts = (gamma * gae_lambda) ** np.arange(length)
    expected = np.array([td_errors[:, t:] @ discounts[: length - t] for t in range(length)])
    np.testing.assert_allclose(2 * estimates.advantages.reshape(-1, 2)[:length], expected, atol=1e-5)
    np.testing.assert_allclose(2 * estimates.returns.reshape(-1, 2)[:length], expected + draw_effects.T, atol=1e-5)
    assert np.flatnonzero(estimates.is_waiting).tolist() == [2 * length + 1]


@GAMES
def test_every_decision_is_learnt_from_once_even_if_its_successor_is_in_the_next_rollout(game, monkeypatch):
    learner, sizes = trainer(load_config(SHORT, game | {"ppo.n_steps": 1, "ppo.n_epochs": 1})).learner, []
    learn = learner._learn
    monkeypatch.setattr(learner, "_learn", lambda *args: sizes.append(len(args[2].indices)) or learn(*args))
    for _ in range(10):
        learner.update(0.0)
    (waiting,) = learner.waiting
    assert sum(sizes) + len(waiting.records) == 10 * 750
    assert len(set(waiting.records["trajectory"])) == len(waiting.records)


def test_moves_are_sampled_from_the_softmax_and_the_kept_ones_stand_for_the_rest():
    games, probabilities = 40_000, np.array([0.02, 0.6, 0.005, 0.3, 0.075])
    logits = np.tile(np.log(probabilities, dtype=np.float32), games)
    offsets, scales = 5 * np.arange(games + 1), np.full(games, 2, np.float32)
    actions, inputs = np.tile(np.arange(5), games), np.zeros((5 * games, 1), np.int16)
    moves = Moves(offsets, np.zeros(games, np.int64), scales, actions, inputs, baselines=logits / 2)
    choice = sample_moves(moves, logits / 4, 2.0, 0.1, 0)  # the baseline and the output each give half of a logit
    np.testing.assert_allclose(np.bincount(choice.actions) / games, probabilities, atol=0.006)
    assert same(actions[choice.kept[choice.offsets[:-1]]], choice.actions)
    np.testing.assert_allclose(np.bincount(choice.kept % 5, np.exp(choice.log_weights)) / games, 1, atol=0.08)
    assert len(choice.kept) < 3.2 * games


def test_each_setting_changes_what_is_learnt():
    assert OTHER_VALUES.keys() == PPOSettings.model_fields.keys()
    usual = weights_after({})
    ignored = [key for key, value in OTHER_VALUES.items() if same(weights_after({f"ppo.{key}": value}), usual)]
    assert not ignored and same(weights_after({}), usual)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_frozen_parameters_stay_as_they_were(optimizer):
    changes = {"policy.freeze": ["rater.0", "log_*", "rater.4.bias"], "ppo.optimizer": optimizer}
    before, after = trainer(load_config(SHORT, changes)).network.weights(), weights_after(changes)
    unchanged = {name for name in before if same(before[name], after[name])}
    assert unchanged == {"rater.0.weight", "rater.0.bias", "log_sharpness", "rater.4.bias"}


@GAMES
def test_a_seed_gives_the_same_run_on_any_number_of_threads(game):
    one, three, other = (weights_after(game | changes) for changes in ({}, {"threads": 3}, {"seed": 1}))
    assert same(one, three) and not same(one, other)


def test_subset_mode_learns_what_group_mode_does():
    assert same(weights_after({"env.action_mode": "subset"}), weights_after({}))


@GAMES
def test_it_is_interrupted_resumed_and_compared_like_the_others(game, tally, tmp_path):
    with pytest.raises(KeyboardInterrupt, match="6,000 steps"):
        train(SHORT, "run", changes=game, on_evaluation=lambda row: os.kill(os.getpid(), signal.SIGINT))
    saved = read_checkpoint((run := Run(tmp_path / "run")).latest)
    resumed = trainer(load_config(SHORT, game), saved)
    assert same(resumed.learner.state(), saved.section("optimizer"))
    assert same(resumed.network.weights(), saved.section("policy"))
    train(SHORT, "run", resume=True)
    assert list(run.curve()) == [6_000, 12_000]
    assert {"entropy_loss", "value_loss", "approx_kl", "sharpness", "train_return"} <= run.progress()[-1].keys()
    other = train(SHORT, "other", changes=game | {"ppo.n_epochs": 1})
    groups = json.loads(tally("compare", "run", other, "--games", 4, "--json")[1])["groups"]
    assert {group["name"] for group in groups} == {"ppo.n_epochs=1", "ppo.n_epochs=2"}


def test_a_run_goes_on_with_the_learner_that_began_it(tmp_path):
    in_torch = train(SHORT, tmp_path / "torch", changes={"ppo.learner": "torch", "total_timesteps": 1})
    train(SHORT, in_torch, changes={"total_timesteps": 6_000}, resume=True)
    assert config_of_run(Run(in_torch)).ppo.learner == "torch" and "sharpness" not in Run(in_torch).progress()[-1]

    compiled = train(SHORT, tmp_path / "compiled", changes={"total_timesteps": 1})
    with pytest.raises(TallyError, match="learner"):
        train(SHORT, compiled, changes={"ppo.learner": "torch"}, resume=True)
    with pytest.raises(TallyError, match="cannot move to a GPU"):
        train(SHORT, compiled, changes={"device": "cuda"}, resume=True)


@pytest.mark.parametrize(
    ("device", "learner"), [("cpu", "auto"), ("auto", "auto"), ("cuda:1", "torch"), ("mps", "torch")]
)
def test_any_accelerator_chooses_the_learner_in_torch(device, learner):
    assert load_config(SHORT, {"device": device}).ppo.learner == learner


def test_a_run_from_release_0_1_goes_on_in_torch(tmp_path):
    run = Run(shutil.copytree(FIXTURES / "bf8dbdc" / "fifteen-quick-run", tmp_path / "run"))
    before = read_checkpoint(run.latest)
    train("fifteen-quick", run.folder, changes={"total_timesteps": before.header.timesteps + 1}, resume=True)
    after = read_checkpoint(run.latest)
    assert after.header.timesteps > before.header.timesteps
    assert after.section("optimizer").keys() == before.section("optimizer").keys()


@pytest.mark.parametrize(("game", "init"), [("fifteen", "ppo"), ("fifteen", "td"), ("tens", "champion")])
def test_a_warm_start_begins_by_playing_as_its_agent_does(game, init, tmp_path):
    config = {"game": game, "init": init, "total_timesteps": 1, "n_envs": 8, "evaluation": {"games": 2}}
    run = train(config, tmp_path, changes={"ppo.learning_rate": 1e-12})
    observations, masks = survey.positions(game)
    assert "sharpness" in Run(run).progress()[-1]
    assert same(load(run).act(observations, masks), load(init, game=game).act(observations, masks))


@GAMES
def test_its_agent_samples_from_the_policy_that_it_reports(game, tmp_path):
    run = train(SHORT, tmp_path, changes=game)
    observations, masks = survey.positions(game.get("game", "fifteen"))
    probabilities = load(run).probabilities(observations, masks)
    row = probabilities.max(axis=1).argmin()
    actions = load(run, sample=True).act(observations[[row] * 4000], masks[[row] * 4000])
    np.testing.assert_allclose(np.bincount(actions, minlength=masks.shape[1]) / 4000, probabilities[row], atol=0.03)
    np.testing.assert_allclose((probabilities * masks).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env.action_mode": "tap"}, "whole moves"),
        ({"masking": False}, "needs masking"),
        ({"policy.args": {"a": 1}}, "network of your own"),
        ({"policy.freeze": ["head"]}, "matches none of the parameters: rater.0.weight"),
        ({"policy.freeze": ["*"]}, "nothing to train"),
        (TENS | {"device": "cuda"}, "runs on the CPU"),
        (TENS | {"ppo.learner": "torch"}, "'torch' cannot train"),
        (TENS | {"self_play.objective": "margin"}, "must be 'win'"),
        ({"ppo.n_steps": 10**9}, "memory"),
    ],
)
def test_what_cannot_work_is_named_before_a_folder_is_made(tmp_path, changes, message):
    with pytest.raises((TallyError, MemoryError), match=message):
        train(SHORT, tmp_path / "run", changes=changes)
    assert not (tmp_path / "run").exists()


@GAMES
def test_divergence_stops_the_run(game, tmp_path):
    with pytest.raises(TallyError, match="diverged"):
        train(SHORT, tmp_path, changes=game | {"ppo.learning_rate": 1e30})
