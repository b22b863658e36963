"""Our PPO beside sb3-contrib's MaskablePPO."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategorical

from tally_agents import load, make_vec_env
from tally_agents.api.configs import algorithm_of, game_of, load_config
from tally_agents.core.episodes import Episodes
from tally_agents.core.learner import Task
from tally_agents.networks.distribution import LegalCategorical

SETTINGS = {"n_steps": 64, "batch_size": 64, "n_epochs": 2, "gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.1}
RATE = 1e-3


@pytest.mark.parametrize("mode", ["group", "subset"])
def test_it_starts_collects_and_updates_as_the_stock_algorithm(mode, monkeypatch):
    """Subset mode's games mostly stall. Those have no future, so the stock algorithm is not told that they were cut."""
    monkeypatch.setattr(MaskableCategorical, "sample", lambda self: self.probs.argmax(1))  # each samples in its own way
    monkeypatch.setattr(LegalCategorical, "sample", LegalCategorical.mode)
    env = make_vec_env("TallyFifteen-v0", 4, action_mode=mode)
    step = env.step_wait
    env.step_wait = lambda: (*step()[:3], [{}] * 4)
    stock = MaskablePPO("MlpPolicy", env, RATE, seed=0, device="cpu", **SETTINGS)
    ppo = SETTINGS | {"final_learning_rate": RATE, "final_ent_coef": 0.1, "reward_scale": 1}
    policy = {"layers": [64, 64], "activation": "tanh"}
    config = load_config({"env": {"action_mode": mode}, "n_envs": 4, "policy": policy, "ppo": ppo})
    torch.manual_seed(0)
    network, episodes = algorithm_of(config).network(), Episodes(game_of(config).engine(4))
    torch.testing.assert_close(network.state_dict(), stock.policy.state_dict())

    np.random.seed(0)  # noqa: NPY002
    stock.learn(512)
    np.random.seed(0)  # noqa: NPY002
    episodes.reset(0)
    ours = algorithm_of(config).learner(Task(config, network, episodes))
    statistics = [ours.update(0) for _ in range(2)][-1]
    torch.testing.assert_close(network.state_dict(), stock.policy.state_dict(), atol=1e-4, rtol=0)
    for key in ("entropy_loss", "value_loss", "explained_variance"):
        assert statistics[key] == pytest.approx(stock.logger.name_to_value[f"train/{key}"], rel=1e-3, abs=1e-4)


def test_pruning_leaves_out_most_actions_and_little_of_the_gradient():
    pairs, gradients = [], []
    for prune_below in (0, 1e-3):
        config = load_config({"n_envs": 64, "ppo": {"batch_size": 1024, "n_epochs": 1, "prune_below": prune_below}})
        network, episodes = copy.deepcopy(load("ppo").network), Episodes(game_of(config).engine(64))
        episodes.reset(0)
        torch.manual_seed(0)
        learner = algorithm_of(config).learner(Task(config, network, episodes))
        learner.update(0)
        pairs.append(len(learner.store.actions))
        gradients.append(torch.cat([weights.grad.flatten() for weights in network.parameters()]))
    assert pairs[1] < pairs[0] / 2
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99
