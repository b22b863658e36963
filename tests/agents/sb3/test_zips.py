import pickle
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack

import tally_agents
from helpers import python, same
from tally_agents import TallyError, evaluate
from tally_agents.api.sb3_models import model_source, zip_source
from tally_agents.games.fifteen.game import Fifteen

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
def test_a_standard_mlp_zip_plays_as_it_was_saved_without_unpickling(tmp_path, monkeypatch, arguments):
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


def test_a_sound_zip_that_cannot_be_played_gets_the_true_reason(tmp_path):
    stacked = VecFrameStack(tally_agents.make_vec_env(ID, 2), 4)
    MaskablePPO("MlpPolicy", stacked, device="cpu").save(tmp_path / "stacked.zip")
    in_a_dict = gym.wrappers.TimeAwareObservation(gym.make(ID, max_episode_steps=99), flatten=False)
    PPO("MultiInputPolicy", in_a_dict, device="cpu").save(tmp_path / "dict.zip")
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    for name, reason in [("stacked", "stacked frames"), ("dict", "Dict observations"), ("other", "a valid zip file")]:
        with pytest.raises(TallyError, match=reason):
            tally_agents.load(tmp_path / f"{name}.zip")


def test_a_model_with_other_observation_bounds_is_refused(tmp_path):
    highs = np.ones(21, np.float32)
    highs[3] = 0.5
    for env in (
        gym.wrappers.NormalizeObservation(gym.make(ID)),
        gym.wrappers.RescaleObservation(gym.make(ID), np.zeros_like(highs), highs),
    ):
        model = PPO("MlpPolicy", env, device="cpu")
        model.save(path := tmp_path / "scaled.zip")
        for spec in (path, model, model.policy):
            with pytest.raises(TallyError, match=r"rescales observations.*write an agent"):
                tally_agents.load(spec)
        with pytest.raises(TallyError, match="rescales observations"):
            tally_agents.train({"init": str(path)}, tmp_path / "run")


@pytest.mark.parametrize("ruin", [torch.nan, torch.inf])
def test_ruined_weights_are_named(tmp_path, ruin):
    model = MaskablePPO("MlpPolicy", gym.make(ID), device="cpu")
    model.policy.action_net.bias.data[0] = ruin
    model.save(path := tmp_path / "model.zip")
    for spec in (path, model):
        with pytest.raises(TallyError, match="NaN or infinite"):
            tally_agents.load(spec)
    with pytest.raises(TallyError, match="NaN or infinite"):
        tally_agents.train({"init": str(path)}, tmp_path / "run")
    assert not (tmp_path / "run").exists()


class OwnMaskablePolicy(MaskableActorCriticPolicy):
    pass


@pytest.mark.parametrize(
    ("algorithm", "policy", "by_default", "on_request"),
    [
        (PPO, "MlpPolicy", True, True),
        (A2C, "MlpPolicy", True, True),
        (TRPO, "MlpPolicy", True, True),
        (RecurrentPPO, "MlpLstmPolicy", True, True),
        (MaskablePPO, "MlpPolicy", False, True),
        (MaskablePPO, OwnMaskablePolicy, False, True),
        (DQN, "MlpPolicy", False, False),
        (ARS, "MlpPolicy", False, False),
    ],
)
def test_a_model_samples_by_default_if_it_was_trained_without_masks(
    tmp_path, algorithm, policy, by_default, on_request
):
    model = algorithm(policy, gym.make(ID), device="cpu", **{"buffer_size": 10} if algorithm is DQN else {})
    model.save(path := tmp_path / "model.zip")
    ids = [np.arange(50)] if algorithm is RecurrentPPO else []
    for sample, expected in {None: by_default, True: on_request, False: False}.items():
        for source in (zip_source(path, True, sample), model_source("model", model, sample)):
            moves = [source.build(Fifteen(), seed).act(*positions(), *ids) for seed in (0, 1)]
            assert (source.samples, not same(*moves), source.is_policy) == (expected, expected, on_request)


def test_the_command_finds_a_users_network_in_the_working_folder(tally, tmp_path):
    (tmp_path / "my_network.py").write_text(OWN_NETWORK)
    score = python("-c", SAVE_WITH_IT, cwd=tmp_path).strip()
    assert score in tally("evaluate", "own.zip", "--games", 20, "--allow-pickle")[1]
