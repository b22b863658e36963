"""Measure how often each kind of 95% interval covers the truth, and print the tables in docs/evaluation.md.

Each agent first plays a great many deals, which stand for the whole population. Samples are then drawn from those. The
methods were chosen on other deals than these. The exit status is 1 if any coverage is below its target.

With the argument `sequential`, only the table for `--until-decided` is printed.
"""

import math
import sys
from functools import partial
from itertools import combinations, permutations

import numpy as np
from scipy.optimize import brentq

import tally_agents
from tally_agents.api.evaluation import DEFAULT_LIMIT_UNTIL_DECIDED
from tally_agents.evaluation.chunks import chunks
from tally_agents.evaluation.confidence_sequence import sequential_estimate
from tally_agents.evaluation.play import GAMES_PER_CHUNK, GRADUALLY
from tally_agents.evaluation.ratings import elo_ratings, margin_ratings
from tally_agents.evaluation.statistics import (
    MIN_SEEDS,
    RATE_LIMITS,
    estimate,
    estimate_rate,
    interquartile_interval,
    interquartile_mean,
)
from tally_agents.evaluation.verdicts import PERCENT_LIMITS
from tally_agents.games.fifteen.grading.losses import estimate_loss, estimate_regret

SAMPLE_SIZES = (10, 40, 100, 1000)  # in games
SEED_COUNTS = (3, 4, 5, 7, 10)
TRIALS = 10_000  # a coverage near 95% then has a standard error of 0.2 percentage points
SLOW_TRIALS = 4000  # for Elo ratings and interquartile means, whose standard error is then 0.35 percentage points
MIN_INTERVALS = 1000  # a coverage is measured only if this many trials get an interval
TARGET_COVERAGE = 0.94
SMALL_SAMPLE_TARGET_COVERAGE = 0.93  # for seeds, and for samples of fewer than `LARGE_SAMPLE` games
LARGE_SAMPLE = 100
GAPS = (1, 3, 10)  # between two win rates, in percentage points
GAP_TRIALS = 200
NULL_TRIALS = 500
MOST_FALSE_VERDICTS = 0.05
POPULATION_SIZE = 1_000_000
SEED = 4242
NORMAL_WIDTH = 2 * 1.96  # of a 95% interval, in standard errors
rng = np.random.default_rng(SEED)
below_target = []


def measure_coverage(population, method, size, trials):
    """Return the coverage of a method's intervals, and their mean width as a multiple of the normal interval's.

    The normal interval is the one that knows the estimate's true standard error. The result is None if too few samples
    get an interval to measure its coverage.
    """
    truth = method(population).mean
    samples = (population[rng.integers(len(population), size=size)] for _ in range(trials))
    means, lows, highs = np.array([method(sample) for sample in samples]).T
    has_interval = ~np.isnan(lows)
    if has_interval.sum() < MIN_INTERVALS:
        return None
    is_covered = (lows <= truth) & (truth <= highs)
    mean_width = (highs - lows)[has_interval].mean()
    with np.errstate(divide="ignore"):  # an agent that never wins has a standard error of 0
        return is_covered[has_interval].mean(), mean_width / (NORMAL_WIDTH * means.std())


def print_row(label, populations, method, seats=1, trials=TRIALS):
    """Print the worst coverage over some populations, and their median width, at each sample size."""
    cells = []
    for games in SAMPLE_SIZES:
        deals = math.ceil(games / seats)
        results = [measure_coverage(population, method, deals, trials) for population in populations]
        results = [result for result in results if result is not None]
        if not results:
            cells.append("none")
            continue
        coverages, widths = zip(*results, strict=True)
        cells.append(f"{min(coverages):.1%} ({np.median(widths):.2f})")
        if min(coverages) < (TARGET_COVERAGE if games >= LARGE_SAMPLE else SMALL_SAMPLE_TARGET_COVERAGE):
            below_target.append(f"{label}, {games} games")
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def losses_and_mistakes(moves, games):
    """Return an array with a row for each game, which holds the points that it lost and its number of mistakes."""
    losses = np.bincount(moves.deal, weights=moves.loss, minlength=games)
    mistakes = np.bincount(moves.deal, weights=moves.loss > 0, minlength=games)
    return np.column_stack([losses, mistakes])


def estimate_points_lost(games):
    """Estimate the points lost from some rows of `losses_and_mistakes`."""
    losses, mistakes = games.T
    return estimate_loss(losses, mistakes.sum())


def print_fifteen_rows():
    names = ["random", "greedy", "careful", "tens-first", "td", "ppo"]
    result = tally_agents.evaluate(names, games=100_000, seed=SEED)
    scores = result.scores
    limits = result.rules.scoring.limits
    print_row("Tally Fifteen, score", scores.values(), partial(estimate, limits=limits))
    differences = [scores["ppo"] - scores[name] for name in names if name != "ppo"]
    print_row("Tally Fifteen, difference", differences, partial(estimate, limits=limits.of_difference))
    grades = tally_agents.grade(names, games=20_000, seed=SEED, board_size=10, suits=3)
    graded_games = [losses_and_mistakes(moves, grades.games) for moves in grades.moves.values()]
    print_row("Tally Fifteen, points lost", graded_games, estimate_points_lost)
    regrets = tally_agents.grade([*names, "distilled"], quick=True).losses
    print_row("Tally Fifteen, regret", regrets.values(), estimate_regret)


def print_tens_rows(seats):
    def print_tens_row(label, populations, method, trials=TRIALS):
        print_row(f"Tens, {seats} players, {label}", populations, method, seats, trials)

    names = ["expert", "hoarder", "random", "greedy"]
    matches = tally_agents.evaluate(names, "tens", games=8000, seed=SEED, num_players=seats).matches
    outcomes = [matches[name, "greedy"] for name in names if name != "greedy"]
    expert, hoarder, random = outcomes
    print_tens_row("score", [outcome.mean_score_by_deal for outcome in outcomes], estimate)
    margins = [outcome.margins for outcome in outcomes]
    print_tens_row("margin and difference", [*margins, expert.margins - hoarder.margins], estimate)
    print_tens_row("win rate", [outcome.wins for outcome in outcomes], estimate_rate)
    differences = [expert.wins - hoarder.wins, hoarder.wins - random.wins]
    print_tens_row("difference in wins", differences, partial(estimate, limits=RATE_LIMITS.of_difference))
    ratings = margin_ratings({pair: outcome.margins for pair, outcome in matches.items()}, names)
    print_tens_row("rating", [ratings["expert"], ratings["hoarder"]], estimate)

    for label, rivals in (("Elo", ["expert", "hoarder", "greedy"]), ("Elo with `random`", names)):
        pairs = list(combinations(rivals, 2) if seats == 2 else permutations(rivals, 2))
        wins = np.column_stack([matches[pair].wins for pair in pairs])
        print_tens_row(label, [wins], partial(elo_of_expert, pairs=pairs, rivals=rivals, seats=seats), SLOW_TRIALS)


def elo_of_expert(wins, pairs, rivals, seats):
    """Estimate the Elo rating of `expert` from `wins`, which has a row for each deal and a column for each pair."""
    return elo_ratings(dict(zip(pairs, wins.T, strict=True)), rivals, seats)["expert"]


def print_seeds_table():
    """Print the coverage of the interquartile mean's interval, also for numbers of seeds that normally get none."""
    rng = np.random.default_rng(SEED)
    normal = rng.normal(size=100_000)
    uniform = rng.random(len(normal))
    failure_cost = 10  # in standard deviations
    populations = {
        "Normal": normal,
        "Skewed (exponential)": -rng.exponential(size=len(normal)),
        "One run in ten fails": normal - failure_cost * (uniform < 0.1),
        "Three runs in ten fail": normal - failure_cost * (uniform < 0.3),
        "Half the runs fail": normal - failure_cost * (uniform < 0.5),
    }
    print_headings("Scores of runs", [f"{seeds} seeds" for seeds in SEED_COUNTS])
    for label, population in populations.items():
        truth = interquartile_mean(population)
        cells = []
        for seeds in SEED_COUNTS:
            intervals = map(interquartile_interval, rng.choice(population, (SLOW_TRIALS, seeds)))
            coverage = np.mean([low <= truth <= high for low, high in intervals])
            cells.append(f"{coverage:.1%}")
            if seeds >= MIN_SEEDS and coverage < SMALL_SAMPLE_TARGET_COVERAGE:
                below_target.append(f"{label}, {seeds} seeds")
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def games_until_decided(population, limits, level, games_per_deal):
    """Sample deals as `--until-decided` does. Return the games played and the side of the verdict, or 0 for none."""
    samples = population[rng.integers(len(population), size=DEFAULT_LIMIT_UNTIL_DECIDED // games_per_deal)]
    for deals in chunks(len(samples), GRADUALLY.first // games_per_deal, GAMES_PER_CHUNK // games_per_deal):
        _, low, high = sequential_estimate(samples[: deals.stop], limits)
        if low > level or high < level:
            return deals.stop * games_per_deal, 1 if low > level else -1
    return len(samples) * games_per_deal, 0


def with_mean(population, mean):
    """Resample a population with exponential weights, which moves its mean and keeps its possible values."""
    values, counts = np.unique(population, return_counts=True)
    tilt = brentq(lambda tilt: np.average(values, weights=counts * np.exp(tilt * values)) - mean, -1, 1)
    weights = counts * np.exp(tilt * values)
    return np.repeat(values, np.rint(POPULATION_SIZE * weights / weights.sum()).astype(int))


def print_sequential_table():
    """Print how often `--until-decided` gives a verdict between equal agents, and how soon it finds a real gap."""
    options = {"game": "tens", "games": 8000, "seed": SEED, "num_players": 2}
    matches = tally_agents.evaluate(["expert", "ppo"], against="greedy", **options).matches
    wins = matches["expert", "greedy"].ranking_values
    cases = {  # each has its samples, their limits, their level between equal agents, and their change for a gap of 1
        "One agent against the other": (wins, PERCENT_LIMITS, 50, 0.5),
        "Two agents against a third": (
            matches["ppo", "greedy"].ranking_values - wins,
            PERCENT_LIMITS.of_difference,
            0,
            1,
        ),
    }
    print_headings("Two-player Tens", ["Verdicts between equals", *(f"Games for a gap of {gap}" for gap in GAPS)])
    for label, (samples, limits, level, change) in cases.items():
        cells = [false_verdicts(label, with_mean(samples, level), limits, level, games_per_deal=2)]
        for gap in GAPS:
            population = with_mean(samples, level + change * gap)
            games, sides = np.transpose([games_until_decided(population, limits, level, 2) for _ in range(GAP_TRIALS)])
            cells.append(f"{np.median(games):,.0f} ({np.mean(sides == 1):.0%})")
        print(f"| {label} | {' | '.join(cells)} |", flush=True)

    result = tally_agents.evaluate(["td", "tens-first"], games=100_000, seed=SEED)
    gaps = result.scores["td"] - result.scores["tens-first"]
    share = false_verdicts("Tally Fifteen", gaps, result.rules.scoring.difference_limits, gaps.mean(), games_per_deal=1)
    print(f"\nTally Fifteen, runs in which the sequence ever misses the true gap: {share}")


def false_verdicts(label, population, limits, level, games_per_deal):
    """Return the share of runs that end with a verdict, although the population's mean is at the level."""
    share = np.mean(
        [games_until_decided(population, limits, level, games_per_deal)[1] != 0 for _ in range(NULL_TRIALS)]
    )
    if share > MOST_FALSE_VERDICTS:
        below_target.append(f"{label}, verdicts between equals")
    return f"{share:.1%}"


def print_headings(first, others):
    print(f"\n| {first} | {' | '.join(others)} |\n|---|{'---|' * len(others)}")


if __name__ == "__main__":
    if sys.argv[1:] != ["sequential"]:
        print_headings("Interval", [f"{games:,} games" for games in SAMPLE_SIZES])
        print_fifteen_rows()
        print_tens_rows(2)
        print_tens_rows(4)
        print_seeds_table()
    print_sequential_table()
    sys.exit(f"Below the target: {'; '.join(below_target)}" if below_target else 0)
