"""Stock Stable-Baselines3 on our environments."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env as stock_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from helpers import same
from tally_agents import make_vec_env
from tally_env import sample_actions

IDS = ["TallyFifteen-v0", "Tens-v0"]
MAKERS = {
    "make": gym.make,
    "dummy": lambda name: stock_vec_env(name, 2, vec_env_cls=DummyVecEnv),
    "subprocess": lambda name: stock_vec_env("tally_env:" + name, 2, vec_env_cls=SubprocVecEnv),
    "ours": lambda name: make_vec_env(name, 4),
    "ours wrapped": lambda name: VecNormalize(VecMonitor(make_vec_env(name, 4))),
}


class CountIllegal(BaseCallback):
    illegal = 0

    def _on_step(self):
        self.illegal += sum(info["illegal"] for info in self.locals["infos"])
        return True


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("maker", MAKERS)
def test_stock_maskable_ppo_needs_no_wrapper(name, maker):
    env, counter = MAKERS[maker](name), CountIllegal()
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0, device="cpu").learn(64, counter)
    _, lengths = evaluate_policy(model, model.get_env(), 2, return_episode_rewards=True)
    env.close()
    assert counter.illegal == 0 and len(lengths) == 2


@pytest.mark.parametrize("name", IDS)
def test_our_vec_env_deals_again_in_the_same_step(name):
    vec, single, rng = make_vec_env(name, 3, seed=1), gym.make(name), np.random.default_rng(0)
    observations, (expected, info), total, episodes = vec.reset(), single.reset(seed=1), 0, 0
    while episodes < 2:
        assert same(observations[0], expected) and same(vec.action_masks()[0], info["action_mask"])
        actions = sample_actions(vec.action_masks(), rng)
        observations, rewards, dones, infos = vec.step(actions)
        expected, reward, done, _, info = single.step(actions[0])
        total += reward
        assert (rewards[0], dones[0]) == (reward, done)
        if done:
            assert same(infos[0]["terminal_observation"], expected) and infos[0]["episode"]["r"] == total
            (expected, info), total, episodes = single.reset(), 0, episodes + 1
        assert same(infos[0]["action_mask"], info["action_mask"])
