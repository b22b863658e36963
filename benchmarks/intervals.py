"""Measure how often each kind of 95% interval covers the truth, and print the table in docs/evaluation.md.

Each agent first plays a great many deals, which stand for the whole population. Samples are then drawn from those.
"""

from functools import partial

import numpy as np

import tally_agents
from tally_agents.api.games import GAMES
from tally_agents.core.agents import Entrant
from tally_agents.evaluation import scoring
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.statistics import bootstrap_interval, estimate, estimate_rate, interquartile_mean
from tally_agents.games.fifteen.grading import COSTLY_MOVE

SIZES = (10, 100, 1000)  # games
SEED_COUNTS = (3, 5, 10)
TRIALS = 2000
SEED = 4242
rng = np.random.default_rng(SEED)
Fifteen, Tens = GAMES["fifteen"], GAMES["tens"]


def coverage(population, method, size):
    samples = rng.choice(population, (TRIALS, size))
    return np.mean([low <= population.mean() <= high for _, low, high in map(method, samples)])


def row(kind, populations, method, seats=1):
    """The worst coverage over some populations."""
    worst = [min(coverage(one, method, -(-games // seats)) for one in populations) for games in SIZES]
    print(f"| {kind} | " + " | ".join(f"{share:.0%}" for share in worst) + " |", flush=True)


def fifteen_rows():
    names = ["random", "greedy", "tens-first", "ppo"]
    scores = tally_agents.evaluate(names, games=100_000, seed=SEED).scores
    method = partial(estimate, swing=Fifteen.swing)
    row("Tally Fifteen, score", scores.values(), method)
    row("Tally Fifteen, difference", [scores["ppo"] - scores[name] for name in names[:-1]], method)
    grades = tally_agents.grade(names, games=20_000, seed=SEED, board_size=10, suits=3)
    lost = [np.bincount(moves.deal, moves.loss, grades.games) for moves in grades.moves.values()]
    row("Tally Fifteen, points lost", lost, partial(estimate, swing=COSTLY_MOVE))


def tens_rows(seats):
    game, names = Tens.with_seats(seats), ["greedy", "random", "hoarder", "expert"]
    schedule = Schedule.of(game, SEED, 8000)
    entrants = {name: Entrant(name, tally_agents.load(name, "tens")) for name in names}
    outcomes = [scoring.against(entrants[name], [entrants["greedy"]], schedule) for name in names[1:]]
    method, title = partial(estimate, swing=game.swing), f"Tens, {seats} players"
    row(f"{title}, score", [outcome.scores for outcome in outcomes], method, seats)
    margins = [outcome.margins for outcome in outcomes]
    row(f"{title}, margin and difference", [*margins, margins[2] - margins[1]], method, seats)
    row(f"{title}, win rate", [outcome.wins for outcome in outcomes], estimate_rate, seats)
    pairs = {("expert", "greedy"): outcomes[2]}
    pairs["greedy", "expert"] = scoring.against(entrants["greedy"], [entrants["expert"]], schedule)
    row(f"{title}, rating", [scoring.rating("expert", pairs, ["expert", "greedy"])], method, seats)


def seeds_row():
    """The interquartile mean over seeds, for normal scores and for those with one failed seed in ten."""
    normal = rng.normal(size=100_000)
    shares = []
    for seeds in SEED_COUNTS:
        covered = []
        for population in (normal, normal - 10 * (rng.random(len(normal)) < 0.1)):
            truth = interquartile_mean(population)
            intervals = map(bootstrap_interval, rng.choice(population, (400, seeds)))
            covered.append(np.mean([low <= truth <= high for low, high in intervals]))
        shares.append(f"{min(covered):.0%} with {seeds} seeds")
    print("Interquartile mean:", ", ".join(shares))


if __name__ == "__main__":
    print("| Interval | " + " | ".join(f"{games:,} games" for games in SIZES) + " |\n|---|---|---|---|")
    fifteen_rows()
    tens_rows(2)
    tens_rows(4)
    seeds_row()
