"""`wrappers`: they shape the rewards of training and log it, and may change nothing else."""

import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import VectorWrapper

from helpers import TINY, same, trainer
from tally_agents import TallyError, train
from tally_agents.api.configs import load_config
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env import sample_actions

VECTOR = "gymnasium.wrappers.vector"
HERE = __name__.rpartition(".")[2]
BONUSES = []  # every `Bonus` that was made. It is kept alive, because Gymnasium 1.2 closes a wrapper that is collected.


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setitem(sys.modules, HERE, sys.modules[__name__])


class Bonus(VectorWrapper):
    def __init__(self, env, points=0):
        super().__init__(env)
        self.points = points
        self.times_closed = 0
        BONUSES.append(self)

    def step(self, actions):
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        rewards += self.points  # in place
        return observations, rewards, terminated, truncated, info

    def close(self):
        self.times_closed += 1
        super().close()


class Meddler(VectorWrapper):
    """Changes one part of a step, and declares no other space."""

    def __init__(self, env, part):
        super().__init__(env)
        self.part = part

    def step(self, actions):
        observations, rewards, terminated, truncated, info = self.env.step(actions * (self.part != "actions"))
        observations *= 1 + (self.part == "observations")
        truncated |= self.part == "truncated"
        return observations, rewards * np.nan if self.part == "rewards" else rewards, terminated, truncated, info


def halved(rewards):
    return rewards / 2


def weights(folder):
    return read_checkpoint(Run(folder).latest).section("policy")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"env.action_mode": "subset"},
        {"env.action_mode": "subset", "masking": False},
        {"game": "tens", "self_play": {"seats": "all"}},
        {"algorithm": "sb3_contrib:MaskablePPO", "ppo": None, "algorithm_args": {"n_steps": 16, "n_epochs": 1}},
    ],
)
def test_a_wrapper_that_changes_nothing_changes_no_weight(changes, tmp_path):
    changes |= {"total_timesteps": 1024}
    plain = train(TINY, tmp_path / "plain", changes=changes)
    wrapped = train(TINY, tmp_path / "wrapped", changes=changes | {"wrappers": [f"{HERE}:Bonus"]})
    assert same(weights(plain), weights(wrapped))


def test_shaping_reaches_the_learner_and_neither_the_log_nor_the_evaluations(tmp_path):
    wrappers = [{f"{HERE}:Bonus": {"points": 5000}}, {f"{VECTOR}:TransformReward": {"func": f"{HERE}:halved"}}]
    episodes = trainer(load_config(TINY, {"wrappers": wrappers})).episodes
    rewards = episodes.step(sample_actions(episodes.masks(), 0)).frame.reward
    assert same(rewards, (episodes.info["score"] + 5000) / 2)

    BONUSES.clear()
    run = train(TINY, tmp_path / "run", changes={"wrappers": wrappers})
    last = Run(run).progress()[-1]
    assert 0 < last["train_return"] < 2000 and 0 < last["eval_mean"] < 2000
    assert [bonus.times_closed for bonus in BONUSES] == [1]

    with pytest.raises(TallyError, match="importing that runs code"):
        train(TINY, run, changes={"total_timesteps": 4096}, resume=True)
    train(TINY, run, changes={"total_timesteps": 4096, "wrappers": wrappers}, resume=True)
    assert Run(run).progress()[-1]["timesteps"] == 4096


def test_wrappers_see_what_a_same_step_vector_environment_gives():
    episodes = trainer(load_config(TINY, {"wrappers": [f"{VECTOR}:RecordEpisodeStatistics"]})).episodes
    ours, theirs = episodes.wrapped.inner, gym.make_vec("TallyFifteen-v0", 32, autoreset_mode="SameStep")
    assert same(ours.reset(seed=1), theirs.reset(seed=1))
    for step in range(30):
        actions = sample_actions(theirs.action_masks(), step)
        *our_arrays, our_info = ours.step(actions)
        *their_arrays, their_info = theirs.step(actions)
        assert same(list(our_info.pop("final_obs", [])), list(their_info.pop("final_obs", [])))
        assert same(our_arrays, their_arrays) and same(our_info, their_info)

    episodes.reset(1)
    while not len((step := episodes.step(sample_actions(episodes.masks(), 0))).finished):
        pass
    assert same(step.frame.info["episode"]["r"][step.finished], step.returns)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wrappers": [f"{VECTOR}:NormalizeObservation"]}, "changes the observations.*policy.normalize"),
        ({"wrappers": ["gymnasium.wrappers:FrameStackObservation"]}, "single environment|policy.frame_stack"),
        ({"wrappers": [f"{VECTOR}:ClipAction"]}, "changes the actions"),
        ({"wrappers": ["gymnasium.wrappers:ClipReward"]}, "single environment"),
        ({"wrappers": [f"{VECTOR}:DictInfoToList"]}, "info as a dict"),
        ({"wrappers": [f"{VECTOR}:ClipReward"]}, "cannot be built"),
        ({"wrappers": [f"{VECTOR}:ClipRewards"]}, "did you mean 'ClipReward'"),
        ({"wrappers": [{f"{VECTOR}:ClipReward": {"most": 1}}]}, "cannot call"),
        ({"wrappers": [{f"{VECTOR}:TransformReward": {"func": "lambda r: r"}}]}, "module:function"),
        ({"wrappers": ["ClipReward"]}, "wrappers.0: should be module:Class"),
        ({"wrappers": [{f"{HERE}:Meddler": {"part": "observations"}}]}, "changes the observations"),
        ({"wrappers": [{f"{HERE}:Meddler": {"part": "actions"}}]}, "changes the actions"),
        ({"wrappers": [{f"{HERE}:Meddler": {"part": "truncated"}}]}, "when a game ends"),
        ({"wrappers": [{f"{HERE}:Meddler": {"part": "rewards"}}]}, "finite rewards"),
        ({"wrappers": [f"{HERE}:Bonus"], "policy.kind": "afterstate"}, "inside the engine"),
        ({"wrappers": [f"{HERE}:Bonus"], "algorithm": "td", "ppo": None}, "inside the engine"),
        (
            {"wrappers": [f"{VECTOR}:RecordEpisodeStatistics"], "game": "tens", "self_play": {"seats": "all"}},
            "a column for each seat",
        ),
    ],
)
def test_a_wrapper_that_cannot_be_honoured_is_refused_before_a_folder_is_made(changes, message, tmp_path):
    with pytest.raises(TallyError, match=message):
        train(TINY, tmp_path / "run", changes=changes)
    assert not (tmp_path / "run").exists()
