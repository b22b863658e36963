"""Grade agents against perfect play.

A move loses the best move's exact value less its own. Over a game these losses sum, in expectation, to the optimum less
the agent's mean, and they hold none of the luck of the draw.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from rich.console import Group
from rich.text import Text

from tally_agents.evaluation.decisions import BYTES_A_GAME, FORFEIT, Decisions, record
from tally_agents.evaluation.evaluate import Agents, enter, named, plan
from tally_agents.evaluation.results import Row, plus_minus, text_table
from tally_agents.evaluation.statistics import estimate
from tally_agents.fifteen.solver.sweep import require_room, sweep
from tally_agents.progress import progress_bar
from tally_env.drawing import Pile, Scene, text
from tally_env.drawing import Row as CardRow
from tally_env.fifteen.groups import GROUPS, legal_masks
from tally_env.fifteen.rules import VALUE
from tally_env.jit import Array

TOLERANCE = 0.002  # points: float32 sums of equal value can differ by this much
BLUNDERS = 3


@dataclass(frozen=True)
class Grades:
    """What `grade` returns. `agents` has one dict of figures for each agent, as in `tally grade --json`."""

    options: dict[str, Any]
    seed: int
    games: int
    optimum: float
    agents: list[Row]

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1} | asdict(self)

    def __rich__(self) -> Group:
        summary = [["Agent", "Points lost", "Optimal moves", "Score", "Optimum less score"]]
        for row in self.agents:
            lost = plus_minus(row["points_lost"], row["points_lost_ci95"], ",.2f")
            score, gap = (plus_minus(mean, row["ci95"], ",.1f") for mean in (row["mean"], self.optimum - row["mean"]))
            summary.append([row["name"], lost, f"{row['optimal_moves']:.1%}", score, gap])
        by_move = [["Move", *(row["name"] for row in self.agents)]]
        for move, losses in enumerate(zip(*(row["loss_by_move"] for row in self.agents), strict=True), 1):
            by_move.append([str(move), *(f"{loss:.2f}" for loss in losses)])
        title = f"{self.games:,} games against an optimum of {self.optimum:,.2f}"
        tables = (text_table(title, summary, "± is a 95% interval."), text_table("Points lost a game", by_move))
        return Group(*tables, *(Text(_drawn(row["name"], b)) for row in self.agents for b in row["blunders"]))


def grade(
    agents: Agents,
    *,
    games: int = 10_000,
    seed: int = 0,
    allow_pickle: bool = False,
    progress: bool = False,
    **env_options: Any,
) -> Grades:
    """Measure what each move of some Tally Fifteen agents loses. The arguments are those of `evaluate`.

    One sweep of the solver serves all the agents. For the standard game that takes minutes and about 10 GB.
    """
    specs = named(agents)
    schedule = plan(specs, "fifteen", games, seed, env_options)
    entrants, variant = enter(specs, schedule, allow_pickle), schedule.options
    require_room(**variant, extra=BYTES_A_GAME * games * len(entrants))
    with progress_bar("Playing", games * len(entrants), progress) as bar:
        records, scores = zip(*(record(entrant, schedule, bar) for entrant in entrants), strict=True)
    every = Decisions(*map(np.concatenate, zip(*records, strict=True)))
    optimum, values, edges = sweep(**variant, boards=every.boards, decks=every.decks, progress=progress)
    groups, best = np.nonzero(legal_masks(every.boards))[1], np.maximum.reduceat(values, edges[:-1])
    chosen = np.add.reduceat(values * (groups == np.repeat(every.actions, np.diff(edges))), edges[:-1])
    losses = np.where(best - chosen > TOLERANCE, best - chosen, 0).astype(float)
    moves = (85 * variant["suits"] - (every.boards + every.decks) @ np.arange(1, 11)) // 15
    rows, end = [], 0
    for entrant, own, score in zip(entrants, records, map(estimate, scores), strict=True):
        span = slice(end, end := end + len(own.deals))
        lost, blunders = estimate(np.bincount(own.deals, losses[span], games)), []
        for i in span.start + np.argsort(-losses[span], kind="stable")[:BLUNDERS]:
            if losses[i]:
                better = groups[edges[i] + values[edges[i] : edges[i + 1]].argmax()]
                blunders.append({"loss": losses[i], "move": int(moves[i]) + 1} | _position(every, i, better, variant))
        rows.append(
            {
                "name": entrant.name,
                "points_lost": lost.mean,
                "points_lost_ci95": lost.interval,
                "optimal_moves": float((losses[span] == 0).mean()),
                "mean": score.mean,
                "ci95": score.interval,
                "loss_by_move": (np.bincount(moves[span], losses[span], moves.max() + 1) / games).tolist(),
                "blunders": blunders,
            }
        )
    return Grades(variant, seed, games, optimum, rows)


def _position(decisions: Decisions, i: int, better: int, variant: dict[str, Any]) -> Row:
    cards = decisions.cards[i, : variant["board_size"]]
    return {
        "deal": int(decisions.deals[i]),
        "cards": cards.tolist(),
        "deck": decisions.decks[i].tolist(),
        "played": _slots(cards, decisions.actions[i]),
        "best": _slots(cards, better),
    }


def _slots(cards: Array, group: int) -> list[int]:
    values = np.where(cards < 0, 0, VALUE[cards])
    taken = (np.flatnonzero(values == value)[:count] for value, count in enumerate(GROUPS[group], 1))
    return [] if group == FORFEIT else sorted(np.concatenate(list(taken)).tolist())


def _drawn(name: str, blunder: Row) -> str:
    """The board twice, side by side, with the move played and the best move."""
    cards, deck, rows = blunder["cards"], np.repeat(np.arange(1, 11), blunder["deck"]), []
    for at in range(0, len(cards), 4):
        line = (*cards[at : at + 4], -1, -1, -1)[:4]
        picks = {key: sum(1 << slot for slot in blunder[key]) >> at for key in ("played", "best")}
        rows.append(CardRow(tuple(Pile(line, key * (at + 4 >= len(cards)), pick) for key, pick in picks.items())))
    title = f"{name!r} loses {blunder['loss']:,.1f} at move {blunder['move']} of deal {blunder['deal']}"
    return "\n" + text(Scene(f"{title}\nDeck: {' '.join(map(str, deck)) or 'empty'}", tuple(rows), columns=8))
