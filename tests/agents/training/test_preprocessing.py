"""`policy.normalize` and `policy.frame_stack`: a policy plays anywhere from the inputs that it was trained on."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from helpers import TINY, python, same, trainer
from tally_agents import TallyError, evaluate, load, make_vec_env, reference_positions, train
from tally_agents.api.configs import load_config
from tally_agents.api.export import export
from tally_agents.envs.preprocessing import RunningStatistics
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env import sample_actions
from tally_env.core import players

BOTH = {"policy.normalize": True, "policy.frame_stack": 3}
SB3 = {"algorithm": "sb3_contrib:MaskablePPO", "ppo": None, "algorithm_args": {"n_steps": 16, "n_epochs": 1}}
SB3_DQN = {"algorithm": "stable_baselines3:DQN", "ppo": None, "masking": False}
SELF_PLAY = {"game": "tens", "self_play": {"seats": "all", "table_sizes": [2, 3]}}


def scores(agent, **options):
    return list(evaluate({"it": agent}, baseline="none", games=40, **options).scores["it"])


def test_the_statistics_are_those_of_all_the_batches_and_a_constant_entry_is_ignored():
    batches = np.random.default_rng(0).normal(3, 2, (5, 20, 4)).astype(np.float32)
    batches[..., 0] = 0.625
    statistics = RunningStatistics(4)
    for batch in batches:
        statistics.update(batch)
    assert statistics.mean == pytest.approx(batches.mean(axis=(0, 1)), rel=1e-5)
    assert statistics.variance == pytest.approx(batches.var(axis=(0, 1)), rel=1e-5)
    assert statistics.standardised(np.full((1, 4), 1000.0)).tolist() == [[0, 10, 10, 10]]


@pytest.mark.parametrize("changes", [BOTH, BOTH | SELF_PLAY, {"policy.frame_stack": 2, "game": "tens"}])
def test_the_agent_gives_its_network_the_inputs_that_training_does(changes, monkeypatch):
    made = trainer(load_config(TINY, changes))
    made.update()
    monkeypatch.setattr(RunningStatistics, "update", lambda *_: None)
    episodes, agent, network = made.episodes, made.agent(), made.learner.network
    episodes.reset(1)
    ids = players.new_ids(32, 8)
    finished_before = episodes.finished
    for step in range(300 if changes.get("game") else 40):
        masks = episodes.masks()
        actions = agent.act(episodes.episodes.observations, masks, ids=ids[np.arange(32), episodes.seats])
        with torch.no_grad():
            logits = network(episodes.observations, masks)[0].numpy()
        assert logits[np.arange(32), actions] == pytest.approx(logits.max(axis=1), abs=1e-6)
        finished = episodes.step(sample_actions(masks, step)).finished
        ids[finished] = players.new_ids(len(finished), 8)
    assert episodes.finished > finished_before


@pytest.mark.parametrize(
    "changes",
    [
        BOTH,
        BOTH | {"policy.kind": "lstm"},
        BOTH | {"algorithm": "dqn", "ppo": None},
        BOTH | {"game": "tens", "self_play": {}, "evaluation.games": 4},
        {"policy.normalize": True, "env.action_mode": "tap"},
        BOTH | SB3,
        BOTH | SB3_DQN,
    ],
)
def test_the_statistics_survive_a_resume_and_a_warm_start(changes, tmp_path):
    changes |= {"total_timesteps": 1024}
    run = Run(train(TINY, tmp_path / "run", changes=changes))
    before = read_checkpoint(run.latest).section("policy")["normalize.count"].item()
    train(TINY, run.folder, changes={"total_timesteps": 2048}, resume=True)
    assert before == 1024 + 32 and read_checkpoint(run.latest).section("policy")["normalize.count"].item() == 2048 + 32

    has_zip = ":" in changes.get("algorithm", "")
    init = run.folder / "best.zip" if has_zip else run.best
    config = load_config(TINY, {key: changes[key] for key in changes if not key.startswith("policy")})
    settings = config.model_dump(exclude={"policy"}) | {"init": str(init), "policy": {"layers": [16]}}
    if changes.get("algorithm") != SB3_DQN["algorithm"]:  # whose zip has to be unpickled
        assert same(trainer(load_config(settings)).network.weights(), read_checkpoint(run.best).section("policy"))
    if has_zip:
        assert scores(init) == scores(run.folder)


def test_such_a_policy_plays_without_torch_and_pickles(tmp_path):
    run = train(TINY, tmp_path / "run", changes=BOTH)
    code = f"import sys, tally_agents; tally_agents.evaluate({str(run)!r}, games=4); print('torch' in sys.modules)"
    assert python("-c", code).strip() == "False"
    assert scores(pickle.loads(pickle.dumps(load(run)))) == scores(run)
    with pytest.raises(TallyError, match="cannot be exported"):
        export(str(run), tmp_path / "model.zip")


def test_stable_baselines3_plays_a_runs_zip_with_the_statistics_beside_it(tmp_path):
    run = train(TINY, tmp_path / "run", changes=BOTH | SB3)
    games = make_vec_env("TallyFifteen-v0", 8, seed=0)
    env = VecFrameStack(VecNormalize.load(run / "best.vecnormalize.pkl", games), 3)
    model, agent, observations = MaskablePPO.load(run / "best.zip"), load(run), env.reset()
    for _ in range(5):
        actions, _ = model.predict(observations, action_masks=games.action_masks(), deterministic=True)
        assert same(actions, agent.act(games.episodes.observations, games.action_masks(), ids=np.arange(8)))
        observations = env.step(actions)[0]


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_a_run_begins_as_a_vecnormalize_model_plays(algorithm, tmp_path):
    env = VecNormalize(make_vec_env("TallyFifteen-v0", 8, seed=0), clip_obs=1.5, epsilon=0.01)
    options = {"n_steps": 16} if algorithm is MaskablePPO else {}
    algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [16]}, seed=0, **options).learn(256).save(tmp_path / "a.zip")
    env.save(tmp_path / "statistics.pkl")
    spec = f"{tmp_path / 'a.zip'}@{tmp_path / 'statistics.pkl'}"
    changes = {"init": spec} | (SB3_DQN | {"policy.layers": [16]} if algorithm is DQN else {})
    agent = trainer(load_config(TINY, changes), allow_pickle=True).agent()
    observations, masks, _ = (array[:500] for array in reference_positions())
    assert same(agent.act(observations, masks), load(spec, allow_pickle=True).act(observations, masks))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"policy.normalize": True, "policy.kind": "afterstate"}, "does not support policy.normalize"),
        ({"policy.frame_stack": 2, "algorithm": "td", "ppo": None}, "does not support policy.normalize"),
        ({"policy.normalize": True, "policy.kind": "cards", "game": "tens"}, "reads the cards"),
        ({"policy.frame_stack": 2, "env.action_mode": "tap"}, "keeps a memory"),
        ({"policy.frame_stack": 0}, "policy.frame_stack"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_a_folder_is_made(changes, message, tmp_path):
    with pytest.raises(TallyError, match=message):
        train(TINY, tmp_path / "run", changes=changes)
    assert not (tmp_path / "run").exists()


def test_a_stacking_policy_is_an_opponent(tmp_path):
    agent = load(train(TINY, tmp_path / "run", changes=BOTH | {"game": "tens", "evaluation.games": 4}))
    envs = gym.make_vec("Tens-v1", 4, opponents=agent, on_illegal="raise")
    info = envs.reset(seed=0)[1]
    for step in range(20):
        info = envs.step(sample_actions(info["action_mask"], step))[4]
    assert len(agent.states) == 4 * 3
