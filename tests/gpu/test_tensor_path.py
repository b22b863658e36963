"""Everything that a GPU would run, on CPU tensors."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import on_a_device
import survey
from helpers import TINY, same, trainer
from tally_agents import TallyError, evaluate, load, train
from tally_agents.api.configs import load_config
from tally_agents.training.device import DeviceEpisodes
from tally_env import sample_actions
from tally_env.backend import places
from tally_env.backend.tensors import TensorPlace

SELF_PLAY = {"game": "tens", "n_envs": 8, "ppo.n_steps": 4, "evaluation.games": 4, "total_timesteps": 64}
SELF_PLAY |= {"self_play.table_sizes": [2, 3], "self_play.opponents": {"current": 1, "random": 1}, "env.rounds": 1}
RUNS = {
    "mlp": {},
    "unmasked": {"masking": False, "illegal_penalty": 1},
    "afterstate": {"policy.kind": "afterstate", "total_timesteps": 512},
    "tap": {"policy.kind": "tap", "env.action_mode": "tap"},
    "own": {"policy": {"kind": "attention:ValueAttention", "args": {"width": 4}}},
    "self-play": SELF_PLAY | {"policy.kind": "cards"},
}


class Watched(TensorPlace):
    """Its kernels read the tensors in place, as a GPU's would."""

    def run(self, kernel, arrays, *shared):
        with torch._C.DisableTorchFunction():
            super().run(kernel, arrays, *shared)


class NoWaiting(torch.overrides.TorchFunctionMode):
    """Fails on the operations that would make the host wait for a GPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function.__name__ not in ("item", "tolist", "nonzero", "__bool__", "__int__", "__float__"), function
        return function(*args, **(kwargs or {}))


@pytest.fixture
def pretend(monkeypatch):
    monkeypatch.setattr(places, "missing_for_cuda", lambda: None)
    monkeypatch.setattr(places, "gpu", lambda device: Watched("cpu"))
    monkeypatch.setattr("tally_agents.training.trainer.checked_device", lambda name: torch.device("cpu"))
    monkeypatch.syspath_prepend(survey.FOLDER.parents[2] / "examples")


@pytest.mark.parametrize("kind", on_a_device.MAKERS)
def test_the_games_are_the_hosts(pretend, kind):
    on_a_device.assert_same_games(kind, 20, 120)


@pytest.mark.parametrize("bad", [[0, 115], [0, -1], [0], [0.5, 1], [[0, 1]]])
def test_a_malformed_action_reaches_no_kernel(pretend, bad):
    env = gym.make_vec("TallyFifteen-v0", 2, device="cuda")
    env.reset(seed=0)
    before = env.get_state()
    with pytest.raises(ValueError, match="action"):
        env.step(torch.tensor(bad))
    assert same(env.get_state(), before)


@pytest.mark.parametrize("options", [{"max_episode_steps": 5}, {"on_illegal": "raise"}, {"opponents": load("random")}])
def test_an_option_that_a_gpu_lacks_is_refused(pretend, options):
    with pytest.raises(ValueError, match="on a GPU"):
        gym.make_vec("Tens-v1", 2, device="cuda", **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_the_error_says_what_is_missing(monkeypatch, tmp_path):
    with pytest.raises(TallyError, match="finds no GPU"):
        train("fifteen-gpu", tmp_path)
    monkeypatch.setattr(places, "find_spec", lambda name: name)
    with pytest.raises(ValueError, match="finds no GPU"):
        gym.make_vec("TallyFifteen-v0", 2, device="cuda")
    monkeypatch.setattr(places, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match="'cuda' extra"):
        gym.make_vec("TallyFifteen-v0", 2, device="cuda")


@pytest.mark.parametrize("label", ["fifteen-mlp", "fifteen-afterstate", "tens-cards"])
def test_a_network_gives_the_same_from_tensors(label):
    agent, (observations, masks) = survey.player(label)
    network, arrays = agent.network, (observations[::5], masks[::5])
    (ragged, values), (padded, padded_values) = (
        network.assess(network.read(*x)) for x in (arrays, map(torch.tensor, arrays))
    )
    actions = padded.sample()
    assert arrays[1][range(len(actions)), actions].all() and same(padded.legal.masks, arrays[1])
    torch.testing.assert_close(
        (padded_values, padded.entropy(), padded.log_prob(actions), padded.legal.dense(padded.probs, 0)),
        (values, ragged.entropy(), ragged.log_prob(actions), ragged.legal.dense(ragged.probs, 0)),
    )


@pytest.mark.parametrize("name", RUNS)
def test_a_run_never_waits_within_a_step_and_resumes_on_the_host(pretend, tmp_path, name):
    changes = (
        RUNS[name] | {"device": "cuda", "env.board_size": 12}
        if name != "self-play"
        else RUNS[name] | {"device": "cuda"}
    )
    run = trainer(load_config(TINY, changes))
    run.update()
    assert isinstance(run.episodes, DeviceEpisodes)
    with NoWaiting():
        run.learner._keep(*run.learner._collect())
        run.learner._learn(run.learner._shuffled())
    train(TINY, tmp_path, changes=changes)
    more = {"device": "cpu", "total_timesteps": run.config.total_timesteps + 1}
    train(TINY, tmp_path, changes=changes | more, resume=True)
    assert evaluate(tmp_path, games=4, allow_import=True).agents[0].illegal == 0 or name == "unmasked"


def test_self_play_pays_the_hosts_rewards(pretend):
    changes = SELF_PLAY | {"self_play.objective": "win", "self_play.rounds": [1, 2]}
    host, device = (trainer(load_config(TINY, changes | {"device": name})).episodes for name in ("cpu", "cuda"))
    host.reset(1), device.reset(1)
    rng = np.random.default_rng(0)
    for _ in range(60):
        actions = sample_actions(host.masks(), rng)
        assert same(host.step(actions).frame[:4], device.step(torch.tensor(actions)).frame[:4])
    assert host.finished == device.finished > 4 and host.total_return == pytest.approx(device.total_return)


def test_a_run_that_cannot_stay_on_the_device_says_so(pretend):
    with pytest.warns(UserWarning, match="games stay on the CPU.*opponents"):
        trainer(load_config("tens-quick", {"device": "cuda"}))


def test_it_learns(pretend, tmp_path):
    short = {"total_timesteps": 100_000, "n_envs": 256, "policy": {"layers": [64]}, "evaluation": {"games": 4}}
    run = train(short, tmp_path, changes={"ppo.learning_rate": 5e-3, "ppo.batch_size": 256, "device": "cuda"})
    assert evaluate([run, "random"], games=500).agents[0].ci95[0] > 1350
