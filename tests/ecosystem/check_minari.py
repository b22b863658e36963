"""The Minari example."""

import re

import gymnasium as gym
import minari
import minari_dataset as example
import numpy as np
import pytest

GAMES = {
    "fifteen": ("tally_env:TallyFifteen-v0", {}),
    "fifteen-tap": ("tally_env:TallyFifteen-v0", {"action_mode": "tap"}),
    "fifteen-subset": ("tally_env:TallyFifteen-v0", {"action_mode": "subset"}),
    "tens": ("tally_env:Tens-v1", example.SHORT_TENS),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def test_the_example_runs(run_example):
    printed = re.findall(r"^(\S+): 5 games, (\d+) moves, \2 legal$", run_example(example), re.M)
    assert [name for name, _ in printed] == ["fifteen/random-v0", "tens/random-v0"]


def test_the_example_keeps_its_data_sets_in_a_given_folder(run_example, tmp_path):
    run_example(example, tmp_path / "kept")
    assert len(list(tmp_path.glob("kept/*/random-v0/data/*.hdf5"))) == 2


@pytest.mark.parametrize("game", GAMES)
def test_a_loaded_data_set_equals_its_replay(game):
    env_id, options = GAMES[game]
    example.record(gym.make(env_id, on_illegal="raise", **options), "recorded-v0")
    dataset = minari.load_dataset("recorded-v0")
    assert dataset.total_episodes == example.GAMES
    env = dataset.recover_environment()

    def assert_recorded(episode, row, observation, info):
        np.testing.assert_array_equal(episode.observations[row], observation, strict=True)
        np.testing.assert_array_equal(episode.infos["action_mask"][row], info["action_mask"], strict=True)
        for key, value in info.items():
            np.testing.assert_array_equal(episode.infos[key][row], value, err_msg=key)

    for seed, episode in enumerate(dataset.iterate_episodes(), example.SEED):
        assert len(episode.infos["action_mask"]) == len(episode.actions) + 1
        assert_recorded(episode, 0, *env.reset(seed=seed))
        for step, action in enumerate(episode.actions):
            observation, reward, terminated, _, info = env.step(action)
            assert_recorded(episode, step + 1, observation, info)
            assert (episode.rewards[step], episode.terminations[step]) == (reward, terminated)
        assert terminated and not episode.infos["illegal"].any()
