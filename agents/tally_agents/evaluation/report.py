"""An evaluation as one self-contained HTML page."""

from html import escape

from tally_agents.evaluation import charts
from tally_agents.evaluation.curves import Curves
from tally_agents.evaluation.figures import Sheet
from tally_agents.evaluation.ranking import Ranking
from tally_agents.evaluation.results import Evaluation

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2329; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin-top: 2.2rem } p { color: #55606b }
div { overflow-x: auto } svg { min-width: 36rem; width: 100%; height: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #e3e7eb }
tr > :first-child { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 7rem }
"""


def html_report(result: Evaluation, curves: list[Curves]) -> str:
    solitaire, rows = result.rules.seats == 1, {}
    for agent in result.agents:
        merit, interval = (agent.mean, agent.ci95) if agent.margin is None else (agent.margin, agent.margin_ci95)
        low, high = interval or (merit, merit)
        rows[agent.name] = (merit, low, high)
    mark = ("optimum", result.optimum) if result.optimum else None if solitaire else ("even", 0.0)
    sections = [
        ("Results", Sheet("", result.cells()).html() + f"<p>{escape(result.note)} Every agent met the same deals.</p>")
    ]
    if result.is_round_robin:
        sections.append(("Margin against a table of", Sheet("", result.pairs()).html()))
    sections.append(("Intervals", charts.intervals("Mean score" if solitaire else "Margin a game", rows, mark)))
    label = "Score in a game" if solitaire else "Mean score over the seatings of a deal"
    sections.append(("Score distributions", charts.histograms(label, result.scores)))
    sections += [("Learning curves", group.chart()) for group in curves]
    return _page(result.title, sections)


def html_ranking(ranking: Ranking, curves: list[Curves]) -> str:
    (sheet,) = ranking.sheets()
    sections = [("Results", f"{sheet.html()}<p>{escape(sheet.note)}</p>")]
    return _page(sheet.title, sections + [("Learning curves", group.chart()) for group in curves])


def _page(title: str, sections: list[tuple[str, str]]) -> str:
    body = "".join(f"<h2>{heading}</h2><div>{content}</div>\n" for heading, content in sections)
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">\n'
        f"<title>{escape(title)}</title><style>{STYLE}</style>\n<h1>{escape(title)}</h1>\n{body}</html>\n"
    )
