"""Our PPO beside sb3-contrib's MaskablePPO."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategorical

from helpers import same, torch_network, trainer
from tally_agents import make_vec_env, train
from tally_agents.api.configs import algorithm_of, game_of, load_config, stored_config
from tally_agents.core.learner import Task
from tally_agents.envs.episodes import Episodes
from tally_agents.networks.distribution import LegalCategorical
from tally_agents.networks.random_state import preserving_random_state
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run

SETTINGS = {"n_steps": 64, "batch_size": 64, "n_epochs": 2, "gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.1}
RATE = 1e-3


@pytest.mark.parametrize("mode", ["group", "subset"])
def test_it_starts_collects_and_updates_as_maskable_ppo_does(mode, monkeypatch):
    """Most games in subset mode stall. We do not bootstrap from those, so MaskablePPO is not told of truncations."""
    monkeypatch.setattr(MaskableCategorical, "sample", lambda self: self.probs.argmax(1))  # each samples in its own way
    monkeypatch.setattr(LegalCategorical, "sample", LegalCategorical.mode)
    env = make_vec_env("TallyFifteen-v0", 4, action_mode=mode)
    step = env.step_wait
    env.step_wait = lambda: (*step()[:3], [{}] * 4)
    theirs = MaskablePPO("MlpPolicy", env, RATE, seed=0, device="cpu", **SETTINGS)
    ppo = SETTINGS | {"final_learning_rate": RATE, "final_ent_coef": 0.1, "reward_scale": 1}
    policy = {"layers": [64, 64], "activation": "tanh"}
    settings = {"env": {"action_mode": mode}, "n_envs": 4, "policy": policy, "ppo": ppo}
    config = stored_config(
        settings, "a run of release 0.1"
    )  # whose subset policy picks each card by itself, as SB3's does
    torch.manual_seed(0)
    network, episodes = algorithm_of(config).network(), Episodes(game_of(config).engine(4))
    torch.testing.assert_close(network.state_dict(), theirs.policy.state_dict())

    np.random.seed(0)  # noqa: NPY002
    theirs.learn(512)
    np.random.seed(0)  # noqa: NPY002
    episodes.reset(0)
    ours = algorithm_of(config).learner(Task(config, network, episodes))
    statistics = [ours.update(0) for _ in range(2)][-1]
    torch.testing.assert_close(network.state_dict(), theirs.policy.state_dict(), atol=1e-4, rtol=0)
    for key in ("entropy_loss", "value_loss", "explained_variance"):
        assert statistics[key] == pytest.approx(theirs.logger.name_to_value[f"train/{key}"], rel=1e-3, abs=1e-4)


def test_pruning_leaves_out_most_actions_and_little_of_the_gradient(monkeypatch):
    def sample(distribution, usual=LegalCategorical.sample):
        # Pruning draws random numbers too, which must not change the games.
        with preserving_random_state():
            torch.manual_seed(len(distribution.weights))
            return usual(distribution)

    monkeypatch.setattr(LegalCategorical, "sample", sample)
    pairs, gradients = [], []
    for prune_below in (0, 1e-3):
        config = load_config({"n_envs": 64, "ppo": {"batch_size": 1024, "n_epochs": 1, "prune_below": prune_below}})
        network, episodes = torch_network("ppo"), Episodes(game_of(config).engine(64))
        episodes.reset(0)
        torch.manual_seed(0)
        learner = algorithm_of(config).learner(Task(config, network, episodes))
        learner.update(0)
        pairs.append(len(learner.rollout_inputs.actions))
        gradients.append(torch.cat([weights.grad.flatten() for weights in network.parameters()]))
    assert pairs[1] < pairs[0] / 2
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


@pytest.mark.parametrize(
    "changes",
    [
        {"game": "tens"},
        {"game": "tens", "policy.kind": "cards"},
        {"policy.kind": "afterstate", "ppo.learner": "torch"},
        {"masking": False},
        {"env.action_mode": "subset"},
        {"policy.kind": "ordinary_code:MasksItself"},
    ],
    ids=str,
)
def test_the_first_minibatchs_ratio_is_one(changes):
    run = trainer(load_config({"n_envs": 16, "ppo": {"n_epochs": 1, "prune_below": 0.01}}, changes))
    statistics = run.update()
    assert abs(statistics["approx_kl"]) < 1e-6 and statistics["clip_fraction"] == 0


def test_muon_learns_and_resumes(tmp_path):
    muon = train("fifteen-torch", tmp_path, changes={"total_timesteps": 150_000, "evaluation.games": 500})
    assert max(Run(muon).curve().values()) > 1300  # random play scores 1,023
    saved = read_checkpoint(Run(muon).latest)
    assert same(trainer(load_config(Run(muon).config_file), saved).learner.state(), saved.section("optimizer"))
    assert "muon/0/velocity" in saved.section("optimizer")
