import pickle
import zipfile

import gymnasium as gym
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import tally_agents
from helpers import python, same
from tally_agents import TallyError, evaluate

ID = "TallyFifteen-v0"
OWN_NETWORK = """
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
class Doubled(BaseFeaturesExtractor):
    def __init__(self, space): super().__init__(space, 21)
    def forward(self, observations): return 2 * observations
"""
SAVE_WITH_IT = """
import gymnasium, my_network, sb3_contrib, tally_agents
env, arguments = gymnasium.make("tally_env:TallyFifteen-v0"), {"features_extractor_class": my_network.Doubled}
model = sb3_contrib.MaskablePPO("MlpPolicy", env, policy_kwargs=arguments, seed=0)
model.save("own.zip")
print(f"{tally_agents.evaluate(model, games=20).agents[0].mean:,.1f}")
"""


def positions():
    observations, info = gym.make_vec(ID, 50).reset(seed=0)
    return observations, info["action_mask"]


@pytest.mark.parametrize("arguments", [{}, {"net_arch": {"pi": [8], "vf": [4, 4]}, "activation_fn": torch.nn.ReLU}])
def test_a_stock_zip_plays_as_it_was_saved_without_unpickling(tmp_path, monkeypatch, arguments):
    model = MaskablePPO("MlpPolicy", gym.make(ID), policy_kwargs=arguments, seed=0, device="cpu")
    model.save(tmp_path / "model.zip")
    monkeypatch.setattr("cloudpickle.loads", lambda _: pytest.fail("unpickled"))
    observations, info = gym.make_vec(ID, 50).reset(seed=0)
    expected, _ = model.predict(observations, action_masks=info["action_mask"], deterministic=True)
    assert same(tally_agents.load(tmp_path / "model.zip").act(observations, info["action_mask"]), expected)


def test_other_zips(tmp_path):
    PPO("MlpPolicy", gym.make(ID, action_mode="tap"), seed=0, device="cpu").save(tmp_path / "unmasked.zip")
    assert evaluate(tmp_path / "unmasked.zip", games=2).agents[0]["illegal"] > 0
    DQN("MlpPolicy", gym.make(ID), buffer_size=10, seed=0, device="cpu").save(tmp_path / "dqn.zip")
    with pytest.raises(TallyError, match="allow_pickle=True"):
        evaluate(tmp_path / "dqn.zip")
    assert evaluate(tmp_path / "dqn.zip", games=2, allow_pickle=True).agents[0]["illegal"] > 0
    PPO("MlpPolicy", gym.make("CartPole-v1"), device="cpu").save(tmp_path / "pole.zip")
    with pytest.raises(TallyError, match="not trained on Tally Fifteen"):
        evaluate(tmp_path / "pole.zip")


@pytest.mark.parametrize("algorithm", [A2C, ARS, DQN, PPO, QRDQN, TRPO])
def test_each_algorithm_plays_as_in_its_own_library_live_saved_and_pickled(tmp_path, algorithm):
    options = {DQN: {"buffer_size": 10}, QRDQN: {"buffer_size": 10}, ARS: {"zero_policy": False}}.get(algorithm, {})
    model = algorithm("MlpPolicy", gym.make(ID), seed=0, device="cpu", **options)
    model.save(tmp_path / "model.zip")
    saved, (observations, masks) = tally_agents.load(tmp_path / "model.zip", allow_pickle=True), positions()
    for agent in (tally_agents.load(model), saved, pickle.loads(pickle.dumps(saved))):
        assert same(agent.act(observations, masks), model.predict(observations, deterministic=True)[0])


def test_a_model_trained_under_vec_normalize_plays_with_it_or_says_so(tmp_path):
    env = VecNormalize(tally_agents.make_vec_env(ID, 8))
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=1, device="cpu").learn(256)
    model.save(path := tmp_path / "model.zip")
    observations, masks = positions()
    expected, _ = model.predict(env.normalize_obs(observations), action_masks=masks, deterministic=True)
    with pytest.warns(UserWarning, match="VecNormalize"):
        assert not same(tally_agents.load(path, allow_pickle=True).act(observations, masks), expected)
    env.save(tmp_path / "vec_normalize.pkl")
    with pytest.warns(UserWarning, match="allow_pickle=True"):
        tally_agents.load(path)
    for agent in (tally_agents.load(path, allow_pickle=True), tally_agents.load(model)):
        assert same(agent.act(observations, masks), expected)


def test_a_sound_zip_that_cannot_be_played_gets_the_true_reason(tmp_path):
    stacked = VecFrameStack(tally_agents.make_vec_env(ID, 2), 4)
    MaskablePPO("MlpPolicy", stacked, device="cpu").save(tmp_path / "stacked.zip")
    in_a_dict = gym.wrappers.TimeAwareObservation(gym.make(ID, max_episode_steps=99), flatten=False)
    PPO("MultiInputPolicy", in_a_dict, device="cpu").save(tmp_path / "dict.zip")
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    for name, reason in [("stacked", "stacked frames"), ("dict", "Dict observations"), ("other", "a sound archive")]:
        with pytest.raises(TallyError, match=reason):
            tally_agents.load(tmp_path / f"{name}.zip")
    PPO("MlpPolicy", gym.wrappers.NormalizeObservation(gym.make(ID)), device="cpu").save(tmp_path / "scaled.zip")
    with pytest.warns(UserWarning, match="rescales observations"):
        tally_agents.load(tmp_path / "scaled.zip")


def test_the_command_finds_a_users_network_in_the_working_folder(tally, tmp_path):
    (tmp_path / "my_network.py").write_text(OWN_NETWORK)
    score = python("-c", SAVE_WITH_IT, cwd=tmp_path).strip()
    assert score in tally("evaluate", "own.zip", "--games", 20, "--allow-pickle")[1]


@pytest.mark.filterwarnings("error")
def test_scaling_the_rewards_alone_needs_no_warning(tmp_path):
    env = VecNormalize(tally_agents.make_vec_env(ID, 8), norm_obs=False)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, n_epochs=1, seed=1, device="cpu").learn(64)
    model.save(tmp_path / "model.zip")
    assert same(*(tally_agents.load(one).act(*positions()) for one in (model, tmp_path / "model.zip")))
