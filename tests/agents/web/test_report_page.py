"""The reports in Chromium."""

import pytest

from tally_agents import evaluate
from tally_agents.evaluation.ranking import HeldOut, Ranked, Ranking
from tally_agents.evaluation.report import html_ranking, html_report

pytestmark = pytest.mark.xdist_group("browser")
LONG_NAME = "runs/" + "a_very_long_name_" * 6
SMALLEST_PRINT = 11  # pixels


def evaluation():
    return html_report(evaluate({LONG_NAME: "greedy", "random": "random"}, "tens", games=16, rounds=1))


def comparison():
    groups = [
        Ranked.of(LONG_NAME, {}, [HeldOut(score, {}, "run", {}) for score in [1, 2, 3]]),
        Ranked.of("fast", {}, [HeldOut(score, {}, "run", {}) for score in [11, 12, 13]]),
    ]
    return html_ranking(Ranking.of("Mean score", 100, groups))


@pytest.mark.parametrize("report", [evaluation, comparison])
def test_a_report_reads_on_a_phone(tab, page, report):
    page.set_content(report())
    heights = page.locator("svg text").evaluate_all("all => all.map(text => text.getBoundingClientRect().height)")
    assert min(heights) >= SMALLEST_PRINT
    tab.assert_in_view("h1")
