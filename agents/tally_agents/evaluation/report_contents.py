"""Describes what the HTML reports of `evaluate` and `compare` hold. `reporting.html_report` renders them.

A report's table has the same columns as the printed one, except that its rows are numbered from the best down, and it
compares each row with the best row instead of with the baseline.
"""

from collections.abc import Sequence
from dataclasses import replace

from tally_agents.evaluation.conclusions import agents_conclusion, gap_unit, settings_conclusion
from tally_agents.evaluation.gaps_to_best import RankedEntry, rank_agents, rank_settings
from tally_agents.evaluation.matches import outcomes_by_agent
from tally_agents.evaluation.ranking import Ranking, seeds_plot
from tally_agents.evaluation.results import Evaluation, wins_plot
from tally_agents.evaluation.verdicts import compare_best_two
from tally_agents.reporting.column_declarations import Column, text_columns
from tally_agents.reporting.number_formats import with_ends
from tally_agents.reporting.plots import HistogramPlot, IntervalPlot, LinePlot
from tally_agents.reporting.report import Chart, Report, Section
from tally_agents.reporting.tables import Table, TextColumn

BEHIND_THE_BEST = "Behind the best"
BASELINE_KEYS = ("difference", "win_difference")
# The columns by which rows can be ranked. The gap to the best comes directly after those that open the table.
RANKING_KEYS = ("win_rate", "elo", "iqm", "ci95")


def describe_report(result: Evaluation | Ranking) -> Report:
    """Describe the report of either kind of result."""
    return _evaluation_report(result) if isinstance(result, Evaluation) else _ranking_report(result)


def _evaluation_report(result: Evaluation) -> Report:
    seats = result.rules.seats
    unit = gap_unit(is_by_wins=seats > 1)
    entries = rank_agents(result.matches, result.rules)
    by_name = {agent.name: agent for agent in result.agents}
    agents = {label: by_name[entry.name] for label, entry in _numbered(entries).items()}

    columns = result.columns(list(agents.values()))
    columns = {key: column for key, column in columns.items() if key not in BASELINE_KEYS}
    gap_meaning = f"The best agent's lead, in {unit}. It is a paired difference, taken deal by deal."
    gap_column = Column(BEHIND_THE_BEST, gap_meaning, ",.1f") if len(entries) > 1 else None
    note = f"{result.note} Every agent met the same deals."

    sections = []
    if result.is_round_robin:
        sections = [
            Section("Head to head", result.head_to_head("win_rate", "Among ")),
            Section("Margins, head to head", result.head_to_head("margin", "Among "), is_collapsed=True),
        ]

    charts = []
    if seats > 1:
        wins = replace(wins_plot(agents, seats, result.against), label="Games won (%)", as_bars=True)
        charts.append(Chart("Wins", "The black line is a 95% interval, and the dashed one an equal share.", wins))
    charts += _gap_charts(entries, unit)
    charts.append(_distribution_chart(result, entries))
    charts += map(_learning_curve_chart, result.learning_curves())

    return Report(
        conclusion=_evaluation_conclusion(result, entries),
        table=Table(result.title, _ranked_columns(columns, entries, gap_column), note),
        sections=sections,
        charts=charts,
    )


def _evaluation_conclusion(result: Evaluation, entries: Sequence[RankedEntry]) -> str:
    """Return the evaluation's own sentence. If that leaves out the best agent, one about the best two comes first."""
    asked = result.comparison
    if asked is None or entries[0].name in (asked.agent, asked.rival):
        return result.conclusion
    outcomes = outcomes_by_agent(result.matches)
    best_two = compare_best_two(list(outcomes), outcomes, result.rules, result.against, asked.is_sequential)
    assert best_two, "the best agent is not the only one"
    return f"{agents_conclusion(best_two, result.rules.seats, result.against)} {result.conclusion}"


def _ranking_report(ranking: Ranking) -> Report:
    entries = rank_settings([(group.name, group.estimate) for group in ranking.groups])
    groups = dict(zip(_numbered(entries), ranking.groups, strict=True))

    gap_column = None
    if any(entry.gap and entry.gap.interval for entry in entries):
        gap_column = Column(BEHIND_THE_BEST, "The best setting's lead in IQM.", with_ends)
    note = f"Held-out games played no part in training. {ranking.caveat}".strip()
    seeds_caption = "Each tick is a run, and the dot is their interquartile mean."
    if any(group.ci95 for group in ranking.groups):
        note = f"Brackets hold a 95% interval. {note}"
        seeds_caption += " The black line is a 95% interval."

    folders = [f"{rank}. {', '.join(group.folders)}" for rank, group in enumerate(ranking.groups, 1)]
    return Report(
        conclusion=settings_conclusion(entries, ranking.is_by_wins, min(group.runs for group in ranking.groups)),
        table=Table(ranking.title, _ranked_columns(text_columns(ranking.groups), entries, gap_column), note),
        charts=[
            Chart("Each seed", seeds_caption, seeds_plot(ranking.merit, groups)),
            *_gap_charts(entries, gap_unit(ranking.is_by_wins)),
            *map(_learning_curve_chart, ranking.learning_curves()),
        ],
        appendices=[Section("The runs of each setting", folders, is_collapsed=True)],
    )


def _numbered(entries: Sequence[RankedEntry]) -> dict[str, RankedEntry]:
    """Return the entries by the labels that a report's table and charts give them, such as `1. ppo`."""
    return {f"{rank}. {entry.name}": entry for rank, entry in enumerate(entries, 1)}


def _ranked_columns(
    columns: dict[str, TextColumn], entries: Sequence[RankedEntry], gap_column: Column | None
) -> list[TextColumn]:
    """Number the rows of a table whose rows are best first, and add the column of their gaps if it is given."""
    names, *others = columns.values()
    meaning = f"{names.meaning} The rows are ranked by the next column, best first."
    ranked = [TextColumn(names.heading, meaning, list(_numbered(entries))), *others]
    if gap_column:
        cells = [gap_column.cell(entry.gap.mean, entry.gap.interval) if entry.gap else "" for entry in entries]
        # A single-player game has none of the ranking keys. It is ranked by the score, which then follows the names.
        ranking_columns = max(1, sum(key in columns for key in RANKING_KEYS))
        ranked.insert(1 + ranking_columns, TextColumn(gap_column.heading, gap_column.meaning, cells))
    return ranked


def _gap_charts(entries: Sequence[RankedEntry], unit: str) -> list[Chart]:
    """Describe a chart of the gaps that have an interval, if any do. A bar without one would pass for a finding."""
    gaps = {label: entry.gap for label, entry in _numbered(entries).items() if entry.gap and entry.gap.interval}
    if not gaps:
        return []
    caption = "The black line is a 95% interval. Where it crosses 0, the gap is within the noise."
    return [Chart(BEHIND_THE_BEST, caption, IntervalPlot(unit.capitalize(), gaps, as_bars=True))]


def _distribution_chart(result: Evaluation, entries: Sequence[RankedEntry]) -> Chart:
    scores = {label: result.scores[entry.name] for label, entry in _numbered(entries).items()}
    axis_label = "Score in a game" if result.rules.seats == 1 else "Mean score over the seatings of a deal"
    caption = "How often each score came up."
    if result.optimum:
        caption += " The optimum is a mean, so lucky deals pass it."
    return Chart("Score distributions", caption, HistogramPlot(axis_label, scores, result.optimum_level))


def _learning_curve_chart(plot: LinePlot) -> Chart:
    caption = (
        "Results during training. With several seeds, the line is their interquartile mean and the band their range."
    )
    return Chart("Learning curves", caption, plot)
