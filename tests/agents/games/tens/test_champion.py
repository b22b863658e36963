"""`algorithm: td` on Tens, and the agent that it made."""

import numpy as np
import pytest

from helpers import same
from tally_agents import TallyError, evaluate, load, train
from tally_agents.core.config import SelfPlaySettings
from tally_agents.envs.self_play import OpponentShare
from tally_agents.games.tens.champion_network.afterstate_env import TensAfterstateEnv
from tally_agents.games.tens.game import Tens
from tally_agents.games.tens.self_play import ShapedBatch
from tally_agents.games.tens.win_probability import win_probability
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env.tens import TensBatch
from tally_env.tens.engine import TensRules, observe_movers
from tally_env.tens.sampling import determinize, visible_states

EVERY = slice(None)
SHORT = {"total_timesteps": 20_000, "n_envs": 600, "evaluation.every": 20_000, "evaluation.games": 4}
SHORT |= {"self_play.opponents": {"current": 2, "snapshots": 1, "greedy": 1, "random": 1, "expert": 1}}


def make_afterstate_env(games, sizes, **variants):
    """Return an afterstate environment for self-play at these table sizes."""
    settings = SelfPlaySettings(table_sizes=sizes, objective="win", **variants)
    opponents = {"current": OpponentShare(None, 1)}
    return TensAfterstateEnv(ShapedBatch(TensRules(max(sizes)), games, opponents, settings), 0)


def play_a_turn(afterstate_env):
    """Play the turn with the highest baseline value in every game."""
    moves = afterstate_env.moves(EVERY)
    best = [
        start + moves.baselines[start:end].argmax()
        for start, end in zip(moves.offsets, moves.offsets[1:], strict=False)
    ]
    played = afterstate_env.play(EVERY, moves.actions[best])
    afterstate_env.prepare()
    return played


def positions(players, games=300):
    """Return observations and masks from all stages of `champion`'s games."""
    batch, champion = TensBatch(games, players, rounds=2), load("champion", "tens")
    (observations, info), seen = batch.reset(0), []
    for _ in range(24):
        seen.append((observations, info["action_mask"]))
        observations, _, _, _, info = batch.step(champion.act(observations, info["action_mask"]), autoreset=True)
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    return observations[masks.any(axis=1)], masks[masks.any(axis=1)]


def test_the_champion_is_small_and_beats_master():
    assert Tens.built_ins.trained["champion"].stat().st_size < 2e6
    champion = evaluate(["champion", "random"], "tens", against="master", games=5000, num_players=2).agents[0]
    assert champion.win_rate_ci95[0] > 0.5 and champion.illegal == 0


def test_a_short_run_learns_to_beat_greedy(tmp_path):
    run = train("tens-td", tmp_path, changes={"total_timesteps": 150_000, "evaluation.games": 2})
    learnt = evaluate([run / "latest.safetensors", "random"], against="greedy", games=2000).agents[0]
    assert learnt.win_rate_ci95[0] > 0.55


def test_a_seed_gives_the_same_run_on_any_number_of_threads_and_it_resumes(tmp_path):
    one, two = (train("tens-td", tmp_path / str(n), changes=SHORT | {"threads": n}) for n in (1, 3))
    assert same(*(read_checkpoint(Run(run).latest).tensors for run in (one, two)))
    train("tens-td", one, changes={"total_timesteps": 30_000}, resume=True)
    assert Run(one).steps_saved() >= 30_000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"self_play.objective": "margin"}, "must be 'win'"),
        ({"env.observation": "history"}, "needs env.observation 'default'"),
        ({"self_play.max_turns": [40, 0]}, "each of self_play.max_turns"),
    ],
)
def test_what_cannot_work_is_named(tmp_path, changes, message):
    with pytest.raises(TallyError, match=message):
        train("tens-td", tmp_path, changes=changes)


def test_self_play_mixes_the_rules_independently_and_each_game_keeps_its_own():
    variants = {"rounds": [1, 2], "max_turns": [1, 40], "stack_bonuses": [False, True]}
    afterstate_env = make_afterstate_env(1600, [2, 3], **variants)
    options = ["players", *variants]
    dealt = afterstate_env.games[options].copy()
    _, counts = np.unique(dealt, return_counts=True)
    assert len(counts) == 16 and counts.min() > 75
    rounds_ended = sum(play_a_turn(afterstate_env).ended.astype(int) for _ in range(6))
    assert (rounds_ended[dealt["max_turns"] == 1] >= 2).all() and (rounds_ended[dealt["max_turns"] == 40] < 2).any()
    assert (afterstate_env.games[options] == dealt).all()


def test_the_learners_inputs_do_not_change_with_the_hidden_cards():
    afterstate_env = make_afterstate_env(400, [2, 3, 5, 8])
    for turn in range(12):
        real, before = afterstate_env.games.copy(), afterstate_env.moves(EVERY)
        determinizations, unseen = visible_states(observe_movers(real)[0])
        lacks_discards = determinizations["exchanges"].sum(axis=1) < determinizations["pile_size"]
        determinizations["exchanges"][:, 1] += 54 * lacks_discards
        for row, state in enumerate(determinizations):
            determinize(state, unseen[row], 1000 * turn + row)
        assert (determinizations["stock"][:, :8] == real["stock"][:, :8]).mean() < 0.3
        afterstate_env.games[:] = determinizations
        assert same(before._replace(seats=0), afterstate_env.moves(EVERY)._replace(seats=0))
        afterstate_env.games[:] = real
        play_a_turn(afterstate_env)


def test_the_control_variates_have_a_mean_of_zero_whatever_the_mover_saw():
    afterstate_env = make_afterstate_env(2000, [2, 4])
    sizes, variates = [], []
    for _ in range(40):
        sizes.append(afterstate_env.games["sizes"][np.arange(2000), afterstate_env.games["mover"]])
        variates.append(play_a_turn(afterstate_env).control_variates)
    for chosen in (np.equal(sizes, 10), np.less(sizes, 10)):
        sample = np.array(variates)[chosen]
        assert (np.abs(sample.mean(axis=0)) < 4 * sample.std(axis=0) / np.sqrt(len(sample))).all()


@pytest.mark.parametrize("players", [2, 3, 8])
def test_the_win_probabilities_between_rounds_add_up_and_favour_the_leader_and_the_opener(players):
    batch = TensBatch(1, players, rounds=1)
    batch.reset(0, {"first_player": 1})
    (game,) = batch.get_state()
    level = [win_probability(game, seat) for seat in range(players)]
    game["totals"][0] = 150
    assert sum(level) == pytest.approx(1) and np.argmax(level) == 1 and win_probability(game, 0) > level[1]


@pytest.mark.parametrize("players", [2, 6])
@pytest.mark.parametrize("name", ["champion", "master", "ppo"])
def test_a_trained_agent_rates_every_legal_move_and_its_own_highest(name, players):
    agent, (observations, masks) = load(name, "tens"), positions(players, 40)
    ratings = agent.rate(observations, masks)
    assert same(np.isfinite(ratings), masks != 0)
    assert same(ratings[np.arange(len(masks)), agent.act(observations, masks)], ratings.max(axis=1))


def test_the_champions_ratings_are_its_probabilities_of_winning():
    batch, champion = TensBatch(4000, rounds=2, num_players=2, reward="win"), load("champion", "tens")
    observations, info = batch.reset(1)
    step = won = 0
    over = np.zeros(1, bool)
    while not over.all():
        step += 1
        if step == 12:
            ratings = champion.rate(observations, info["action_mask"])
            seats, live = info["seat"], ~over
        observations, rewards, over, _, info = batch.step(champion.act(observations, info["action_mask"]))
        won += rewards
    probabilities, won = ratings.max(axis=1)[live], won[np.arange(4000), seats][live]
    assert ratings[np.isfinite(ratings)].min() >= 0 and probabilities.max() <= 1
    for third in np.array_split(np.argsort(probabilities), 3):
        assert won[third].mean() == pytest.approx(probabilities[third].mean(), abs=0.04)
