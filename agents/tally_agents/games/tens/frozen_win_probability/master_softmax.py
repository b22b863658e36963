"""The probability of winning as a plain softmax of the totals, as the `standings` network was trained on it.

Stored checkpoints such as `master` depend on every number here, and a change to any of them needs a new policy kind.
The shaped reward that trains such a network, in `../self_play.py`, uses the same softmax.
"""

import math

from tally_env.backend.jit import allocating_inner_kernel, inner_kernel
from tally_env.core.types import Array

ROUND_TEMPERATURE = 45.0  # in points, with one round to come. It is fitted to games between greedy players.
REST_OF_ROUND = 0.15  # a round that is under way counts as this fraction of a round to come
MAX_EXPONENT = 50  # this keeps a softmax weight finite


@inner_kernel
def softmax_temperature(rounds_to_come: float) -> float:
    """Return the temperature in points. It grows with the square root of the rounds, as the spread of a sum does."""
    return ROUND_TEMPERATURE * math.sqrt(rounds_to_come)


@inner_kernel
def softmax_win_probability(totals: Array, players: int, seat: int, temperature: float) -> float:
    """Return a seat's probability of winning, as its share of the softmax of the first `players` totals."""
    opponents_weight = 0.0
    for other in range(players):
        if other != seat:
            opponents_weight += math.exp(min((totals[other] - totals[seat]) / temperature, MAX_EXPONENT))
    return 1 / (1 + opponents_weight)


@allocating_inner_kernel
def combined_total(totals: Array, temperature: float) -> float:
    """Return the total of a single opponent that would be as hard to beat as all of these. This is a log-sum-exp."""
    highest = totals.max()
    weight = 0.0
    for total in totals:
        weight += math.exp((total - highest) / temperature)
    return highest + temperature * math.log(weight)


@inner_kernel
def probability_from_margin(margin: float, temperature: float) -> float:
    """Return the probability of winning for a seat that is `margin` points above the opponents' `combined_total`."""
    return 0.5 + 0.5 * math.tanh(margin / temperature / 2)  # the sigmoid, in a form that cannot overflow
