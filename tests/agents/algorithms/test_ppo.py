import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from tally_agents import make_vec_env
from tally_agents.algorithms.ppo.model import BatchPPO, NetworkPolicy
from tally_agents.api.games import GAMES
from tally_agents.core.config import PolicySettings

SETTINGS = {"n_steps": 64, "batch_size": 64, "n_epochs": 2, "seed": 0, "device": "cpu"}


@pytest.mark.parametrize("mode", ["group", "subset"])
def test_our_rollouts_and_buffer_train_exactly_as_the_stock_ones(mode):
    """Subset mode's episodes are mostly truncated, which also tests bootstrapping."""
    weights = []
    for algorithm in (MaskablePPO, BatchPPO):
        model = algorithm("MlpPolicy", make_vec_env("TallyFifteen-v0", 4, action_mode=mode), **SETTINGS).learn(512)
        weights.append(model.policy.state_dict())
    torch.testing.assert_close(*weights)


@pytest.mark.parametrize("mode", ["group", "subset"])
def test_our_mlp_starts_and_is_updated_as_the_stock_policy(mode):
    env = make_vec_env("TallyFifteen-v0", 4, action_mode=mode)
    stock = MaskablePPO("MlpPolicy", env, **SETTINGS)
    torch.manual_seed(0)
    network = GAMES["fifteen"](action_mode=mode).network(PolicySettings(layers=[64, 64], activation="tanh"))
    ours = BatchPPO(NetworkPolicy, env, policy_kwargs={"network": network}, **SETTINGS)
    torch.testing.assert_close(network.state_dict(), stock.policy.state_dict())
    stock.collect_rollouts(env, stock._setup_learn(256)[1], stock.rollout_buffer, 64)
    ours.rollout_buffer = copy.deepcopy(stock.rollout_buffer)
    ours.set_logger(stock.logger)
    for model in (stock, ours):
        np.random.seed(0)  # noqa: NPY002
        model.train()
    torch.testing.assert_close(network.state_dict(), stock.policy.state_dict())
