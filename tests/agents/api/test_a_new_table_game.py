"""The manual's example of a new game gets all that Tens has, given one line in the table of games."""

import json

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import tally_agents
from helpers import ROOT, TINY, same
from nim import LARGEST_PILE, TAKEN, Nim, NimRules
from tally_agents.api.games import GAMES
from tally_env.adapters.aec import TableEnv
from tally_env.adapters.single import SeatEnv
from tally_env.core.seats import SeatBatch
from tally_env.core.turns import TurnBatch


class Perfect:
    """Leaves a multiple of four."""

    def act(self, observations, masks):
        return np.maximum(observations.argmax(axis=1) % 4 - 1, 0)


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(GAMES, "nim", Nim)


def test_the_manual_shows_this_very_game():
    assert (ROOT / "tests/nim.py").read_text() in (ROOT / "docs/architecture.md").read_text()


@pytest.mark.filterwarnings("ignore:Observation")
def test_it_is_a_pettingzoo_environment():
    api_test(env := TableEnv(TurnBatch(NimRules())), num_cycles=50)
    seed_test(lambda: TableEnv(TurnBatch(NimRules())))
    env.reset(seed=0)
    (pile,), opener, results = env.get_state()["left"], env.agent_selection, {}
    for agent in env.agent_iter():
        seen, results[agent], done, _, _ = env.last()
        env.step(None if done else Perfect().act(seen["observation"][None], None)[0])
    assert results[opener] == (pile % 4 != 0) and sum(results.values()) == 1


def test_it_is_a_gymnasium_seat_among_opponents():
    check_env(env := SeatEnv(SeatBatch(NimRules(), 1, Perfect()), None), skip_render_check=True)
    piles = set()
    for seed in range(60):
        (seen, _), done, total = env.reset(seed=seed), False, 0
        piles.add(pile := seen.argmax())
        assert same(env.set_state(env.get_state())[0], seen)
        while not done:
            seen, reward, done, _, info = env.step(Perfect().act(seen[None], None)[0])
            total += reward
        assert total == (pile % 4 != 0) and not info["illegal"]
    assert 0 in piles and len(piles) > 8  # in some, the opponent took them all before the seat's first move


def test_self_play_finds_the_perfect_moves_and_wins_the_round_robin(tally, tmp_path):
    self_play = {"objective": "win", "snapshot_every": 2048, "opponents": {"current": 2, "snapshots": 1, "random": 1}}
    config = TINY | {"game": "nim", "self_play": self_play, "total_timesteps": 20_480}
    run = tally_agents.train(
        config,
        "run",
        changes={"ppo.learning_rate": 0.02, "ppo.ent_coef": 0.3, "ppo.n_epochs": 4, "evaluation.every": 10**6},
    )
    piles = np.array([pile for pile in range(1, LARGEST_PILE + 1) if pile % 4])
    positions = np.eye(LARGEST_PILE + 1)[piles], piles[:, None] >= TAKEN
    assert same(tally_agents.load(run).act(*positions), Perfect().act(*positions))
    result = tally_agents.evaluate({"run": run, "perfect": Perfect(), "random": "random"}, games=400)
    trained, perfect, random = result.agents
    assert result.is_round_robin and trained.versus["perfect"].margin == 0
    assert min(trained.rating, perfect.rating) > random.rating + 0.4
    assert json.loads(tally("evaluate", run, "--games", 4, "--json")[1])["against"] == "random"


def test_it_trains_against_its_yardstick_and_refuses_a_table_that_it_lacks(tmp_path):
    assert tally_agents.evaluate(tally_agents.train(TINY | {"game": "nim"}, tmp_path), games=4).agents[0].illegal == 0
    with pytest.raises(tally_agents.TallyError, match="2 players"):
        tally_agents.train(TINY | {"game": "nim", "self_play": {"table_sizes": [3]}}, tmp_path / "three")
    for option, values in {"max_turns": [5], "stack_bonuses": [False]}.items():
        with pytest.raises(tally_agents.TallyError, match=f"self_play.{option}: this game has no such option"):
            tally_agents.train(TINY | {"game": "nim", "self_play": {option: values}}, tmp_path / option)
