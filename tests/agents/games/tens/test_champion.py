"""`algorithm: td` on Tens, and the agent that it made."""

import numpy as np
import pytest

from helpers import same
from tally_agents import TallyError, evaluate, load, train
from tally_agents.core.config import SelfPlaySettings
from tally_agents.core.self_play import Share
from tally_agents.games.tens.arena import TensArena
from tally_agents.games.tens.game import Tens
from tally_agents.games.tens.prospects import chance_of_winning
from tally_agents.games.tens.self_play import ShapedBatch
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.runs import Run
from tally_env.tens import TensBatch
from tally_env.tens.engine import TensRules, movers_views
from tally_env.tens.sampling import hide, known_part

EVERY = slice(None)
SHORT = {"total_timesteps": 20_000, "n_envs": 600, "evaluation.every": 20_000, "evaluation.games": 4}
SHORT |= {"self_play.opponents": {"current": 2, "snapshots": 1, "greedy": 1, "random": 1, "expert": 1}}


def arena_of(games, sizes):
    settings = SelfPlaySettings(table_sizes=sizes, objective="win")
    opponents = {"current": Share(load("champion", "tens"), 1)}
    return TensArena(ShapedBatch(TensRules(max(sizes)), games, opponents, settings), 0)


def play_a_turn(arena):
    """By the first guesses."""
    moves = arena.moves(EVERY)
    best = [start + moves.guesses[start:end].argmax() for start, end in zip(moves.edges, moves.edges[1:], strict=False)]
    played = arena.play(EVERY, moves.actions[best])
    arena.prepare()
    return played


def positions(players, games=300):
    """From games of the champion's, at all stages."""
    batch, champion = TensBatch(games, players, rounds=2), load("champion", "tens")
    (observations, info), seen = batch.reset(0), []
    for _ in range(24):
        seen.append((observations, info["action_mask"]))
        observations, _, _, _, info = batch.step(champion.act(observations, info["action_mask"]), autoreset=True)
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    return observations[masks.any(axis=1)], masks[masks.any(axis=1)]


def test_the_champion_is_small_and_beats_master():
    assert Tens.built_ins.trained["champion"].stat().st_size < 2e6
    champion = evaluate(["champion", "random"], "tens", against="master", games=2000, num_players=2).agents[0]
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
    [({"self_play.objective": "margin"}, "must be 'win'"), ({"env.observation": "history"}, "default actions")],
)
def test_what_cannot_work_is_named(tmp_path, changes, message):
    with pytest.raises(TallyError, match=message):
        train("tens-td", tmp_path, changes=changes)


def test_the_learners_inputs_do_not_change_with_the_hidden_cards():
    arena = arena_of(400, [2, 3, 5, 8])
    for turn in range(12):
        real, before = arena.games.copy(), arena.moves(EVERY)
        guesses, unseen = known_part(movers_views(real)[0])
        guesses["exchanges"][:, 1] += 54 * (guesses["exchanges"].sum(axis=1) < guesses["pile_size"])
        for row, guess in enumerate(guesses):
            hide(guess, unseen[row], 1000 * turn + row)
        assert (guesses["stock"][:, :8] == real["stock"][:, :8]).mean() < 0.3
        arena.games[:] = guesses
        assert same(before._replace(seats=0), arena.moves(EVERY)._replace(seats=0))
        arena.games[:] = real
        play_a_turn(arena)


def test_the_luck_has_a_mean_of_zero_whatever_the_mover_saw():
    arena = arena_of(2000, [2, 4])
    sizes, luck = [], []
    for _ in range(40):
        sizes.append(arena.games["sizes"][np.arange(2000), arena.games["mover"]])
        luck.append(play_a_turn(arena).luck)
    for chosen in (np.equal(sizes, 10), np.less(sizes, 10)):
        own = np.array(luck)[chosen]
        assert (np.abs(own.mean(axis=0)) < 4 * own.std(axis=0) / np.sqrt(len(own))).all()


@pytest.mark.parametrize("players", [2, 3, 8])
def test_the_chances_between_rounds_add_up_and_favour_the_leader_and_the_opener(players):
    batch = TensBatch(1, players, rounds=1)
    batch.reset(0, {"first_player": 1})
    (game,) = batch.get_state()
    level = [chance_of_winning(game, seat) for seat in range(players)]
    game["totals"][0] = 150
    assert sum(level) == pytest.approx(1) and np.argmax(level) == 1 and chance_of_winning(game, 0) > level[1]


@pytest.mark.parametrize("players", [2, 6])
@pytest.mark.parametrize("name", ["champion", "master", "ppo"])
def test_a_trained_agent_rates_every_legal_move_and_its_own_highest(name, players):
    agent, (observations, masks) = load(name, "tens"), positions(players, 40)
    ratings = agent.rate(observations, masks)
    assert same(np.isfinite(ratings), masks != 0)
    assert same(ratings[np.arange(len(masks)), agent.act(observations, masks)], ratings.max(axis=1))


def test_master_search_rates_its_own_move_highest():
    observations, masks = (part[:6] for part in positions(2, 6))
    ratings = load("master-search@8", "tens").rate(observations, masks)
    assert same(ratings.argmax(axis=1), load("master-search@8", "tens").act(observations, masks))


def test_the_champions_ratings_are_its_chances_of_winning():
    batch, champion = TensBatch(4000, rounds=2, num_players=2, reward="win"), load("champion", "tens")
    (observations, info), step, won, over = batch.reset(1), 0, 0, np.zeros(1, bool)
    while not over.all():
        if (step := step + 1) == 12:
            ratings, seats, live = champion.rate(observations, info["action_mask"]), info["seat"], ~over
        observations, rewards, over, _, info = batch.step(champion.act(observations, info["action_mask"]))
        won += rewards
    chances, won = ratings.max(axis=1)[live], won[np.arange(4000), seats][live]
    assert ratings[np.isfinite(ratings)].min() > 0 and chances.max() < 1
    for third in np.array_split(np.argsort(chances), 3):
        assert won[third].mean() == pytest.approx(chances[third].mean(), abs=0.04)
