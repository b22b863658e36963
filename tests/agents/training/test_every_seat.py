"""`self_play.seats: all`, `self_play.shaping: false` and the states for a central critic."""

import numpy as np
import pytest
import torch

from helpers import TINY, same, trainer
from tally_agents import TallyError, evaluate, load, train
from tally_agents.algorithms.ppo.every_seat_learner import advantages_by_seat
from tally_agents.algorithms.ppo.torch_learner import PlayedStep
from tally_agents.api.configs import load_config
from tally_env import sample_actions, tens, tens_v1
from tally_env.core.seats import CALLER

SIZES = [2, 3, 5]


def make_trainer(changes=None, **self_play):
    settings = {"seats": "all", "table_sizes": SIZES, "opponents": {"current": 3, "expert": 1, "greedy": 1}}
    return trainer(load_config(TINY, {"game": "tens", "self_play": settings | self_play} | (changes or {})))


@pytest.mark.parametrize("objective", ["margin", "win"])
@pytest.mark.parametrize(("seats", "shaping"), [("all", False), ("one", False), ("all", True)])
def test_each_seats_rewards_add_up_to_its_result(seats, shaping, objective):
    episodes = make_trainer(seats=seats, shaping=shaping, objective=objective, rounds=[1 if shaping else 2]).episodes
    totals = episodes.batch.potentials.copy()  # all 0 without shaping
    assert totals.shape == (32, 5 if seats == "all" else 1) and totals.any() == shaping
    for step_number in range(300):
        assert (episodes.batch.seating[np.arange(32), episodes.seats] == CALLER).all()
        step = episodes.step(sample_actions(episodes.masks(), step_number))
        assert step.frame.reward.shape == ((32, 5) if seats == "all" else (32,))
        totals += step.frame.reward.reshape(totals.shape)
        for row in step.finished:
            players = SIZES[row % 3]
            scores = step.frame.info["scores"][row, :players]
            wins = 100 * (scores == scores.max()) / (scores == scores.max()).sum()
            results = wins if objective == "win" else scores - (scores.sum() - scores) / (players - 1)
            assert totals[row] == pytest.approx(np.pad(results, (0, 5 - players))[: totals.shape[1]])
            totals[row] = episodes.batch.potentials[row]
    assert episodes.finished > 32


def test_the_penalty_for_an_illegal_move_goes_to_the_seat_that_made_it():
    episodes = make_trainer({"masking": False, "illegal_penalty": 1000}, shaping=False, rounds=[5]).episodes
    seats = episodes.seats.copy()
    step = episodes.step(np.full(32, 1034)).frame  # a keep, when it is time to lay
    assert step.info["illegal"].all() and seats.any() and same(np.argwhere(step.reward < -500)[:, 1], seats)


def test_advantages_run_along_each_seats_own_decisions():
    rng, gamma, gae_lambda = np.random.default_rng(0), 0.9, 0.7
    steps, games, players = 12, 20, 3
    seats, values = rng.integers(players, size=(steps + 1, games)), rng.normal(size=(steps + 1, games))
    rewards, continues = rng.normal(size=(steps, games, players)), rng.random((steps, games)) > 0.15

    def plain_advantage(step, game):
        """None for a decision whose successor lies beyond the rollout."""
        seat, reward = seats[step, game], 0
        for later in range(step, steps):
            reward += rewards[later, game, seat]
            if not continues[later, game]:
                return reward - values[step, game]
            if seats[later + 1, game] == seat:
                error = reward + gamma * values[later + 1, game] - values[step, game]
                return error + gamma * gae_lambda * (plain_advantage(later + 1, game) or 0)
        return None

    played = PlayedStep(None, None, *map(torch.tensor, (values[:-1], rewards, continues)))
    tensors = map(torch.tensor, (seats[:-1], seats[-1], values[-1]))
    advantages, has_successor = advantages_by_seat(played, *tensors, gamma, gae_lambda)
    expected = np.array([[plain_advantage(step, game) for game in range(games)] for step in range(steps)], float)
    assert same(has_successor, ~np.isnan(expected)) and not has_successor.all()
    assert advantages.numpy() == pytest.approx(np.nan_to_num(expected))


@pytest.mark.parametrize("n_steps", [1, 8])
def test_ppo_learns_from_every_decision_exactly_once(n_steps):
    made = make_trainer({"ppo.n_steps": n_steps, "ppo.learning_rate": 1e-9})
    samples = 0
    for _ in range(12):
        statistics = made.update()
        samples += len(made.learner.rollout.actions)
        assert statistics["approx_kl"] < 1e-6  # so each sample has its own inputs
    waiting = sum(int(step.is_unused.sum()) for step in made.learner.held)
    assert samples + waiting == made.timesteps and 0 < waiting < 32 * 5 and len(made.learner.held) < 30


def test_ppo_on_every_seat_learns_to_beat_random(tmp_path):
    self_play = {"seats": "all", "table_sizes": [2], "opponents": {"current": 1}}
    changes = {"game": "tens", "env.num_players": 2, "self_play": self_play, "policy.kind": "cards"}
    changes |= {"total_timesteps": 12_000, "ppo.learning_rate": 0.01, "evaluation.every": 12_000}
    run = train(TINY, tmp_path / "run", changes=changes)
    assert evaluate(run, against="random", baseline="none", games=100).agents[0].win_rate > 0.85


@pytest.mark.parametrize("observation", ["default", "history"])
def test_a_batchs_state_is_every_seats_observation_and_the_stock(observation):
    batch = tens.TensBatch(6, 3, observation=observation)
    info = batch.reset(0)[1]
    for step in range(25):
        info = batch.step(sample_actions(info["action_mask"], step)).info
    games, states = batch.get_state(), batch.state()
    assert same(states[:, :-54], np.hstack([batch.observe(games, seat)[0] for seat in range(3)]))
    table = tens_v1.env(num_players=3, observation=observation)
    for game, state in zip(games, states, strict=True):
        stock = game["stock"][: game["stock_size"]][::-1]
        assert same(state[-54:] * 64 - 1, np.pad(stock, (0, 54 - len(stock)), constant_values=-1))
        table.set_state(np.array([game]))
        assert same(table.state(), state) and state in table.state_space


def test_the_hidden_cards_reach_the_critic_and_never_the_policy():
    episodes = make_trainer(table_sizes=[3], opponents={"current": 1}).episodes
    for step in range(7):
        episodes.step(sample_actions(episodes.masks(), step))
    batch = episodes.batch
    observations, masks, states = episodes.observations, episodes.masks(), episodes.states()
    for row, seat in enumerate(episodes.seats):  # swap the next seat's highest card with a higher one from the stock
        game = batch._games[row]
        slot, stock = game["sizes"][(seat + 1) % 3] - 1, game["stock"][: game["stock_size"]]
        hand, place = game["hands"][(seat + 1) % 3], stock.argmax()
        hand[slot], stock[place] = stock[place], hand[slot]
    episodes.refresh([])
    assert episodes.seats.any() and same(episodes.observations, observations) and same(episodes.masks(), masks)
    assert (episodes.states() != states).any(axis=1).all()


def test_a_finished_game_never_shows_an_opponents_hand():
    episodes = make_trainer(table_sizes=[3]).episodes
    batch, expert = episodes.batch, load("expert", "tens")
    is_over = np.zeros(32, bool)
    observations, info = batch.observe_all()
    while not is_over.all():
        observations, _, is_over, _, info = batch.step(expert.act(observations, info["action_mask"]))
    assert (batch.seating[np.arange(32), batch.games["mover"]] != CALLER).any()
    assert same(tens.decode(observations).hand, batch.games["hands"][:, 0]) and not info["seat"].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithm": "dqn", "ppo": None}, "does not support self_play.seats"),
        ({"algorithm": "sb3_contrib:MaskablePPO", "ppo": None}, "does not support self_play.seats"),
        ({"policy.kind": "lstm"}, "recurrent network on one seat"),
        ({"self_play.opponents": {"greedy": 1}}, "no effect unless current"),
        ({"policy.kind": "afterstate", "self_play.seats": "one"}, "must be 'all'"),
        ({"policy.kind": "afterstate", "self_play.shaping": False}, "does not support self_play.shaping"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_a_folder_is_made(changes, message, tmp_path):
    with pytest.raises(TallyError, match=message):
        train(TINY, tmp_path / "run", changes={"game": "tens", "self_play": {"seats": "all"}} | changes)
    assert not (tmp_path / "run").exists()
