"""Finds the moves after which a game of Tens is won or lost for certain, so that a hint can say so."""

import numpy as np

from tally_agents.core.browser_table import ActionRatings
from tally_agents.games.tens.champion_network.ratings import ratings_of
from tally_env.core.types import Array
from tally_env.tens.rules import NUM_ACTIONS

RESULTS = {1.0: "win", 0.0: "loss"}  # by the probability of winning
UNKNOWN_CHANCE = 0.5


def certain_results(ratings: ActionRatings, observation: Array) -> dict[int, str | None]:
    """Return `win` or `loss` for each legal action that settles the game, and None for the others.

    An agent that rates by the probability of winning marks such an action with exactly 1 or 0. For any other agent, the
    results come from the bounds on the final totals that `champion` uses. They need only the person's `observation`.
    """
    chances = ratings.by_action if ratings.unit == "win" else _chances_from_bounds(list(ratings.by_action), observation)
    return {action: RESULTS.get(chance) for action, chance in chances.items()}


def _chances_from_bounds(actions: list[int], observation: Array) -> dict[int, float]:
    """Rate each action in a row of its own, because `ratings_of` rates no action above the row's chosen one."""
    rows = np.arange(len(actions))
    masks = np.zeros((len(actions), NUM_ACTIONS), np.int8)
    masks[rows, actions] = 1
    observations = np.tile(observation, (len(actions), 1))
    chances = ratings_of(np.full(masks.shape, UNKNOWN_CHANCE), observations, masks, np.array(actions))
    return dict(zip(actions, chances[rows, actions].tolist(), strict=True))
