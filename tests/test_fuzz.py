import os
import re

import gymnasium as gym
import numpy as np
import pytest

import fuzz_agents
from helpers import ROOT, python, same
from tally_agents import TallyError, load
from tally_env import sample_actions
from tally_env.tens import TensBatch
from tally_env.tens.observation import LAID, RANKS

CHECKED = os.environ | {"NUMBA_BOUNDSCHECK": "1"}


def test_wrong_input_gets_a_clear_error_or_an_answer_under_bounds_checks(tmp_path):
    with pytest.raises(AssertionError, match="IndexError"):  # the checks are on
        python("-c", "import numpy, tally_env.core.rng as rng; rng.shuffle(numpy.zeros(2), 3, 0)", env=CHECKED)
    printed = python(ROOT / "tests" / "fuzz.py", cwd=tmp_path, env=CHECKED)
    assert re.fullmatch(r"\d{4,} refused, \d{3,} answered, 0 faults\n", printed), printed[-3000:]


@pytest.mark.parametrize("label", fuzz_agents.LABELS)
def test_an_agent_copes_with_a_wrong_mask_or_an_impossible_observation(label):
    assert not list(fuzz_agents.faults(label, impossible_count=50))


@pytest.mark.release
def test_no_agent_reads_out_of_bounds_for_a_wrong_mask_or_an_impossible_observation(tmp_path):
    printed = python(ROOT / "tests" / "fuzz_agents.py", cwd=tmp_path, env=CHECKED)
    assert re.fullmatch(r"\d\d agents, 0 faults\n", printed), printed[-3000:]


@pytest.mark.parametrize(
    "label", ["fifteen careful", "fifteen lookahead", "fifteen td", "tens search", "tens champion"]
)
def test_a_mask_of_ones_changes_no_move_and_one_of_illegal_actions_is_refused(label):
    agent, _, observations, masks = fuzz_agents.player(label)
    twin = fuzz_agents.player(label)[0]
    assert same(agent.act(observations, np.ones_like(masks)), twin.act(observations, masks))
    with pytest.raises(TallyError, match="a mask allows no move"):
        agent.act(observations, 1 - masks)


@pytest.mark.parametrize("label", ["fifteen greedy", "fifteen lookahead", "tens master", "tens champion-search"])
def test_an_agent_chooses_again_when_the_mask_leaves_out_its_move(label):
    agent, _, observations, masks = fuzz_agents.player(label)
    rows, narrowed = np.arange(len(masks)), masks.copy()
    narrowed[rows, agent.act(observations, masks)] = 0
    assert same(narrowed[rows, agent.act(observations, narrowed)] != 0, narrowed.any(axis=1))


@pytest.mark.parametrize(("entries", "value"), [(slice(LAID, LAID + 52), 1), (RANKS + 3, 0)], ids=["laid", "gap"])
def test_an_observation_of_tens_that_contradicts_itself_is_refused_unless_its_mask_is_empty(entries, value):
    (observations, info), agent = TensBatch(1).reset(0), load("champion", "tens")
    observations[0, entries] = value
    with pytest.raises(TallyError, match="are inconsistent"):
        agent.act(observations, info["action_mask"])
    assert agent.act(observations, 0 * info["action_mask"]) == 0


@pytest.mark.parametrize(("players", "max_turns"), [(2, 1), (4, 40), (5, 3), (8, 40)])
def test_every_position_of_a_real_game_is_accepted(players, max_turns):
    """That includes the forced pass that seat 0 is owed when a game ends before its first move."""
    envs = gym.make_vec("Tens-v1", 64, num_players=players, rounds=1, max_turns=max_turns)
    agent, rng = load("expert", "tens"), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    for _ in range(100):
        masks = info["action_mask"]
        assert same(np.isfinite(agent.rate(observations, masks)), masks != 0)
        observations, *_, info = envs.step(sample_actions(masks, rng))


def test_champion_has_only_the_forced_pass_once_the_game_is_over():
    batch, agent = TensBatch(1, 2, rounds=1), load("champion", "tens")
    (observations, info), is_over = batch.reset(0), False
    while not is_over:
        observations, _, is_over, _, info = batch.step(agent.act(observations, info["action_mask"]))
    only_the_pass = np.arange(info["action_mask"].shape[1]) == 0
    assert same(agent.probabilities(observations[0], only_the_pass) == 1, only_the_pass)
    candidates = agent.listed_scores(observations, only_the_pass[None])
    assert candidates.actions[: candidates.offsets[1]].tolist() == [0]
