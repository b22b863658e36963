"""`with_regret`, the numbers in a text environment's info, and the positions of small variants."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from helpers import same
from tally_agents import TallyError, action_values, grade, regret_reward, text_dataset, with_regret
from tally_env import sample_actions
from tally_env.fifteen.groups import GROUPS

SMALL = {"board_size": 8, "suits": 2}


@pytest.mark.parametrize(
    "options", [{}, {"action_mode": "subset"}, {"action_mode": "tap"}, {"observation": "board"}, {"text": True}]
)
def test_regret_is_the_best_value_less_that_of_the_move(options):
    is_text = options.pop("text", False)
    env = with_regret(gym.make("TallyFifteenText-v0" if is_text else "TallyFifteen-v0", **SMALL, **options))
    twin, rng, total = gym.make("TallyFifteen-v0", **SMALL), np.random.default_rng(0), 0
    for seed in range(5):
        _, info = env.reset(seed=seed)
        is_over = False
        while not is_over:
            observation, twin_info = twin.unwrapped.set_state(_unpicked(env.unwrapped.get_state()))
            action = sample_actions(info["action_mask"][None], rng)[0]
            if is_text:
                action = "Move: " + rng.choice(env.unwrapped.legal_moves())
            _, reward, is_over, _, info = env.step(action)
            cleared = [(env.unwrapped.get_state()["cleared"][0] >> 3 * value) & 7 for value in range(10)]
            values = action_values(observation, **SMALL)
            expected = values.max() - values[GROUPS.tolist().index(cleared)] if reward else 0
            assert info["regret"] == pytest.approx(expected, abs=0.003) and reward == info["score"] - twin_info["score"]
            total += info["regret"]
    assert total > 0


def _unpicked(state):
    state["picked"] = 0
    return state


@pytest.mark.parametrize("limit", [None, 5])
def test_stalling_loses_everything(limit):
    env = with_regret(gym.make("TallyFifteenText-v0", max_episode_steps=limit, **SMALL), reward=True)
    _, info = env.reset(seed=0)
    rewards = [env.step("No idea.")[1] for _ in range(limit or 100)]
    assert not any(rewards[:-1]) and rewards[-1] == pytest.approx(-action_values(info["observation"], **SMALL).max())


def test_perfect_play_has_no_regret_even_under_a_time_limit():
    env = with_regret(gym.make("TallyFifteen-v0", max_episode_steps=2, **SMALL), reward=True)
    observation, _ = env.reset(seed=0)
    for _ in range(2):
        observation, reward, _, truncated, info = env.step(action_values(observation, **SMALL).argmax())
        assert reward == info["regret"] == 0
    assert truncated


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_is_an_ordinary_gymnasium_wrapper():
    env = with_regret(gym.make("TallyFifteen-v0", **SMALL), reward=True)
    check_env(env, skip_render_check=True)
    assert gym.make(env.spec).replaces_reward and copy.deepcopy(env).batch is not env.batch
    envs = gym.make_vec("TallyFifteen-v0", 2, vectorization_mode="sync", wrappers=[with_regret], **SMALL)
    assert envs.step(sample_actions(envs.reset(seed=0)[1]["action_mask"], 0))[4]["regret"].shape == (2,)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: with_regret(gym.make("TallyFifteen-v0")), r"7\.1 billion, which would take 3\d GB"),
        (lambda: with_regret(gym.make("TensText-v0")), "needs an environment of Tally Fifteen"),
        (lambda: with_regret(gym.make_vec("TallyFifteen-v0", 2, **SMALL)), "single environment"),
        (lambda: text_dataset("train", board_size=10), "billion"),
        (lambda: text_dataset("test", board_size=4, suits=1, size=100_000), "has only"),
        (lambda: text_dataset("test", size=24_001), "has only 24,000"),
    ],
)
def test_what_cannot_be_done_is_refused(make, message):
    with pytest.raises(TallyError, match=message):
        make()


@pytest.mark.parametrize(
    ("text_id", "numeric_id"), [("TallyFifteenText-v0", "TallyFifteen-v0"), ("TensText-v0", "Tens-v1")]
)
def test_the_info_of_a_text_environment_has_the_numbers(text_id, numeric_id):
    env, twin = gym.make(text_id), gym.make(numeric_id)
    (_, info), (observation, _) = env.reset(seed=3), twin.reset(seed=3)
    assert info["action"] == -1 and same(info["observation"], observation)
    action = np.flatnonzero(info["action_mask"])[-1]
    info = env.step("Move: " + env.unwrapped.legal_moves()[-1])[4]
    assert info["action"] == action and same(info["observation"], twin.step(action)[0])
    assert env.step("Hmm.")[4]["action"] == env.step("Move: lay A")[4]["action"] == -1


@pytest.mark.parametrize("variant", [{"board_size": 6, "suits": 1}, SMALL])
def test_a_variants_splits_are_distinct_exact_and_graded(variant):
    train, test = (text_dataset(split, size=200, **variant) for split in ("train", "test"))
    assert len({row["prompt"] for row in train + test}) == 400
    values = action_values([row["observation"] for row in train], **variant)
    assert [row["move_values"] for row in train] == [row[np.isfinite(row)].tolist() for row in values]

    moves = grade("greedy", quick=True, positions=200, **variant).every_move()
    columns = {key: [row[key] for row in test] for key in test[0]}
    rewards = regret_reward([f"Move: {played}" for played in moves["played"]], **columns)
    assert rewards == pytest.approx(-moves["loss"]) and min(rewards) < 0


def test_no_training_position_is_a_test_position_of_any_variant():
    from tally_agents.games.fifteen.grading.reference import positions_in

    variants = [(6, 1), (8, 2), (16, 4)]
    train, test = (
        {bytes(row) for variant in variants for row in positions_in(split, *variant).observations}
        for split in ("train", "test")
    )
    assert train.isdisjoint(test) and min(len(train), len(test)) > 30_000
