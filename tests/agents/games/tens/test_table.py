"""What the browser is told about a game of Tens."""

from itertools import pairwise

import numpy as np
import pytest

import plain_tens
from browser_tables import play_until_own_turn, set_persons_total
from tally_agents import load
from tally_agents.core.agents import NamedAgent
from tally_agents.errors import TallyError
from tally_agents.games.tens.game import Tens
from tally_agents.games.tens.web.table import TensTable
from tally_env.tens import rules

GREEDY = NamedAgent("greedy", load("greedy", "tens"))
FULL_HOUSE_SEED = 25  # with two players, the first seat opens and can lay its whole hand


def views_of_a_game(players, seed, **options):
    """Every view of a game in which the person follows greedy's hints. Each hint must pay what it says."""
    table = TensTable(Tens(num_players=players, **options).engine(1), seed, ["greedy"] * players, viewer=0)
    opponents = [GREEDY] * (players - 1)
    while not table.over:
        yield (view := table.view())
        if view["result"]:
            table.decide("next", [], opponents)
        elif view["mover"] != 0:
            table.advance(opponents)
        else:
            move = table.hint(GREEDY)["moves"][0]
            table.decide(move["kind"], move["slots"], opponents)
            assert table.view()["seats"][0]["points"] - view["seats"][0]["points"] == move["points"]
    yield table.view()


def own_turn(players, seed):
    opponents = [GREEDY] * (players - 1)
    table = TensTable.for_person(Tens, seed, [opponent.name for opponent in opponents])
    play_until_own_turn(table, opponents)
    return table


def test_each_rounds_end_explains_the_scores_that_the_engine_paid():
    reasons, missed_turns = set(), 0
    for players, seed, options in [(2, 0, {"max_turns": 2}), (3, 3, {}), (8, 0, {})]:
        ends = [view for view in views_of_a_game(players, seed, **options) if view["result"]]
        assert [view["round"] for view in ends] == list(range(1, 11))
        for view in ends:
            sizes = [seat["size"] for seat in view["seats"]]
            expected = "out" if 0 in sizes else "turn limit" if view["turn"] > view["max_turns"] else "stalemate"
            assert view["result"]["reason"] == expected
            assert expected != "stalemate" or set(sizes) == {1}
            reasons.add(expected)
            for seat, result, paid in zip(view["seats"], view["result"]["seats"], view["sheet"][-1], strict=True):
                assert result["laid"] == sum(selection["score"] for selection in seat["selections"])
                assert result["held"] == plain_tens.penalty(seat["hand"])
                assert result["laid"] - result["held"] == result["score"] == paid
            moved = any(event["seat"] == 0 and event["round"] == view["round"] for event in view["log"])
            assert not moved or view["result"]["seats"][0]["had_turn"]
            missed_turns += not view["result"]["seats"][0]["had_turn"]
    assert reasons == {"out", "stalemate", "turn limit"} and missed_turns


def test_hands_are_turned_up_only_in_the_round_that_is_over():
    views = list(views_of_a_game(3, 0))
    for before, view in pairwise(views):
        assert [seat["hand"] is not None for seat in view["seats"]] == [True, *[bool(view["result"])] * 2]
        if view["result"]:  # the engine has already dealt the next round, of which nothing may show
            assert view["round"] == before["round"]
            assert len(set(view["seats"][0]["hand"]) - set(before["seats"][0]["hand"])) <= 1


def test_nobody_moves_out_of_turn():
    table = own_turn(2, 0)
    with pytest.raises(TallyError, match="no opponent's turn"):
        table.advance([GREEDY])
    with pytest.raises(TallyError, match="no move 'next' now"):
        table.decide("next", [], [GREEDY])
    table.decide("lay", [], [GREEDY])
    table.decide("keep", [], [GREEDY])
    for refused in (lambda: table.decide("lay", [], [GREEDY]), lambda: table.hint(GREEDY)):
        with pytest.raises(TallyError, match="not your turn"):
            refused()


def test_a_hint_lists_each_move_once_although_two_packs_hold_twins():
    class Undecided:
        def act(self, observations, masks):
            pytest.fail("its ratings say what it would play")

        def probabilities(self, observations, masks):
            return masks / masks.sum()

    table = own_turn(8, 0)
    hand = table.view()["seats"][0]["hand"]
    assert len(set(hand)) < len(hand)
    moves = table.hint(NamedAgent("undecided", Undecided()))["moves"]
    cards = [tuple(hand[slot] for slot in move["slots"]) for move in moves]
    assert len(set(cards)) == len(cards) < table.info["action_mask"].sum()
    assert sum(move["rating"] for move in moves) == pytest.approx(1)
    assert [move["points"] for move in moves] == [plain_tens.score(list(laid)) if laid else 0 for laid in cards]


@pytest.mark.parametrize("name", ["greedy", "master", "champion"])
def test_every_agents_hint_marks_the_moves_that_decide_the_game(name):
    def results(lead, rounds):
        table = TensTable(Tens(num_players=2, rounds=rounds).engine(1), FULL_HOUSE_SEED, ["You", name], viewer=0)
        set_persons_total(table, lead)
        moves = table.hint(NamedAgent(name, load(name, "tens")))["moves"]
        (going_out,) = (move["result"] for move in moves if len(move["slots"]) == 10)
        return going_out, {move["result"] for move in moves if len(move["slots"]) < 10}

    assert results(0, rounds=10) == (None, {None})
    assert results(0, rounds=1) == ("win", {None})
    assert results(900, rounds=1) == ("win", {"win"})
    assert results(-900, rounds=1) == ("loss", {"loss"})


def test_an_agent_is_asked_once_about_a_position():
    class Fickle:
        asked = 0

        def act(self, observations, masks):
            self.asked += 1
            return np.array([np.flatnonzero(masks[0])[-self.asked]])

    table, fickle = own_turn(2, 0), NamedAgent("fickle", Fickle())
    assert table.hint(fickle) == table.hint(fickle) and fickle.agent.asked == 1
    table.decide("lay", [], [GREEDY])
    assert table.hint(fickle)["moves"][0]["kind"] == "exchange"


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"act": lambda observations, masks: np.array([rules.KEEP])}, "illegal move"),
        ({"rate": lambda observations, masks: np.zeros(3)}, "ratings must have shape"),
        ({"rate": lambda observations, masks: masks * np.nan}, "finite"),
    ],
)
def test_a_bad_hint_names_the_agent(members, message):
    with pytest.raises(TallyError, match=f"mine.*{message}"):
        own_turn(2, 0).hint(NamedAgent("mine", type("Mine", (), {"act": print} | members)))
