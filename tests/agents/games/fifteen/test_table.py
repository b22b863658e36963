"""Hints and reviews in the browser's Tally Fifteen."""

import numpy as np
import pytest

from tally_agents import load
from tally_agents.core.agents import NamedAgent
from tally_agents.games.fifteen.game import Fifteen
from tally_env.fifteen import GROUPS


def named_agent(name):
    return NamedAgent(name, load(name))


def follow(name, seed):
    """Play a game by an agent's hints. Returns the table, and each hinted move with what it paid."""
    table, adviser, moves = Fifteen.table.for_person(Fifteen, seed, []), named_agent(name), []
    while not table.over:
        move, (before,) = table.hint(adviser)["moves"][0], table.scores
        for slot in move["slots"]:
            table.decide("tap", [slot], [])
        moves.append(move | {"paid": table.scores[0] - before})
    return table, moves


def test_a_hint_shows_what_the_move_pays_with_the_bonus():
    _, moves = follow("tens-first", 0)
    assert all(move["points"] == move["paid"] for move in moves)
    assert [move["bonus"] for move in moves if move["bonus"]] == [300]


def test_a_hint_builds_on_the_picked_card():
    table, adviser = Fifteen.table.for_person(Fifteen, 0, []), named_agent("lookahead")
    values, before = table.state.values.tolist(), table.hint(adviser)["moves"]
    slot = max(slot for slot, value in enumerate(values) if value == 10)
    assert values.count(10) > 1 and not any(slot in move["slots"] for move in before)
    table.decide("tap", [slot], [])
    after = table.hint(adviser)["moves"]
    assert [move["rating"] for move in after] == [move["rating"] for move in before]
    for move in after:
        has_a_ten = any(values[other] == 10 for other in move["slots"])
        assert (slot in move["slots"], move["put_back"]) == ((True, []) if has_a_ten else (False, [slot]))


def test_a_review_lists_the_costliest_moves_first():
    table, played = follow("greedy", 1)
    review = table.review(named_agent("tens-first"))
    costs = [move["cost"] for move in review["moves"]]
    assert review["rollouts"] and costs == sorted(costs, reverse=True) and costs[0] > 100 and costs[-1] > 0
    for move in review["moves"]:
        assert move["played"]["cards"] == played[move["number"] - 1]["cards"] != move["preferred"]["cards"]


@pytest.mark.parametrize("name", ["lookahead", "random"])
def test_a_review_never_blames_a_move_that_its_agent_hinted(name):
    table, _ = follow(name, 2)
    assert not table.review(NamedAgent(name, load(name, seed=1)))["moves"]


def test_a_review_takes_an_agents_own_ratings():
    class FewCards:
        def act(self, observations, masks):
            pytest.fail("its ratings say what it would play")

        def rate(self, observations, masks):
            return -7.0 * GROUPS.sum(axis=1) * np.ones_like(masks)

    review = follow("greedy", 1)[0].review(NamedAgent("few cards", FewCards()))
    assert len(review["moves"]) == 5 and not review["rollouts"]
    for move in review["moves"]:
        assert move["cost"] == 7 * (len(move["played"]["cards"]) - len(move["preferred"]["cards"]))


def test_an_agent_with_a_memory_reviews_and_is_told_of_every_ending():
    class Last:
        def __init__(self):
            self.live, self.games = set(), 0

        def act(self, observations, masks, ids):
            self.live |= set(ids)
            return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

        def forget(self, ids):
            self.live -= set(ids)
            self.games += len(ids)

    agent = Last()
    review = follow("tens-first", 0)[0].review(NamedAgent("last", agent))
    assert agent.games > review["rollouts"] > 0 and not agent.live
