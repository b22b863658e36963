"""The TorchRL example."""

import re

import gymnasium as gym
import pytest
import torch
import torchrl_ppo as example
from torchrl.collectors import Collector
from torchrl.envs import ActionMask, check_env_specs

from tally_env import tens_v1

GAMES = {
    "fifteen": ("TallyFifteen-v0", {}),
    "fifteen-tap": ("TallyFifteen-v0", {"action_mode": "tap"}),
    "tens": ("Tens-v1", example.SHORT_TENS),
}


def make(game, autoreset_mode, num_envs=example.NUM_ENVS, **more):
    """A batch, or a single environment if there is no `autoreset_mode`."""
    env_id, options = GAMES[game]
    if autoreset_mode:
        return gym.make_vec(env_id, num_envs, autoreset_mode=autoreset_mode, **options, **more)
    return gym.make(env_id, **options, **more)


def strict(game, autoreset_mode, **more):
    """A seeded environment with ActionMask, which raises on an illegal move."""
    env = example.from_gymnasium(make(game, autoreset_mode, on_illegal="raise", **more))
    env.set_seed(example.SEED)
    return env.append_transform(ActionMask())


def assert_masked(moves):
    masks = moves["action_mask"]
    assert masks.gather(-1, moves["action"].unsqueeze(-1)).all()
    assert not masks.all()


def test_the_example_runs(run_example):
    printed = re.findall(r"^(.+): (\d+) moves, loss -?\d", run_example(example), re.M)
    assert printed == [("TallyFifteen-v0", "512"), ("Tens-v1", "512"), ("tens_v1 in PettingZoo", "64")]


@pytest.mark.parametrize("autoreset_mode", [None, "Disabled", "SameStep"])
@pytest.mark.parametrize("game", GAMES)
def test_gymnasium_plays_legal_moves_and_updates(game, autoreset_mode, updates):
    moves, _ = example.train_on_gymnasium(make(game, autoreset_mode))
    assert_masked(moves)
    assert moves["next", "done"].any() and moves["next", "reward"].any()
    (changed,) = updates
    assert all(changed)


@pytest.mark.parametrize("autoreset_mode", [None, "Disabled"])
@pytest.mark.parametrize("game", GAMES)
def test_the_specs_hold_and_random_moves_are_legal_under_action_mask(game, autoreset_mode):
    env = strict(game, autoreset_mode)
    check_env_specs(env)
    moves = env.rollout(example.STEPS, break_when_any_done=False)
    assert_masked(moves)
    assert moves["next", "done"].any()


def test_a_game_that_ends_during_the_check_fails_it_only_under_action_mask():
    """The limit that docs/libraries.md gives. A batch this large has a game of three moves or fewer."""
    with pytest.raises(RuntimeError, match="invalid multinomial"):
        check_env_specs(strict("fifteen", "Disabled", num_envs=1024))
    check_env_specs(example.from_gymnasium(make("fifteen", "Disabled", num_envs=1024)), seed=example.SEED)


@pytest.mark.parametrize("game", GAMES)
def test_a_collector_obeys_the_masks_across_resets(game):
    env = strict(game, "Disabled")
    actor, _ = example.make_networks("observation", env.observation_spec["observation"].shape[-1], env.action_spec.n)
    collector = Collector(env, actor, frames_per_batch=512, total_frames=512, auto_register_policy_transforms=False)
    (moves,) = collector
    collector.shutdown()
    assert_masked(moves)
    assert moves["next", "done"].any()


@pytest.mark.parametrize("players", [2, 3])
def test_pettingzoo_plays_legal_moves_and_updates(players, updates):
    table = tens_v1.env(on_illegal="raise", **example.SHORT_TENS | {"num_players": players})
    moves, _ = example.train_on_pettingzoo(table)
    assert len(moves) == example.STEPS  # one mover a step
    assert_masked(moves)
    assert moves["next", "done"].any() and not moves["next", "info", "illegal"].any()
    (changed,) = updates
    assert all(changed)


def test_a_seed_repeats_the_rollout():
    def actions():
        torch.manual_seed(example.SEED)
        return example.train_on_gymnasium(make("tens", "Disabled"))[0]["action"]

    assert torch.equal(actions(), actions())
