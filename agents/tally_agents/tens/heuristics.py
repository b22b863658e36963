"""Rules of thumb for Tens."""

import numpy as np

from tally_agents.tens import consequences as c
from tally_env.cards import RANK
from tally_env.jit import Array, allocating_kernel, kernel, scratch
from tally_env.tens import rules
from tally_env.tens.observation import PHASE, STACK, checked, read_hand
from tally_env.tens.opponents import greedy_exchange, greedy_lay, unseen_in_observation
from tally_env.tens.scoring import FULL_HOUSE, HAND, total

# The weights of the terms in `expert_worth`, from benchmarks/tune_expert.py.
EXPERT_WEIGHTS = np.array([11.2, 6.84, 0.74, 0.96, 0.91, 8.21, 2.72, 0.39, 1.31, 0.01, -0.6, 1.22])


@kernel
def _greedy_rows(observations: Array, hoard: bool, actions: Array) -> None:
    hand, unseen = scratch(10), scratch(52)
    for i in range(len(observations)):
        observation = observations[i]
        size = read_hand(observation, hand)
        if observation[PHASE] == rules.EXCHANGING:
            unseen_in_observation(observation, hand, size, unseen)
            actions[i] = greedy_exchange(hand, size, unseen)
        elif observation[PHASE] == rules.OVER or (hoard and size == HAND and total(hand, FULL_HOUSE, RANK) % 10):
            actions[i] = rules.PASS
        else:
            actions[i] = greedy_lay(hand, size, observation[STACK] > 0)


class Greedy:
    """`Tens-v0`'s own greedy opponent, playing from observations."""

    hoard = False

    def __init__(self, seed: int = 0) -> None:
        """It draws no random numbers, so it has no use for the seed that every heuristic is offered."""

    def act(self, observations: Array, masks: Array) -> Array:
        actions = np.empty(len(observations), np.int64)
        _greedy_rows(checked(observations), self.hoard, actions)
        return actions


class Hoarder(Greedy):
    """Lays nothing until it has a full house, and exchanges as greedy does."""

    hoard = True


@kernel
def expert_worth(position: Array, row: Array, w: Array) -> float:
    """An estimate of the margin that an action brings in the rest of the round."""
    safe, theirs, chance = position[c.SAFE], position[c.THEIR_CARDS], row[c.OUT_CHANCE]
    now = row[c.POINTS] + row[c.GOES_OUT] * (w[0] + w[1] * theirs) - (1 - safe) * w[2] * row[c.HELD]
    going_out = (w[3] + w[4] * safe**4 * (1 - chance)) * row[c.OUT_POINTS] + chance * (w[5] + w[6] * theirs)
    staying_in = w[7] * row[c.BEST_GAIN] + w[8] * row[c.SUIT_PROMISE] - w[9] * row[c.HELD] - w[10] * row[c.CARDS]
    return now + safe * (going_out + (1 - chance) * (staying_in + w[11] * (row[c.CARDS] == 1)))


@allocating_kernel
def _rate(observations: Array, masks: Array, weights: Array) -> Array:
    ratings = np.full(masks.shape, -np.inf, np.float32)
    for i in range(len(masks)):
        actions = np.flatnonzero(masks[i])
        position = np.zeros(c.POSITION_COLUMNS, np.float32)
        rows = np.zeros((len(actions), c.ACTION_COLUMNS), np.float32)
        c.describe(observations[i], actions, position, rows)
        for j in range(len(actions)):
            ratings[i, actions[j]] = expert_worth(position, rows[j], weights)
    return ratings


class Expert:
    """Weighs points against the chance of going out, suit doubles, and how near the others are to going out."""

    def __init__(self, seed: int = 0, weights: Array = EXPERT_WEIGHTS) -> None:
        self.weights = weights

    def rate(self, observations: Array, masks: Array) -> Array:
        """Each action's worth in points; -inf where it is illegal."""
        observations, masks = checked(observations), np.ascontiguousarray(masks, np.int8)
        if masks.shape != (len(observations), rules.NUM_ACTIONS):
            raise ValueError(f"masks must have shape {(len(observations), rules.NUM_ACTIONS)}, not {masks.shape}")
        return _rate(observations, masks, self.weights)

    def act(self, observations: Array, masks: Array) -> Array:
        return self.rate(observations, masks).argmax(axis=1)
