"""What each of a person's moves cost, in an agent's view."""

from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import Entrant
from tally_agents.core.table import ratings_by
from tally_env.core.players import new_ids
from tally_env.core.types import Array
from tally_env.fifteen.batch import FifteenBatch

PLAYOUTS = 256  # shuffles of the unseen cards, for an agent that has no ratings in points


class Review(NamedTuple):
    preferred: Array  # the agent's group in each position
    costs: Array  # the points that it expects after its own group, less those after the person's
    playouts: int  # behind each cost; 0 if they come from the agent's own ratings


def review(entrant: Entrant, states: Array, played: Array) -> Review:
    """Compare the group played in each state with the agent's. The agent never learns the deck's true order."""
    observations, info = _batch_at(states).look()
    masks, rows = info["action_mask"], np.arange(len(states))
    if (rate := entrant.abilities.rate) and entrant.abilities.rating_unit == "points":
        points = ratings_by(entrant, rate, observations, masks)
        return Review(points.argmax(axis=1), points.max(axis=1) - points[rows, played], 0)
    preferred = entrant.ask_once(observations, masks)
    preferred = np.where(masks[rows, preferred], preferred, played)  # an illegal move is no better
    costs, differs = np.zeros(len(states)), preferred != played
    if differs.any():
        futures = _shuffled(states[differs])  # both groups meet the same ones, so that luck cancels
        theirs, yours = (_play_out(entrant, futures, groups[differs]) for groups in (preferred, played))
        costs[differs] = theirs - yours
    return Review(preferred, costs, PLAYOUTS)


def _batch_at(states: Array) -> FifteenBatch:
    batch = FifteenBatch(len(states))
    batch.set_state(states)
    return batch


def _shuffled(states: Array) -> Array:
    """PLAYOUTS copies of each state, each with its own order of the face-down cards."""
    rng, futures = np.random.default_rng(0), states.repeat(PLAYOUTS)
    for deck, drawn, pack in zip(futures["deck"], futures["drawn"], futures["pack"], strict=True):
        rng.shuffle(deck[drawn:pack])
    return futures


def _play_out(entrant: Entrant, futures: Array, groups: Array) -> Array:
    """Each position's mean final score, if its group is played and then the agent finishes the game."""
    batch, ids, actions = _batch_at(futures), new_ids(len(futures)), groups.repeat(PLAYOUTS)
    while True:
        observations, _, terminated, truncated, info = batch.step(actions)
        live = ~(terminated | truncated)
        if not live.any():
            entrant.forget(ids)
            return info["score"].reshape(len(groups), PLAYOUTS).mean(axis=1)
        actions[live] = entrant.ask(observations[live], info["action_mask"][live], ids[live])
