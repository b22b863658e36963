"""`baseline`, `precision` and `until_decided`, and the sentence that ends an evaluation."""

import numpy as np
import pytest

from tally_agents import TallyError, evaluate, load
from tally_agents.core.scoring import Limits
from tally_agents.evaluation.chunks import chunks
from tally_agents.evaluation.confidence_sequence import sequential_estimate

ONE_ROUND = {"game": "tens", "num_players": 2, "rounds": 1}


def names(result):
    return [agent.name for agent in result.agents]


def test_without_a_baseline_only_the_named_agents_play():
    result = evaluate("ppo", against="expert", baseline="none", games=20, **ONE_ROUND)
    assert names(result) == ["ppo"] and result.baseline is None and "difference" not in result.agents[0]
    assert (result.comparison.agent, result.comparison.rival) == ("ppo", "expert")
    assert evaluate(["td", "greedy"], baseline="none", games=20).baseline is None


@pytest.mark.parametrize("agents", [["td"], ["td", "ppo"]])
def test_everyone_is_paired_with_a_chosen_baseline(agents):
    result = evaluate(agents, baseline="ppo", games=200)
    assert names(result) == ["td", "ppo"] and result.baseline == "ppo" and "vs ppo" in str(result)
    assert result.agents[0].difference == pytest.approx((result.scores["td"] - result.scores["ppo"]).mean())
    assert {result.comparison.agent, result.comparison.rival} == {"td", "ppo"}


def test_a_baseline_may_be_an_object_or_a_key():
    first, second = load("greedy"), load("greedy", seed=1)
    assert evaluate([first, second], baseline=second, games=10).baseline == "Greedy (2)"
    assert evaluate([first], baseline=second, games=10).baseline == "Greedy (2)"
    assert evaluate({"a": "greedy", "b": "random"}, baseline="b", games=10).baseline == "b"
    assert evaluate({"a": "greedy", "b": "random"}, baseline="random", games=10).baseline == "b"


def test_a_round_robin_shows_a_chosen_baseline():
    result = evaluate(["expert", "greedy"], baseline="random", games=20, **ONE_ROUND)
    assert result.is_round_robin and names(result) == ["expert", "greedy", "random"] and "vs random" in str(result)


def test_the_verdict_is_between_the_named_agents_even_if_a_heuristic_beats_both():
    agents = {"worse": load("greedy"), "better": load("random")}
    result = evaluate(agents, games=2000)
    lead = (result.scores["better"] - result.scores["worse"]).mean()
    assert result.scores[result.baseline].mean() > result.scores["better"].mean()
    assert result.verdict == "better" and result.to_dict()["comparison"]["difference"] == pytest.approx(lead)
    assert str(result).endswith(result.conclusion) and f"better leads by {lead:,.1f} points" in result.conclusion


def test_the_opponent_can_win_the_verdict():
    result = evaluate("random", against="expert", games=200, **ONE_ROUND)
    assert result.verdict == "expert" and result.conclusion.startswith("expert is better than random: random wins")


def test_an_undecided_result_gives_the_games_of_a_power_analysis():
    result = evaluate({"a": load("greedy", seed=1), "b": load("greedy", seed=2)}, baseline="none", games=2000)
    gaps = result.scores["a"] - result.scores["b"]
    needed = result.comparison.games_needed
    assert result.verdict is None and f"about {needed:,} games would settle" in result.conclusion
    assert needed == pytest.approx(((1.96 + 0.84) * gaps.std() / gaps.mean()) ** 2, rel=0.4)


def half_widths(result, keys):
    for agent in result.agents:
        for key, interval in keys.items():
            yield max(agent[key] - agent[interval][0], agent[interval][1] - agent[key])


@pytest.mark.parametrize(
    ("options", "precision", "keys"),
    [
        ({"agents": ["td", "greedy"]}, 4, {"mean": "ci95", "difference": "difference_ci95"}),
        ({"agents": "expert", "against": "greedy", **ONE_ROUND}, 0.02, {"win_rate": "win_rate_ci95"}),
    ],
)
def test_precision_stops_when_the_intervals_are_that_narrow(options, precision, keys):
    result = evaluate(precision=precision, **options)
    assert 0.8 * precision < max(half_widths(result, keys)) <= precision
    assert result.complete and result.agents == evaluate(games=result.games, **options).agents


def test_games_are_a_limit_and_a_missed_precision_is_reported():
    result = evaluate("greedy", precision=0.1, games=300)
    assert result.games == 300 and result.complete and "too few for the precision of 0.1" in result.note


@pytest.mark.parametrize("options", [{"agents": ["random", "expert"]}, {"agents": "expert", "against": "random"}])
@pytest.mark.parametrize("players", [2, 4])
def test_expert_against_random_is_decided_quickly(options, players):
    result = evaluate(game="tens", num_players=players, until_decided=True, **options)
    assert result.verdict == "expert" and result.games <= 500 and "anytime-valid" in result.conclusion


def test_until_decided_adds_no_heuristics_and_stops_at_its_limits():
    assert names(evaluate(["td", "ppo"], until_decided=True, games=50)) == ["td", "ppo"]
    equal = [load("greedy", seed=1), load("greedy", seed=2)]
    at_limit = evaluate(equal, until_decided=True, games=3000)
    assert at_limit.verdict is None and at_limit.games == 3000 and "undecided" in at_limit.conclusion
    assert evaluate(equal, until_decided=True, precision=20).games < 3000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": "greedy", "until_decided": True}, "name a second one"),
        ({"agents": ["greedy", "random", "td"], "until_decided": True}, "3 are named"),
        ({"agents": "ppo", "game": "tens", "against": ["greedy", "expert", "ppo"], "until_decided": True}, "single"),
        ({"agents": "greedy", "precision": 0}, "above 0"),
        ({"agents": "greedy", "precision": float("nan")}, "above 0"),
        ({"agents": "greedy", "precision": "1"}, "above 0"),
        ({"agents": "greedy", "game": "tens", "precision": 1}, "give 0.01"),
        ({"agents": "greedy", "baseline": "gredy"}, "did you mean"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(options, message):
    with pytest.raises(TallyError, match=message):
        evaluate(**options)


def test_looking_after_every_chunk_rarely_misses_the_mean():
    """The samples are skewed, as scores are."""
    rng = np.random.default_rng(0)
    runs = 100
    misses = 0
    for _ in range(runs):
        samples = rng.choice([0.0, 0.9, 1.0], 2000, p=[0.02, 0.49, 0.49])
        estimates = (sequential_estimate(samples[: rows.stop], Limits(0, 1)) for rows in chunks(2000, 16, 2048))
        misses += any(not estimate.low <= 0.931 <= estimate.high for estimate in estimates)
    assert misses <= 0.05 * runs
    last = sequential_estimate(samples, Limits(0, 1))
    assert last.high - last.low < 2 * (2 * 1.96 * samples.std() / np.sqrt(len(samples)))


def test_two_copies_of_an_agent_are_called_level_and_no_more_games_are_advised():
    result = evaluate({"first": "td", "second": "td"}, baseline="none", games=2000)
    assert result.conclusion.endswith("they are level in every one of 2,000 deals.") and "-0.0" not in str(result)
