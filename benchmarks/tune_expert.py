"""Tune the Tens expert's weights by the cross-entropy method, on deals that no reported figure uses."""

import numpy as np

from tally_agents.evaluation.evaluate import validation_score
from tally_agents.games import TENS
from tally_agents.tens.heuristics import Expert

START = np.array([5, 3, 1, 1, 0.3, 10, 3, 0.5, 0.5, 0.3, 0, 0])
SPREAD = np.array([5, 2, 0.3, 0.2, 0.3, 8, 2, 0.15, 0.4, 0.2, 1.5, 2])
ROUNDS = {2: 6000, 4: 2000}  # by table size


def margin(weights: np.ndarray, seed: int) -> float:
    """The mean margin over greedy, in points a round."""
    agent = Expert(weights=weights)
    scores = [validation_score(agent, TENS, {"num_players": n, "rounds": 1}, ROUNDS[n], seed).mean for n in ROUNDS]
    return float(np.mean(scores))


if __name__ == "__main__":
    rng, mean, spread = np.random.default_rng(0), START, SPREAD
    for generation in range(12):
        candidates = rng.normal(mean, spread, (24, len(mean)))
        margins = np.array([margin(weights, 1000 + generation) for weights in candidates])
        elite = candidates[np.argsort(margins)[-6:]]
        mean, spread = elite.mean(axis=0), 0.6 * spread + 0.4 * elite.std(axis=0)
        print(f"{margins.mean():+.2f}", mean.round(2).tolist(), flush=True)
