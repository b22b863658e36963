"""One ply of expectimax in Tally Fifteen: average `td`'s values over every refill that a move can bring."""

import sys

import numpy as np

import tally_agents
from tally_env.fifteen import outcomes

POSITIONS_AT_ONCE = 64  # a move has up to a few thousand outcomes, so this keeps the memory small


class Expectimax:
    def __init__(self, candidates=3):
        self.td = tally_agents.load("td")
        self.candidates = candidates  # only the moves that `td` likes best are looked into

    def rate(self, observations, masks):
        """Return the expected points after each candidate move, and -inf for every other move."""
        ratings = self.td.rate(observations, masks)
        lowest_candidate = np.sort(ratings, axis=1)[:, -self.candidates, None]
        positions, actions = np.nonzero((ratings >= lowest_candidate) & (masks != 0))

        after = outcomes(observations[positions], actions)
        is_over = ~after.masks.any(axis=1)
        next_values = np.where(is_over, 0, self.td.rate(after.observations, after.masks).max(axis=1))
        values = np.full(masks.shape, -np.inf)
        values[positions, actions] = np.bincount(after.rows, after.probabilities * (after.rewards + next_values))
        return values

    def act(self, observations, masks):
        parts = (slice(start, start + POSITIONS_AT_ONCE) for start in range(0, len(masks), POSITIONS_AT_ONCE))
        return np.concatenate([self.rate(observations[rows], masks[rows]).argmax(axis=1) for rows in parts])


if __name__ == "__main__":
    positions = int(sys.argv[1]) if sys.argv[1:] else None
    print(tally_agents.grade([Expectimax(), "td"], quick=True, positions=positions))
