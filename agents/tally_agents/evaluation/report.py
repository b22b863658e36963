"""An evaluation, or a comparison of runs, as one self-contained HTML page. One figure ranks the rows throughout."""

from tally_agents.evaluation import charts, leads
from tally_agents.evaluation.curves import Curves
from tally_agents.evaluation.figures import plus_minus, rate_range
from tally_agents.evaluation.leads import Standing
from tally_agents.evaluation.ranking import Ranking
from tally_agents.evaluation.report_page import Column, figure, folded, page, paragraph, table
from tally_agents.evaluation.results import AgentResult, Evaluation
from tally_agents.evaluation.statistics import FEW_SEEDS, Estimate

NOTHING = "—"
BEHIND = "Behind the best"
RATE_MEANINGS = {"bonus_rate": "The share of games in which the deck ran out, which pays a bonus."}


def html_report(result: Evaluation, curves: list[Curves]) -> str:
    standings = leads.agent_standings(result)
    by_name = {agent.name: agent for agent in result.agents}
    agents = [by_name[standing.name] for standing in standings]
    names = Column("Agent", "Ranked by the next column, best first.", _numbered(standings))
    columns = [names, _merit_column(result, standings)]
    if len(standings) > 1:
        meaning = "The best agent's lead in points a game. It is taken deal by deal, so the luck of the cards cancels."
        columns.append(Column(BEHIND, meaning, [_plus_minus(standing.behind) for standing in standings]))
    columns += _share_columns(result, agents) + _illegal_columns(agents)
    results = table(columns) + paragraph(f"{result.note} Every agent met the same deals.")
    figures = [*_lead_figures(standings), _spread_figure(result, standings), *map(_curves_figure, curves)]
    extras = _table_details(result, agents, names) if result.rules.seats > 1 else ""
    return page(result.title, leads.agents_verdict(result, standings), results, figures, extras)


def html_ranking(ranking: Ranking, curves: list[Curves]) -> str:
    standings = leads.setting_standings(ranking)
    iqm = "The interquartile mean over seeds: the mean of the middle half of the runs, which ignores freak runs."
    columns = [
        Column("Setting", "What sets these runs apart from the others, best first.", _numbered(standings)),
        Column(ranking.merit, iqm, [_with_range(standing.merit) for standing in standings]),
    ]
    if len(standings) > 1:
        gaps = [_with_range(standing.behind) for standing in standings]
        columns.append(Column(BEHIND, "The best setting's lead in that figure.", gaps))
    seeds = [group.runs for group in ranking.groups]
    columns.append(Column("Seeds", "How many runs were trained with the setting.", list(map(str, seeds))))
    note = "Brackets hold a 95% interval. Held-out games played no part in training."
    if min(seeds) < FEW_SEEDS:
        note += f" Under {FEW_SEEDS} seeds, an interval is too narrow."
    figures = [*_lead_figures(standings), *map(_curves_figure, curves)]
    (sheet,) = ranking.sheets()
    return page(sheet.title, leads.settings_verdict(ranking, standings), table(columns) + paragraph(note), figures)


def _numbered(standings: list[Standing]) -> list[str]:
    return [f"{rank}. {standing.name}" for rank, standing in enumerate(standings, 1)]


def _plus_minus(value: Estimate | None, style: str = ",.1f") -> str:
    return plus_minus(value.mean, value.interval, style) if value else NOTHING


def _with_range(value: Estimate | None) -> str:
    """For an interval that is lopsided."""
    if value is None:
        return NOTHING
    return f"{value.mean:,.1f}" + (f" ({value.low:,.1f} to {value.high:,.1f})" if value.interval else "")


def _merit_column(result: Evaluation, standings: list[Standing]) -> Column:
    if result.rules.seats == 1:
        return Column("Score", "The mean score in a game.", [_plus_minus(one.merit) for one in standings])
    cells = [_plus_minus(one.merit, "+,.1f") for one in standings]
    if result.is_round_robin:
        meaning = "Points a game above the average agent here. Each agent played at a table of each other one."
        return Column("Rating", meaning, cells)
    return Column("Margin", f"Its score in a game less the mean score of its opponents, {result.against}.", cells)


def _share_columns(result: Evaluation, agents: list[AgentResult]) -> list[Column]:
    columns = []
    if result.rules.seats > 1:
        meaning = "The share of its games that it won, with a 95% interval. A shared win counts its share."
        wins = [rate_range(agent.win_rate or 0, agent.win_rate_ci95) for agent in agents]
        columns.append(Column("Wins", meaning, wins))
    if result.optimum:
        shares = [f"{agent.mean / result.optimum:.2%}" for agent in agents]
        columns.append(Column("Of optimum", "Its score as a share of the mean score of perfect play.", shares))
    for key, rate in result.rules.scoring.rates.items():
        meaning = RATE_MEANINGS.get(key, "The share of games in which this happened.")
        columns.append(Column(rate.heading, meaning, [f"{agent.shares[key]:.1%}" for agent in agents]))
    return columns


def _illegal_columns(agents: list[AgentResult]) -> list[Column]:
    counts = [f"{agent.illegal:,}" for agent in agents]
    columns = [Column("Illegal", "How many illegal moves it made, in all its games.", counts)]
    if any(agent.illegal for agent in agents):
        shares = [f"{agent.illegal_rate:.1%}" for agent in agents]
        columns.append(Column("Games with illegal", "The share of its games in which it made one.", shares))
    if any(agent.opponents_illegal for agent in agents):
        counts = [f"{agent.opponents_illegal:,}" for agent in agents]
        columns.append(Column("Opponents' illegal", "How many the other seats made, which flatters it.", counts))
    return columns


def _table_details(result: Evaluation, agents: list[AgentResult], names: Column) -> str:
    """The figures of a game with opponents that look like leads, and are not."""
    scores = [plus_minus(agent.mean, agent.ci95, ",.1f") for agent in agents]
    columns = [
        names._replace(meaning="In the same order as above."),
        Column("Score", "Its mean score in a game. This is no lead: it also depends on who else is playing.", scores),
    ]
    for other in agents if result.is_round_robin else ():
        margins = [(agent.versus or {}).get(other.name) for agent in agents]
        cells = [plus_minus(one.margin, one.margin_ci95, "+,.1f") if one else NOTHING for one in margins]
        meaning = f"Its score less the others' mean, when {other.name} fills every other seat."
        columns.append(Column(f"Among {other.name}", meaning, cells))
    fit = "The ratings are the best fit to all these matches together." if result.is_round_robin else ""
    return folded("The matches behind the ranking", table(columns) + paragraph(fit))


def _lead_figures(standings: list[Standing]) -> list[str]:
    if len(standings) < 2:
        return []
    gaps = {name: one.behind for name, one in zip(_numbered(standings), standings, strict=True) if one.behind}
    caption = "The black line is a 95% interval. Where it crosses 0, the gap is within the noise."
    return [figure(BEHIND, caption, charts.bars("Points behind the best", gaps))]


def _spread_figure(result: Evaluation, standings: list[Standing]) -> str:
    samples = {name: result.scores[one.name] for name, one in zip(_numbered(standings), standings, strict=True)}
    label = "Score in a game" if result.rules.seats == 1 else "Mean score over the seatings of a deal"
    mark = ("optimum", result.optimum) if result.optimum else None
    caption = "How often each score came up." + (" The optimum is a mean, so lucky deals pass it." if mark else "")
    return figure("Score distributions", caption, charts.histograms(label, samples, mark))


def _curves_figure(curves: Curves) -> str:
    caption = (
        "Results during training. With several seeds, the line is their interquartile mean and the band their range."
    )
    return figure("Learning curves", caption, curves.chart())
