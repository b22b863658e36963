"""An evaluation as one self-contained HTML page."""

from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

from tally_agents.evaluation import charts
from tally_agents.evaluation.evaluate import validation_score
from tally_agents.evaluation.results import Evaluation
from tally_agents.fifteen.optima import known_optimum
from tally_agents.games import GAMES, Game
from tally_agents.runs import VALIDATION_SEED, Run

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2329; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin-top: 2.2rem } p { color: #55606b }
div { overflow-x: auto } svg { min-width: 36rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #e3e7eb }
tr > :first-child { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 7rem }
"""


def html_report(result: Evaluation) -> str:
    solitaire = "margin" not in result.agents[0]
    key, interval = ("mean", "ci95") if solitaire else ("margin", "margin_ci95")
    rows = {row["name"]: (row[key], *(row[interval] or [row[key]] * 2)) for row in result.agents}
    mark = ("optimum", result.optimum) if result.optimum else None if solitaire else ("even", 0.0)
    sections = [("Results", _table(result.cells()) + "<p>± is a 95% interval. Every agent met the same deals.</p>")]
    if "versus" in result.agents[0]:
        sections.append(("Margin against a table of", _table(result.pairs())))
    sections.append(("Intervals", charts.intervals("Mean score" if solitaire else "Margin a game", rows, mark)))
    label = "Score in a game" if solitaire else "Mean score over the seatings of a deal"
    sections.append(("Score distributions", charts.histograms(label, result.scores)))
    sections += [("Learning curves", chart) for chart in _learning_curves(result.runs)]
    body = "".join(f"<h2>{heading}</h2><div>{content}</div>\n" for heading, content in sections)
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">\n'
        f"<title>{escape(result.title)}</title><style>{STYLE}</style>\n<h1>{escape(result.title)}</h1>\n{body}</html>\n"
    )


def reference_levels(game: Game, options: dict[str, Any], games: int) -> dict[str, float]:
    """The two best fast heuristics on the deals that training is evaluated on, and the optimum if it is known."""
    means = {
        name: validation_score(game.heuristics[name](seed=0), game, options, games, VALIDATION_SEED).mean
        for name in game.fast_heuristics
    }
    best = dict(sorted(means.items(), key=lambda item: -item[1])[:2])
    return best | ({"optimum": optimum} if (optimum := known_optimum(options)) else {})


def _table(cells: list[list[str]]) -> str:
    rows = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th"] + ["td"] * len(cells), cells, strict=False)
    )
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _learning_curves(runs: dict[str, Path]) -> list[str]:
    """One chart for each setting that the runs were evaluated in while they trained."""
    groups: dict[Any, dict[str, charts.Series]] = defaultdict(dict)
    for name, folder in runs.items():
        config, curve = Run(folder).config(), Run(folder).curve()
        if curve:
            options = GAMES[config.game].table_options(config.env)
            groups[config.game, tuple(options.items()), config.evaluation.games][name] = (
                list(curve),
                list(curve.values()),
            )
    return [
        charts.curves(GAMES[game].merit, lines, reference_levels(GAMES[game], dict(options), games))
        for (game, options, games), lines in groups.items()
    ]
