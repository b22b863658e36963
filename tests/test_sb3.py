"""Stock Stable-Baselines3 on our environments, and our faster parts against the stock ones."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategorical
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env as stock_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from helpers import same
from tally_agents import make_vec_env
from tally_agents.ppo.algorithm import BatchPPO
from tally_agents.ppo.distribution import Legal, LegalCategorical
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


@pytest.mark.parametrize(("width", "sharpness"), [(16, 1), (115, 3), (1035, 1), (1035, 200)])
def test_our_distribution_matches_the_stock_one(width, sharpness):
    torch.manual_seed(0)
    logits = (torch.randn(64, width, dtype=torch.float64) * sharpness).requires_grad_()
    masks = torch.rand(64, width) < 0.1
    masks[:, -1] = True
    stock = MaskableCategorical(logits=logits)
    stock.apply_masking(masks.numpy())
    legal = Legal(masks, logits.device)
    ours = LegalCategorical(logits.flatten()[legal.flat], legal)
    actions = torch.as_tensor(sample_actions(masks.numpy(), 0))
    assert same(ours.mode(), stock.probs.argmax(1))
    for mine, theirs in ((ours.log_prob(actions), stock.log_prob(actions)), (ours.entropy(), stock.entropy())):
        torch.testing.assert_close(mine, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(x.sum(), logits, retain_graph=True) for x in (mine, theirs)))


def test_stock_remasking_of_sharp_wide_logits_stays_on_the_simplex():
    torch.manual_seed(0)
    for _ in range(20):
        distribution = MaskableCategorical(logits=torch.randn(64, 1035) * 30)
        for _ in range(2):
            masks = (torch.rand(64, 1035) < 0.05).numpy()
            distribution.apply_masking(masks)
            assert masks[range(64), distribution.sample()].all()


def test_our_distribution_samples_its_probabilities_and_refuses_an_empty_mask():
    torch.manual_seed(0)
    legal = Legal(np.tile([True, False, True, True], (30_000, 1)), torch.device("cpu"))
    draws = LegalCategorical(torch.tensor([0.2, 0.3, 0.5]).log().repeat(30_000), legal).sample()
    assert np.bincount(draws) / 30_000 == pytest.approx([0.2, 0, 0.3, 0.5], abs=0.01)
    with pytest.raises(ValueError, match="row 1"):
        Legal(np.array([[1, 0], [0, 0]]), torch.device("cpu"))


@pytest.mark.parametrize("mode", ["group", "subset"])
def test_our_rollouts_and_buffer_train_exactly_as_the_stock_ones(mode):
    """Subset mode's episodes are mostly truncated, which also tests bootstrapping."""
    weights = []
    for algorithm in (MaskablePPO, BatchPPO):
        env = make_vec_env(IDS[0], 4, action_mode=mode)
        model = algorithm("MlpPolicy", env, n_steps=64, batch_size=64, n_epochs=2, seed=0, device="cpu").learn(512)
        weights.append(model.policy.state_dict())
    torch.testing.assert_close(*weights)
