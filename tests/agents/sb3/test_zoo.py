"""Hyperparameters that are pasted from RL Zoo train, and mean what they do there."""

import pytest

from tally_agents import TallyError, train
from tally_agents.api.configs import config_of_run, load_config
from tally_agents.storage.runs import Run

MASKABLE = "algorithm: sb3_contrib:MaskablePPO\nalgorithm_args:\n  n_steps: 16\n  "
DQN = "algorithm: stable_baselines3:DQN\nmasking: false\nn_envs: 1\nalgorithm_args:\n  "
ZOO_KEYS = MASKABLE + "n_envs: 16\n  n_timesteps: !!float 3e4\n  normalize: true\n  frame_stack: 2"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "zoo.yaml").write_text(text)
        return tmp_path / "zoo.yaml"

    return save


@pytest.mark.parametrize(
    ("text", "layers"),
    [
        (DQN + 'policy_kwargs: "dict(net_arch=[48, 48])"\n  buffer_size: !!float 2e4', [48, 48]),
        (DQN + 'train_freq: [1, "episode"]', [128, 128]),
        (
            MASKABLE
            + 'policy_kwargs: "dict(activation_fn=nn.ReLU, ortho_init=False, net_arch=dict(pi=[48], vf=[48]))"',
            [48],
        ),
        (MASKABLE + "policy_kwargs: {net_arch: [{pi: [48], vf: [48]}]}", [48]),
        (
            MASKABLE + 'policy_kwargs: "dict(optimizer_class=RMSpropTFLike,\n    optimizer_kwargs=dict(eps=1e-5))"',
            [128, 128],
        ),
        (ZOO_KEYS, [128, 128]),
    ],
)
def test_each_form_trains_and_resumes(text, layers, saved, tmp_path):
    run = Run(train(saved(text), tmp_path / "run", changes={"total_timesteps": 256, "evaluation.games": 4}))
    train(saved(text), run.folder, changes={"total_timesteps": 1024}, resume=True)
    assert config_of_run(run).policy.layers == layers and 1024 <= run.progress()[-1]["timesteps"] < 2048


def test_the_zoos_own_keys_become_settings(saved):
    config = load_config(saved(ZOO_KEYS + "\n  gamma: 0.9"))
    assert (config.n_envs, config.total_timesteps, config.policy.frame_stack) == (16, 30_000, 2)
    assert (
        config.policy.normalize
        and config.sb3.reward_scale == 1
        and config.algorithm_args.keys() == {"n_steps", "gamma"}
    )
    assert config.wrappers[0] == {"gymnasium.wrappers.vector:NormalizeReward": {"gamma": 0.9}}
    assert load_config(saved(ZOO_KEYS), {"algorithm_args.n_envs": 4}).n_envs == 4

    observations_only = load_config(saved(MASKABLE + """normalize: "{'norm_obs': True, 'norm_reward': False}" """))
    assert observations_only.policy.normalize and not observations_only.wrappers
    assert observations_only.sb3.reward_scale == 0.01


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MASKABLE + """policy_kwargs: "dict(net_arch=open('made', 'w'))" """, "may hold only .* not open"),
        (MASKABLE + 'policy_kwargs: "dict(net_arch=[48)"', "cannot be read"),
        (MASKABLE + 'policy_kwargs: "dict(**other)"', "may hold only"),
        (MASKABLE + "env_wrapper: gymnasium.wrappers.TimeLimit", "under the config's wrappers"),
        (MASKABLE + "normalize: {clip_obs: 5}", "norm_obs and norm_reward"),
        (DQN + "n_envs: 4", "n_envs and algorithm_args.n_envs disagree"),
    ],
)
def test_what_cannot_be_honoured_is_refused(text, message, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TallyError, match=message):
        train(saved(text))
    assert [path.name for path in tmp_path.iterdir()] == ["zoo.yaml"]


def test_a_stored_config_imports_nothing(monkeypatch):
    monkeypatch.setattr("tally_agents.api.configs.imported", pytest.fail)
    config = load_config({"algorithm": "stranger:Learner", "algorithm_args": {"normalize": True}})
    assert config.algorithm_args == {"normalize": True}
