"""`make test-gpu`: the real thing."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import on_a_device
from helpers import TINY, same
from tally_agents import evaluate, train
from tally_agents.storage.checkpoints import read_checkpoint
from tally_env import sample_actions

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error:only the network is on the GPU")]


@pytest.mark.parametrize("kind", on_a_device.MAKERS)
def test_the_games_are_the_cpus_bit_for_bit(kind):
    on_a_device.assert_same_games(kind, 3000, 200)


def test_sampled_actions_are_legal_and_stay_there():
    masks = gym.make_vec("Tens-v1", 5000, device="cuda").reset(seed=0)[1]["action_mask"]
    actions = sample_actions(masks, np.random.default_rng(0))
    assert actions.is_cuda and masks[torch.arange(5000), actions].all() and len(actions.unique()) > 500


@pytest.mark.parametrize(("config", "steps", "floor"), [("fifteen-gpu", 8e6, 1550), ("tens-gpu", 1e6, -100)])
@pytest.mark.filterwarnings("ignore:only the network is on the GPU.*Tens")
def test_the_shipped_configs_learn(tmp_path, config, steps, floor):
    row = evaluate(train(config, tmp_path, changes={"total_timesteps": int(steps)}), games=2000).agents[0]
    assert row.get("margin", row.mean) > floor and row.illegal == 0


@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_the_other_device(tmp_path, devices):
    for turn, device in enumerate(devices):
        train(TINY, tmp_path, resume=turn > 0, changes={"device": device, "total_timesteps": 4096 * (turn + 1)})
    assert evaluate(tmp_path, games=10).agents[0].illegal == 0


def test_a_seed_gives_the_same_run_twice(tmp_path):
    changes = {"device": "cuda", "policy.kind": "afterstate", "total_timesteps": 8192}
    first, second = (
        read_checkpoint(train(TINY, tmp_path / name, changes=changes) / "latest.safetensors") for name in "ab"
    )
    assert same(first.tensors, second.tensors)
