"""The HTML reports of `tally evaluate` and `tally compare`."""

import re
from html import unescape

import pytest

from tally_agents import evaluate, load
from tally_agents.evaluation import leads
from tally_agents.evaluation.ranking import Ranked, Ranking
from tally_agents.evaluation.report import html_ranking, html_report


def texts(page, tag):
    return [unescape(text) for text in re.findall(f"<{tag}>(.*?)</", page)]


def rows(page):
    return texts(page.split("</table>")[0], 'th scope="row"')


def verdict(*agents, **options):
    result = evaluate(*agents, **options)
    return leads.agents_verdict(result, leads.agent_standings(result))


def ranking(**scores):
    return Ranking.of("Mean score", 100, [Ranked.of(name, {}, by_seed) for name, by_seed in scores.items()])


def test_a_report_opens_with_the_paired_lead_and_ranks_its_rows():
    result = evaluate(["greedy", "tens-first", "careful"], games=200)
    page = html_report(result, [])
    gains = result.scores["tens-first"] - result.scores["careful"]
    (opening,) = texts(page, "h1")
    assert opening.startswith(f"tens-first is best, {gains.mean():.1f} points a game ahead of careful")
    assert opening.endswith("beyond the noise.")
    low, high = map(float, re.search(r"interval (\S+) to ([\d.]+)", opening).groups())
    assert (high - low) / 2 == pytest.approx(1.96 * gains.std() / len(gains) ** 0.5, rel=0.15)
    assert rows(page) == ["1. tens-first", "2. careful", "3. greedy"]
    assert texts(page, 'th scope="col"') == texts(page, "dt")


@pytest.mark.parametrize("against", [None, "greedy"])
def test_a_report_of_tens_gives_one_lead(against):
    page = html_report(evaluate(["random", "expert"], "tens", games=120, against=against, rounds=2), [])
    lead = re.search(r"([\d.]+) points a game ahead of random", texts(page, "h1")[0])[1]
    best, second = (float(cell.split()[0]) for cell in texts(page, 'td data-column="(?:Rating|Margin)"'))
    assert best - second == pytest.approx(float(lead), abs=0.11)
    assert texts(page, 'td data-column="Behind the best"')[1].startswith(f"{lead} ±")
    assert texts(page, 'th scope="col"') == texts(page, "dt")


def test_the_verdict_claims_no_more_than_the_games_show():
    twins = {"one": "random", "other": load("random", seed=1)}
    assert verdict(twins, games=200).endswith("within the noise.")
    assert "5 deals are too few" in verdict(["tens-first", "greedy"], games=5)
    assert "are level" in verdict({"one": "greedy", "other": "greedy"}, "tens", games=8, against="greedy", rounds=1)
    assert verdict("greedy", games=50).startswith("greedy is the only agent here")
    assert verdict("random", "tens", games=120, rounds=2).startswith("The table of greedy is best")


def test_a_comparison_of_runs_has_the_same_form():
    page = html_ranking(ranking(**{"<b>": [1, 2, 3, 4, 5], "fast": [11, 12, 13, 14, 15]}), [])
    assert re.fullmatch("“fast” is best, 10.0 points a game ahead of “<b>”.*beyond the noise.", texts(page, "h1")[0])
    assert rows(page) == ["1. fast", "2. <b>"] and "<b>" not in page
    assert texts(page, 'th scope="col"') == texts(page, "dt")


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ({"a": [1, 2, 3, 4, 5], "b": [1.5, 2.5, 3.5, 4.5, 5.5]}, "within the noise"),
        ({"a": [1], "b": [50, 60]}, "1 seed is too few"),
        ({"a": [1, 2]}, "only one setting"),
    ],
)
def test_a_comparison_claims_no_more_than_the_seeds_show(scores, words):
    page = html_ranking(ranking(**scores), [])
    assert words in texts(page, "h1")[0] and "nan" not in page.split("<svg")[0]


def test_the_verdict_names_an_agent_that_wins_most_games_but_not_most_points():
    opening = verdict(["hoarder", "expert"], "tens", games=2000, against="greedy", num_players=4, rounds=1)
    assert re.match(
        r"hoarder wins the most games, 3\d\.\d% to 2\d\.\d% for expert, .*; on points, expert is best", opening
    )
