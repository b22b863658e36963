"""PPO with recurrent networks, and the agents that play them."""

import numpy as np
import pytest
import torch

from browser_tables import play_until_own_turn
from helpers import TINY, same, torch_network, trainer
from tally_agents import TallyError, evaluate, grade, load, train
from tally_agents.api.configs import load_config
from tally_agents.core.agents import NamedAgent
from tally_agents.games.fifteen.game import Fifteen
from tally_agents.games.fifteen.web.table import FifteenTable
from tally_agents.games.tens.game import Tens
from tally_agents.games.tens.web.table import TensTable
from tally_agents.networks.torch_agents import agent_for
from tally_agents.storage.runs import Run
from tally_env.fifteen.batch import FifteenBatch

POLICIES = {"lstm": {"kind": "lstm", "layers": [12, 16]}, "own": {"kind": "ordinary_code:Recurrent"}}
BOARD = TINY | {"env": {"observation": "board", "board_size": 8, "suits": 2}}
TENS = TINY | {"game": "tens", "env": {"num_players": 3, "rounds": 2}, "self_play": {"snapshot_every": 512}}
each_policy = pytest.mark.parametrize("policy", POLICIES.values(), ids=list(POLICIES))


@pytest.fixture(scope="module", params=list(POLICIES))
def run(request, tmp_path_factory):
    return train(BOARD | {"policy": POLICIES[request.param]}, tmp_path_factory.mktemp("memory"))


def collected(config, rollouts=2):
    learner = trainer(load_config(config)).learner
    for _ in range(rollouts):
        learner._store_rollout(*learner._collect_rollout())
    return learner


@each_policy
@pytest.mark.parametrize("config", [BOARD, TENS], ids=["fifteen", "tens"])
def test_an_update_sees_the_hidden_states_of_the_rollout(policy, config):
    learner = collected(config | {"policy": policy})
    for rows in learner._minibatches():
        again = learner._evaluate_minibatch(rows)[0].log_prob(learner.rollout.actions[rows])
        torch.testing.assert_close(again, learner.rollout.log_probs[rows])


@each_policy
def test_the_hidden_state_survives_a_rollouts_end_and_is_reset_in_each_game(policy):
    """Beside a plain loop over each row's games, which knows nothing of rollouts."""
    learner, seen, ends = collected(BOARD | {"policy": policy}, 0), [], []
    episodes, network, step = learner.episodes, learner.network, learner.episodes.step

    def watched(actions):
        seen.append((episodes.observations[:4], episodes.masks()[:4]))
        ends.append((result := step(actions)).finished)
        return result

    episodes.step = watched
    values = torch.cat([(one := learner._collect_rollout()[1]).returns - one.advantages for _ in range(3)]).view(48, 32)
    for row in range(4):
        state = network.initial_state(1)
        for time, (observations, masks) in enumerate(seen):
            _, value, state = network(observations[[row]], masks[[row]], state)
            assert value.item() == pytest.approx(values[time, row].item(), abs=1e-5)
            state = network.initial_state(1) if row in ends[time] else state
        assert sum(row in rows for rows in ends) > 2


@each_policy
def test_gradients_pass_through_time_but_not_into_an_earlier_game(policy):
    learner = collected(BOARD | {"policy": policy})
    observations, last = learner.rollout_inputs.by_row[0].requires_grad_(), learner.settings.n_steps - 1
    rows = learner._minibatches()[0].view(last + 1, -1)
    learner._evaluate_minibatch(rows.flatten())[1].view(rows.shape)[last].sum().backward()
    games_begun = torch.stack(learner.episode_starts[:-1])[:, rows[0]].cumsum(0)
    in_the_last_game = games_begun == games_begun[last]
    assert same(observations.grad[rows].any(dim=2), in_the_last_game) and in_the_last_game[last - 2].any()


def test_an_agent_plays_as_its_network_and_keeps_each_ids_memory_apart(run):
    batch, network = FifteenBatch(50, "group", 8, 2, "board"), torch_network(run)
    (observations, info), agents = batch.reset(0), [load(run, allow_import=True), agent_for(network)]
    agents[1].load_weights(network.weights(), run)
    state, rng = network.initial_state(50), np.random.default_rng(0)
    for _ in range(3):
        masks, ids = info["action_mask"].copy(), rng.permutation(50)
        masks[:, 0] |= ~masks.any(axis=1)
        with torch.no_grad():
            logits, _, state = network(observations, masks, state)
        for agent in agents:
            ratings = agent.rate(observations[ids], masks[ids], ids=ids)
            np.testing.assert_allclose(torch.tensor(ratings).softmax(1), logits[ids].softmax(1), atol=1e-5)
            assert same(agent.act(observations[ids], masks[ids], ids=ids), ratings.argmax(axis=1))
        observations, _, _, _, info = batch.step(logits.argmax(dim=1).numpy())
    agents[0].forget(np.arange(50))
    assert not agents[0].states
    with pytest.raises(TallyError, match="needs ids"):
        agents[0].act(observations, masks)


def test_it_is_evaluated_and_graded_but_not_quickly(run):
    agent, variant = load(run, allow_import=True), {"board_size": 8, "suits": 2}
    mean = evaluate([agent, "random"], games=50, **variant).agents[0].mean
    assert grade(run, games=50, allow_import=True).agents[0].mean == mean and not agent.states
    assert "regret" not in Run(run).progress()[-1]
    with pytest.raises(TallyError, match="without their history"):
        grade(run, quick=True, allow_import=True)


def test_in_the_browser_it_advises_with_the_games_past(run):
    """A person who follows every hint, card by card, plays the agent's own game."""
    named_agent, table = NamedAgent("it", load(run, allow_import=True)), FifteenTable.for_person(Fifteen, 3, [])
    while not table.over:
        for slot in table.hint(named_agent)["moves"][0]["slots"]:
            table.decide("tap", [slot], [])
    assert table.scores == [table.score_of(named_agent)] and not table.review(named_agent)["moves"]
    other = FifteenTable.for_person(Fifteen, 3, [])
    while not other.over:
        for slot in other.hint(NamedAgent("td", load("td")))["moves"][0]["slots"]:
            other.decide("tap", [slot], [])
    assert other.review(named_agent)["rollouts"] and not named_agent.agent.states


@each_policy
def test_in_tens_each_seat_has_its_own_memory_in_self_play_and_at_the_table(policy, tmp_path):
    run = train(TENS | {"policy": policy}, tmp_path)
    train(TENS | {"policy": policy}, run, changes={"total_timesteps": 2560}, resume=True)
    result = evaluate([run, "greedy"], against=run, games=6, allow_import=True).agents[0]
    assert (result.win_rate, result.margin) == pytest.approx((1 / 3, 0), abs=1e-9)
    named_agent, table = NamedAgent("it", load(run, allow_import=True)), TensTable.for_person(Tens, 0, ["it"])
    asked, act = [], named_agent.agent.act
    play_until_own_turn(table, [named_agent])
    for _ in range(3):
        move = table.hint(named_agent)["moves"][0]
        table.decide(move["kind"], move["slots"], [named_agent])
        play_until_own_turn(table, [named_agent])
    named_agent.agent.act = lambda observations, masks, ids: asked.append(ids[0]) or act(observations, masks, ids)
    table.hint(named_agent)
    assert len(asked) == 4 and len(set(asked)) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ppo.batch_size": 100}, "a multiple of ppo.n_steps"),
        ({"algorithm": "dqn", "ppo": None}, "cannot train a recurrent network"),
        ({"env.action_mode": "tap"}, "needs env.action_mode 'group'"),
        ({"policy.kind": "afterstate"}, "needs env.observation 'default'"),
        ({"policy.kind": "mlp", "env.action_mode": "tap"}, "only in group mode"),
        ({"policy": {"kind": "ordinary_code:PairOfStates"}}, "one tensor of 8 rows, not a tuple"),
        ({"policy": {"kind": "ordinary_code:ReturnsNoState"}}, r"then a state of shape \(8, 2, 4\)"),
    ],
)
def test_what_cannot_work_is_named(tmp_path, changes, message):
    with pytest.raises(TallyError, match=message):
        train(BOARD | {"policy": POLICIES["lstm"]}, tmp_path / "run", changes=changes)
    assert not (tmp_path / "run").exists()
