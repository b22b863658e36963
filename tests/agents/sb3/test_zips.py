import gymnasium as gym
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import tally_agents
from helpers import same
from tally_agents import TallyError, evaluate

ID = "TallyFifteen-v0"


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
    with pytest.raises(TallyError, match="--allow-pickle"):
        evaluate(tmp_path / "dqn.zip")
    assert evaluate(tmp_path / "dqn.zip", games=2, allow_pickle=True).agents[0]["illegal"] > 0
    PPO("MlpPolicy", gym.make("CartPole-v1"), device="cpu").save(tmp_path / "pole.zip")
    with pytest.raises(TallyError, match="not trained on Tally Fifteen"):
        evaluate(tmp_path / "pole.zip")
