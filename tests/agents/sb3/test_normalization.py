"""A model that was trained under `VecNormalize` plays through its own statistics, or is refused."""

import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import ARS, MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

from helpers import same
from tally_agents import TallyError, load, make_vec_env, train
from tally_agents.api.games import GAMES
from tally_agents.api.sb3_models import names_a_zip
from tally_agents.sb3.normalization import ObservationGrid
from tally_agents.sb3.zips import fits
from tally_env import sample_actions

FIFTEEN, TENS = "TallyFifteen-v0", "Tens-v1"
OPTIONS = {
    MaskablePPO: {"n_steps": 16, "batch_size": 16, "n_epochs": 1},
    DQN: {"buffer_size": 256},
    ARS: {"n_delta": 1, "zero_policy": False},
}
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(algorithm=MaskablePPO, seed=1, n_envs=8, env_id=FIFTEEN, callback=None, **wrapper_options):
    env = VecNormalize(make_vec_env(env_id, n_envs), **wrapper_options)
    model = algorithm("MlpPolicy", env, seed=seed, device="cpu", policy_kwargs={"net_arch": [8]}, **OPTIONS[algorithm])
    return model.learn(16 * n_envs, callback), env


def positions(env_id=FIFTEEN):
    observations, info = gym.make_vec(env_id, 100).reset(seed=0)
    return observations, info["action_mask"]


def librarys_moves(model, env, env_id=FIFTEEN):
    observations, masks = positions(env_id)
    masking = {"action_masks": masks} if isinstance(model, MaskablePPO) else {}
    return model.predict(env.normalize_obs(observations), deterministic=True, **masking)[0]


def moves(spec, env_id=FIFTEEN):
    return load(spec, "tens" if env_id == TENS else "fifteen", allow_pickle=True).act(*positions(env_id))


@pytest.mark.parametrize(
    ("algorithm", "n_envs", "env_id"),
    [
        (MaskablePPO, 8, FIFTEEN),
        (MaskablePPO, 1, FIFTEEN),
        (MaskablePPO, 8, TENS),
        (DQN, 8, FIFTEEN),
        (ARS, 1, FIFTEEN),
    ],
)
def test_a_zip_is_refused_until_its_statistics_are_named(algorithm, n_envs, env_id):
    model, env = trained(algorithm, n_envs=n_envs, env_id=env_id)
    model.save("model.zip")
    env.save("my_norm.pkl")
    for spec in ("model.zip", "model.zip@none"):
        with pytest.raises(TallyError, match=r"VecNormalize.*model\.zip@statistics\.pkl"):
            moves(spec, env_id)
    for spec in ("model.zip@my_norm.pkl", Path("model.zip@my_norm.pkl"), model):
        assert same(moves(spec, env_id), librarys_moves(model, env, env_id))


@pytest.mark.parametrize("name", ["vecnormalize.pkl", "model/vecnormalize.pkl"])
def test_only_a_paired_file_is_opened_and_only_with_permission(name):
    class Marker:
        def __reduce__(self):
            return Path("ran").touch, ()

    model, env = trained()
    model.save("model.zip")
    for path in map(Path, [name, "other_norm.pkl", "other/vecnormalize.pkl"]):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(Marker()))
    with pytest.raises(TallyError, match="allow_pickle=True"):
        load("model.zip")
    env.save(name)
    agent = load("model.zip", allow_pickle=True)
    for one in (agent, pickle.loads(pickle.dumps(agent))):
        assert same(one.act(*positions()), librarys_moves(model, env))
    assert not Path("ran").exists()


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_each_checkpoint_of_the_callback_gets_its_own_statistics(algorithm):
    trained(algorithm, callback=CheckpointCallback(4, ".", "m", save_vecnormalize=True))[1].save("vecnormalize.pkl")
    for steps in (32, 64):
        env = VecNormalize.load(f"m_vecnormalize_{steps}_steps.pkl", make_vec_env(FIFTEEN))
        assert same(moves(f"m_{steps}_steps.zip"), librarys_moves(algorithm.load(f"m_{steps}_steps.zip"), env))
    with pytest.raises(TallyError, match="does not hold the statistics"):
        moves("m_32_steps.zip@vecnormalize.pkl")


@pytest.mark.parametrize(
    ("algorithm", "n_envs", "env_id"),
    [(MaskablePPO, 8, FIFTEEN), (MaskablePPO, 1, FIFTEEN), (MaskablePPO, 8, TENS), (DQN, 8, FIFTEEN)],
)
def test_another_models_statistics_are_refused(algorithm, n_envs, env_id):
    trained(algorithm, 1, n_envs, env_id)[0].save("first.zip")
    for options in ({}, {"norm_obs": False}):
        trained(algorithm, 2, n_envs, env_id, **options)[1].save("vecnormalize.pkl")
        for spec in ("first.zip", "first.zip@vecnormalize.pkl"):
            with pytest.raises(TallyError, match=r"vecnormalize\.pkl does not hold the statistics that first"):
                moves(spec, env_id)


def test_statistics_from_the_same_step_must_match_exactly():
    model, env = trained()
    model.save("model.zip")
    env.obs_rms.mean += 0.005 * np.sqrt(env.obs_rms.var)  # as near as those of another seed, after a long run
    env.save("vecnormalize.pkl")
    with pytest.raises(TallyError, match="does not hold the statistics"):
        moves("model.zip")


def test_statistics_that_moved_a_little_before_they_were_saved_are_accepted():
    def play(steps):
        for step in range(steps):
            env.step(sample_actions(env.venv.action_masks(), step))

    model, env = trained(clip_obs=1.5)
    play(1000)
    model.learn(16)
    play(5)
    model.save("model.zip")
    env.save("vecnormalize.pkl")
    assert same(moves("model.zip"), librarys_moves(model, env))


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN, ARS])
def test_a_model_whose_rewards_alone_were_normalised_needs_no_file(algorithm):
    model, env = trained(algorithm, norm_obs=False)
    model.save("model.zip")
    env.save("own.pkl")
    trained()[1].save("vecnormalize.pkl")
    for spec in ("model.zip", "model.zip@own.pkl", "model.zip@none", model, algorithm.load("model.zip")):
        assert same(moves(spec), librarys_moves(model, env))
    with pytest.raises(TallyError, match="does not hold the statistics"):
        moves("model.zip@vecnormalize.pkl")


@pytest.mark.parametrize("norm_obs", [True, False])
def test_a_model_that_was_loaded_with_its_environment_and_saved_again_plays(norm_obs):
    model, env = trained(norm_obs=norm_obs)
    model.save("model.zip")
    MaskablePPO.load("model.zip", env).save("again.zip")
    with pytest.raises(TallyError, match=r"again\.zip@statistics\.pkl.*again\.zip@none"):
        moves("again.zip")
    if not norm_obs:
        assert same(moves("again.zip@none"), librarys_moves(model, env))
    env.save("vecnormalize.pkl")
    assert same(moves("again.zip"), librarys_moves(model, env))


def test_a_live_model_that_has_lost_its_statistics_is_refused():
    model, env = trained()
    model.save("model.zip")
    for other in (None, make_vec_env(FIFTEEN), VecNormalize(make_vec_env(FIFTEEN))):
        with pytest.raises(TallyError, match=r"VecNormalize\.load"):
            load(MaskablePPO.load("model.zip", other))
    assert same(moves(MaskablePPO.load("model.zip", env)), librarys_moves(model, env))


def test_a_plain_dqn_is_not_taken_for_a_normalised_one():
    model = DQN("MlpPolicy", make_vec_env(FIFTEEN, 4), buffer_size=64, device="cpu").learn(32)
    model.save("model.zip")
    for spec in ("model.zip", model, DQN.load("model.zip", make_vec_env(FIFTEEN))):
        assert same(moves(spec), model.predict(positions()[0], deterministic=True)[0])


def test_a_bad_file_of_statistics_and_init_get_one_line(tally):
    model, env = trained()
    model.save("model.zip")
    env.save("own.pkl")
    Path("cut.pkl").write_bytes(Path("own.pkl").read_bytes()[:-40])
    Path("list.pkl").write_bytes(pickle.dumps([1]))
    VecNormalize(make_vec_env(TENS)).save("tens.pkl")
    for name, cause in {"cut": "cut off", "list": "not a VecNormalize", "tens": "shape", "gone": "no such"}.items():
        code, _, err = tally("evaluate", f"model.zip@{name}.pkl", "--allow-pickle")
        assert (code, err.count("\n")) == (1, 1) and f"{name}.pkl" in err and cause in err
    with pytest.raises(TallyError, match="trained under VecNormalize, and needs its statistics"):
        train({"init": "model.zip"}, "run", allow_pickle=True)
    for spec in ("model.zip", "model.zip@own.pkl"):
        assert names_a_zip(spec) and fits(spec, GAMES["fifteen"]()) and not fits(spec, GAMES["tens"]())
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fifteen", {}),
        ("fifteen", {"action_mode": "tap", "observation": "board"}),
        ("tens", {"observation": "history"}),
    ],
)
def test_the_grid_from_the_openings_holds_all_game_long(name, options):
    game = GAMES[name](**options)
    grid, env = ObservationGrid(game), make_vec_env({"fifteen": FIFTEEN, "tens": TENS}[name], 16, seed=0, **options)
    env.reset()
    seen = np.vstack([env.step(sample_actions(env.action_masks(), step))[0] for step in range(200)])
    assert len(grid.entries) >= 20 and same(grid.nearest(seen), seen)
