"""The HTML reports of `tally evaluate` and `tally compare`."""

import json
import re
from html import unescape

import pytest

from helpers import same
from tally_agents import evaluate, load
from tally_agents.evaluation.ranking import GroupResult, HeldOut, Ranking
from tally_agents.evaluation.report_contents import describe_report
from tally_agents.reporting.html_report import html_page


def html_report(result):
    return html_page(describe_report(result))


def texts(page, tag):
    return [unescape(text) for text in re.findall(f"<{tag}>(.*?)</", page)]


def rows(page):
    return texts(page.split("</table>")[0], 'th scope="row"')


def conclusion(*agents, **options):
    return describe_report(evaluate(*agents, **options)).conclusion


def ranking(**scores):
    return Ranking.of(
        "Mean score",
        100,
        [
            GroupResult.of(name, {}, [HeldOut(one, {}, "run", {}) for one in by_seed])
            for name, by_seed in scores.items()
        ],
    )


def test_a_report_opens_with_the_paired_difference_and_ranks_its_rows():
    result = evaluate(["greedy", "tens-first", "careful"], games=2000)
    page = html_report(result)
    gains = result.scores["tens-first"] - result.scores["careful"]
    (opening,) = texts(page, "h1")
    assert opening.startswith(f"tens-first is better than careful: tens-first leads by {gains.mean():.1f} points")
    low, high = map(float, re.search(r"interval (\S+) to ([\d.]+)", opening).groups())
    assert (high - low) / 2 == pytest.approx(1.96 * gains.std() / len(gains) ** 0.5, rel=0.15)
    assert rows(page) == ["1. tens-first", "2. careful", "3. greedy"]
    assert texts(page, 'th scope="col"') == texts(page, "dt")


@pytest.mark.parametrize("against", [None, "greedy"])
def test_a_report_of_tens_gives_the_same_gap_everywhere(against):
    page = html_report(evaluate(["random", "expert"], "tens", games=120, against=against, rounds=2))
    lead = re.search(r"expert leads by ([\d.]+) percentage points of wins", texts(page, "h1")[0])[1]
    best, second = (float(cell.split("%")[0]) for cell in texts(page, 'td data-column="Wins"'))
    assert best - second == pytest.approx(float(lead), abs=0.11)
    assert texts(page, 'td data-column="Behind the best"')[1].startswith(f"{lead} ")
    assert texts(page, 'th scope="col"') == texts(page, "dt")


def test_the_conclusion_claims_no_more_than_the_games_show():
    twins = {"one": "random", "other": load("random", seed=1)}
    assert conclusion(twins, games=200).startswith("It is undecided")
    assert "5 deals are too few" in conclusion(["tens-first", "greedy"], games=5)
    assert "are level" in conclusion(
        {"one": "greedy", "other": "greedy"}, "tens", games=200, against="greedy", rounds=1
    )
    assert conclusion("greedy", games=50).startswith("greedy is the only agent here")
    assert conclusion("random", "tens", games=120, rounds=2).startswith("greedy is better than random")


def test_a_comparison_of_runs_has_the_same_form():
    page = html_report(ranking(**{"<b>": [1, 2, 3, 4, 5], "fast": [11, 12, 13, 14, 15]}))
    assert re.fullmatch("“fast” is best, 10.0 points a game ahead of “<b>”.*beyond the noise.", texts(page, "h1")[0])
    assert rows(page) == ["1. fast", "2. <b>"] and "<b>" not in page
    assert texts(page, 'th scope="col"') == texts(page, "dt")


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ({"a": [1, 2, 3, 4, 5], "b": [1.5, 2.5, 3.5, 4.5, 5.5]}, "within the noise"),
        ({"a": [1], "b": [50, 60]}, "1 seed is too few"),
        ({"a": [1, 2, 3, 4], "b": [50, 51, 52, 53, 54]}, "4 seeds are too few"),
        ({"a": [1, 2]}, "only one setting"),
    ],
)
def test_a_comparison_claims_no_more_than_the_seeds_show(scores, words):
    page = html_report(ranking(**scores))
    assert words in texts(page, "h1")[0] and "nan" not in page.split("<svg")[0]


def test_too_few_seeds_show_their_scores_and_no_interval_or_conclusion():
    result = ranking(a=[1.5, 2.5, 4.5], b=[101.5, 102.5, 104.5])
    page = html_report(result)
    assert [group["ci95"] for group in result.to_dict()["groups"]] == [None, None]
    assert "101.5  102.5  104.5" in str(result) and "101.5  102.5  104.5" in page
    assert "95%" not in str(result) and "95%" not in page and "Behind the best" not in page
    assert not re.search("best|first|ahead", texts(page, "h1")[0])
    (axes,) = result.figure().axes
    assert "95%" not in axes.get_xlabel() and [1.5, 2.5, 4.5] in [list(line.get_xdata()) for line in axes.lines]


@pytest.mark.parametrize(("players", "total"), [(2, 36), (4, 72)])
def test_a_round_robin_counts_its_games(players, total, tmp_path):
    names, file = ["random", "greedy", "hoarder"], tmp_path / "games.json"
    result = evaluate(names, "tens", games=12, num_players=players, rounds=1, record=file)
    assert (result.every_game()["agent"] == "greedy").sum() == result.to_dict()["games_per_agent"] == 24
    assert "24 games for each agent (12 a match)" in texts(html_report(result), "p")[0]
    assert len(json.loads(file.read_text())["games"]) == total and f"keeps {total} of the {total} games" in result.note


def test_tens_is_ranked_by_wins_with_points_beside_them():
    """`hoarder` wins more games of one round than `expert` does, and far fewer points."""
    result = evaluate(["expert", "hoarder"], "tens", games=2000, against="greedy", num_players=4, rounds=1)
    expert, hoarder = result.agents
    assert expert.margin > hoarder.margin and result.baseline == "hoarder" and expert.win_difference_ci95[1] < 0
    assert [row[0] for row in result.cells()] == ["Agent", "hoarder", "expert"] and "Margin" in result.cells()[0]
    page = html_report(result)
    assert texts(page, "h1")[0].startswith("hoarder is better") and rows(page) == ["1. hoarder", "2. expert"]
    assert "Wins" in texts(page, "h2") and "Margin" in texts(page, "dt")


def test_a_round_robin_shows_wins_head_to_head_and_plays_each_game_of_two_once(tmp_path):
    names = ["random", "greedy", "hoarder"]
    result = evaluate(names, "tens", games=20, num_players=2, rounds=1, record=tmp_path / "games.json")
    games = json.loads((tmp_path / "games.json").read_text())["games"]
    assert len(games) == len({(game["deal"], *game["agents"]) for game in games}) == 3 * 20
    _, greedy, hoarder = result.agents
    alone = evaluate("hoarder", "tens", games=20, num_players=2, rounds=1, against="greedy")
    assert same(result.matches["hoarder", "greedy"].by_game, alone.matches["hoarder", "greedy"].by_game)
    assert greedy.versus["hoarder"].win_rate + hoarder.versus["greedy"].win_rate == pytest.approx(1)
    assert f"{hoarder.versus['greedy'].win_rate:.1%}" in " ".join(
        texts(html_report(result), 'td data-column="Among greedy"')
    )
