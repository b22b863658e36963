"""Stable-Baselines3's algorithms in our run loop, and models that go both ways."""

import json
import os
import signal
import sys

import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import SubprocVecEnv

import survey
from helpers import TINY, python, same, trainer
from tally_agents import TallyError, evaluate, load, make_vec_env, train
from tally_agents.api.configs import load_config
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env import sample_actions

ARGUMENTS = {"n_steps": 32, "batch_size": 256, "n_epochs": 1, "learning_rate": "lin_1e-2"}
SB3_RUN = {key: value for key, value in TINY.items() if key != "ppo"} | {"algorithm": "sb3_contrib:MaskablePPO"}
MASKABLE = SB3_RUN | {"algorithm_args": ARGUMENTS}
STILL = {"total_timesteps": 1, "n_envs": 8, "evaluation": {"games": 2}}
WITHOUT_US = """
import sys
sys.modules.update(dict.fromkeys(["tally_env", "tally_agents"]))
import numpy as np, sb3_contrib
seen = np.load("seen.npz")
for name in sys.argv[1:]:
    model = sb3_contrib.MaskablePPO.load(name)
    masks = seen["masks"] if model.observation_space.shape == (21,) else None
    observations = seen["observations"] if masks is not None else np.zeros((1, *model.observation_space.shape))
    print(model.predict(observations, action_masks=masks, deterministic=True)[0].tolist())
"""


class Subclass(MaskablePPO):
    def train(self):
        super().train()
        self.logger.record("train/own", 1)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(MASKABLE, tmp_path_factory.mktemp("sb3"))


def weights(folder):
    return read_checkpoint(Run(folder).latest).section("policy")


def moves(spec):
    return load(spec).act(*survey.positions("fifteen"))


def test_the_library_opens_our_zips_without_us_and_plays_our_moves(run, fifteen_run, tally):
    subsets = train(MASKABLE, "subsets", changes={"env.action_mode": "subset", "total_timesteps": 1})
    assert tally("export", fifteen_run, "ours.zip")[0] == tally("export", fifteen_run, "ours")[0] == 0
    observations, masks = survey.positions("fifteen")
    np.savez("seen.npz", observations=observations, masks=masks != 0)
    played = python("-c", WITHOUT_US, run / "best.zip", run / "latest.zip", "ours.zip", subsets / "best.zip")
    for line, spec in zip(played.splitlines(), (run, Run(run).latest, fifteen_run), strict=False):
        assert same(json.loads(line), moves(spec))


def test_the_schedule_follows_the_whole_run_across_an_interrupt(run, tmp_path):
    with pytest.raises(KeyboardInterrupt, match="1,024 steps"):
        train(MASKABLE, tmp_path, on_evaluation=lambda row: os.kill(os.getpid(), signal.SIGINT))
    saved = read_checkpoint(Run(tmp_path).latest)
    assert same(trainer(load_config(MASKABLE), saved).learner.state(), saved.section("optimizer"))
    train(MASKABLE, tmp_path, resume=True)
    for folder in (run, tmp_path):
        assert [row["learning_rate"] for row in Run(folder).progress()] == [0.005, 0]
    assert MaskablePPO.load(tmp_path / "latest.zip").num_timesteps == 2048


def test_a_seed_gives_the_same_run_however_often_it_is_evaluated(run, tmp_path):
    assert same(weights(train(MASKABLE, tmp_path, changes={"evaluation.every": 2048})), weights(run))


def test_it_learns_and_plays_itself(tmp_path):
    run = train("fifteen-sb3", tmp_path / "a", changes={"total_timesteps": 60_000, "evaluation.games": 2})
    assert evaluate([run, "random"], games=500).agents[0].mean > 1250
    changes = {"total_timesteps": 1024, "n_envs": 32, "evaluation.games": 2, "self_play.opponents": {"snapshots": 1}}
    assert evaluate([train("tens-sb3", tmp_path / "b", changes=changes), "random"], games=2).agents[0].illegal == 0


@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        ("stable_baselines3:PPO", {"n_steps": 16, "policy_kwargs": {"net_arch": [16], "activation_fn": "ELU"}}),
        ("stable_baselines3:A2C", {"policy_kwargs": {"optimizer_class": "torch.optim:SGD"}}),
        ("stable_baselines3:DQN", {"buffer_size": 4096}),
        ("sb3_contrib:QRDQN", {"buffer_size": 4096, "policy_kwargs": {"n_quantiles": 3}}),
        ("sb3_contrib:TRPO", {"n_steps": 16}),
        ("sb3_contrib:RecurrentPPO", {"n_steps": 16, "n_epochs": 1, "policy_kwargs": {"lstm_hidden_size": 4}}),
        ("sb3_contrib:ARS", {"n_delta": 4, "zero_policy": False, "delta_std": 1}),
    ],
)
def test_the_other_algorithms_train_without_masks_resume_and_play_as_their_zips(tmp_path, algorithm, arguments):
    config = SB3_RUN | {"algorithm": algorithm, "algorithm_args": arguments, "total_timesteps": 512}
    with pytest.raises(TallyError, match="set masking: false"):
        train(config, tmp_path)
    before = weights(train(config := config | {"masking": False, "illegal_penalty": 5}, tmp_path))
    train(config, tmp_path, changes={"total_timesteps": Run(tmp_path).steps_saved() + 1024}, resume=True)
    assert not same(before, weights(tmp_path))
    result = evaluate([tmp_path, tmp_path / "best.zip", "random"], games=20, allow_pickle=True)
    assert result.agents[0].mean == result.agents[1].mean


@pytest.mark.parametrize("algorithm", [DQN, QRDQN])
def test_a_resumed_off_policy_run_refills_its_buffer_before_it_trains(tmp_path, monkeypatch, algorithm):
    arguments = {"learning_starts": 1500, "buffer_size": 4096}
    arguments |= {"policy_kwargs": {"n_quantiles": 2}} if algorithm is QRDQN else {}
    name = f"{algorithm.__module__}:{algorithm.__name__}"
    config = SB3_RUN | {"algorithm": name, "algorithm_args": arguments, "masking": False, "total_timesteps": 1600}
    train(config, tmp_path)
    held = []
    monkeypatch.setattr(algorithm, "train", lambda model, **_: held.append(model.replay_buffer.size() * model.n_envs))
    train(config, tmp_path, changes={"total_timesteps": 3600}, resume=True)
    assert 1500 <= held[0] < 1800
    saved = algorithm.load(tmp_path / "latest.zip")
    assert (saved.learning_starts, saved.gradient_steps) == (1500, 1)


def test_ars_with_several_episodes_counts_the_steps_that_it_plays(tmp_path):
    arguments = {"n_delta": 1, "n_eval_episodes": 8, "learning_rate": "lin_1"}
    changes = {"algorithm": "sb3_contrib:ARS", "masking": False, "n_envs": 8, "total_timesteps": 4000}
    run = Run(train(SB3_RUN | changes | {"algorithm_args": arguments}, tmp_path))
    first, second, *_ = run.progress()
    assert second["learning_rate"] == pytest.approx(1 - first["timesteps"] / 4000)
    assert ARS.load(tmp_path / "latest.zip").num_timesteps == run.steps_saved() >= 4000


def test_a_users_subclass_trains_and_a_strangers_run_imports_nothing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    assert Run(train(MASKABLE | {"algorithm": "mine:Subclass"}, tmp_path / "a")).progress()[-1]["own"] == 1
    monkeypatch.setattr(sys.modules[__name__], "Activation", torch.nn.ELU, raising=False)
    train(MASKABLE, tmp_path / "b", changes={"algorithm_args.policy_kwargs": {"activation_fn": "mine:Activation"}})
    for folder in (tmp_path / "a", tmp_path / "b"):
        with pytest.raises(TallyError, match="importing that runs code"):
            load(folder)
        assert load(folder, allow_import=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithm": "stable_baselines3:SAC", "algorithm_args": None, "masking": False}, "only supports"),
        ({"algorithm": "sb3_contrib:MaskedPPO"}, "did you mean 'MaskablePPO'"),
        ({"algorithm": "stable_baselines3:get_system_info"}, "is not an algorithm"),
        ({"algorithm_args.n_step": 3}, "n_step"),
        ({"algorithm_args.seed": 3}, "the config's seed"),
        ({"algorithm_args.policy_kwargs": {"net_arch": [8]}}, "disagree"),
        ({"algorithm_args.policy_kwargs": {"width": 8}}, "width"),
        ({"algorithm_args.policy_kwargs": {"activation_fn": "Tan"}}, "did you mean 'Tanh'"),
        ({"algorithm_args.n_steps": 10**10}, "a rollout"),
        ({"policy.kind": "lstm"}, "builds its own network"),
        ({"ppo.gamma": 0.5}, "ppo has no effect"),
        ({"policy.freeze": ["body"]}, "matches none"),
        ({"policy.freeze": ["*"]}, "nothing to train"),
    ],
)
def test_what_cannot_work_is_named_before_anything_is_written(tmp_path, changes, message):
    with pytest.raises((TallyError, MemoryError), match=message):
        train(MASKABLE, tmp_path / "run", changes=changes)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "learner", [{"ppo": {"n_steps": 8}}, {"algorithm": MASKABLE["algorithm"], "algorithm_args": {"n_steps": 8}}]
)
def test_a_zip_is_fine_tuned_with_its_body_frozen(tmp_path, learner):
    model = MaskablePPO("MlpPolicy", make_vec_env("TallyFifteen-v0"))
    model.save(tmp_path / "model.zip")
    config = STILL | learner | {"init": str(tmp_path / "model.zip"), "policy": {"freeze": ["mlp_extractor"]}}
    after = weights(run := train(config | {"total_timesteps": 128}, tmp_path / "run"))
    for key, before in model.policy.state_dict().items():
        assert same(before, after[key]) == key.startswith("mlp_extractor")
        np.testing.assert_allclose(before, after[key], atol=0.02)
    assert load_config(Run(run).config_file).policy.activation == "tanh"
    train(config | {"total_timesteps": 256}, run, resume=True)


def test_another_kind_of_zip_can_only_start_its_own_algorithm(tmp_path):
    DQN("MlpPolicy", make_vec_env("TallyFifteen-v0"), buffer_size=1).save(tmp_path / "dqn.zip")
    config = STILL | {"init": str(tmp_path / "dqn.zip")}
    with pytest.raises(TallyError, match="only its own algorithm"):
        train(config, tmp_path / "run", allow_pickle=True)
    config |= {"algorithm": "stable_baselines3:DQN", "masking": False}
    with pytest.raises(TallyError, match="has a different network"):
        train(config, tmp_path / "run", allow_pickle=True)
    run = train(config | {"policy": {"layers": [64, 64]}}, tmp_path / "run", allow_pickle=True)
    assert same(moves(run), load(tmp_path / "dqn.zip", allow_pickle=True).act(*survey.positions("fifteen")))


def test_export_refuses_other_kinds_and_other_files(tally, run, fifteen_run, tmp_path):
    (tmp_path / "mine.zip").write_bytes((run / "best.zip").read_bytes())
    for arguments, cause in {
        ("ppo", "a.zip"): "policy.kind 'afterstate'",
        ("champion", "a.zip"): "policy.kind 'afterstate'",
        ("greedy", "a.zip"): "none of these",
        (fifteen_run, "model.onnx"): "not .onnx",
        (fifteen_run, "mine.zip"): "holds something else",
        (fifteen_run, run / "best.zip"): "belongs to the folder",
    }.items():
        code, _, err = tally("export", *arguments)
        assert code == 1 and cause in err
    assert not (tmp_path / "a.zip").exists()


def test_compare_takes_zips_beside_runs_or_alone(tally, run):
    groups = json.loads(tally("compare", run, f"zip={run}/best.zip", "--games", 20, "--json", "--report", "r.html")[1])
    assert len({group["iqm"] for group in groups["groups"]}) == 1 and len(groups["groups"]) == 2
    MaskablePPO("MlpPolicy", make_vec_env("Tens-v1")).save("tens.zip")
    assert "Wins (%) against greedy" in tally("compare", "tens.zip", "--games", 4)[1]


def test_make_vec_env_takes_the_librarys_arguments(tmp_path):
    monitor = {"monitor_dir": tmp_path / "logs", "monitor_kwargs": {"info_keywords": ("score",)}}
    env = make_vec_env(env_id="TallyFifteen-v0", n_envs=4, seed=0, env_kwargs={"board_size": 8}, **monitor)
    env.reset()
    for _ in range(30):
        env.step(sample_actions(env.action_masks(), 0))
    env.close()
    results = load_results(tmp_path / "logs")
    assert len(results) == env.episodes.finished > 4 and same(results["r"], results["score"]) and env.batch.slots == 8
    assert make_vec_env("Tens-v1").num_envs == 1
    for name, value in {"vec_env_cls": SubprocVecEnv, "wrapper_class": abs, "monitor_kwargs": {"x": 1}}.items():
        with pytest.raises(TallyError, match=f"{name}.* or use stable_baselines3"):
            make_vec_env("TallyFifteen-v0", **{name: value})
