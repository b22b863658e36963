"""The Tianshou example. Every game raises on an illegal move."""

import re

import numpy as np
import pytest
import tianshou_dqn as example

GAMES = {
    "fifteen": ("TallyFifteen-v0", {}),
    "fifteen-tap": ("TallyFifteen-v0", {"action_mode": "tap"}),
    "tens": ("Tens-v1", example.SHORT_TENS),
}


def assert_masked(moves):
    assert len(moves) == example.MOVES
    assert moves.obs.mask[np.arange(len(moves)), moves.act].all()
    assert not moves.obs.mask.all()
    assert not moves.info.illegal.any()
    assert moves.terminated.any() and moves.rew.any()


def test_the_example_runs(run_example):
    printed = re.findall(r"^(.+): 256 moves, .*loss': \d", run_example(example), re.M)
    assert printed == ["TallyFifteen-v0", "Tens-v1", "tens_v1 in PettingZoo"]


@pytest.mark.parametrize("game", GAMES)
def test_gymnasium_collects_legal_moves_and_updates(game, updates):
    env_id, options = GAMES[game]
    buffer, _ = example.train_on_gymnasium(env_id, on_illegal="raise", **options)
    moves = buffer[:]
    assert_masked(moves)
    np.testing.assert_array_equal(moves.obs_next.mask, moves.info.action_mask)
    (changed,) = updates
    assert all(changed)


@pytest.mark.parametrize("players", [2, 3])
def test_pettingzoo_collects_legal_moves_and_updates_every_seat(players, updates):
    buffer, _ = example.train_on_pettingzoo(on_illegal="raise", **example.SHORT_TENS | {"num_players": players})
    moves = buffer[:]
    assert_masked(moves)
    assert set(moves.obs.agent_id) == {f"player_{seat}" for seat in range(players)}
    assert len(updates) == players and all(map(all, updates))
