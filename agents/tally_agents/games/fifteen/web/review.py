"""Estimates how many points each of a person's moves lost, compared with the move that an agent would have played."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import NamedAgent
from tally_agents.core.browser_table import ActionRatings, checked_ratings
from tally_env.core.players import new_ids
from tally_env.core.types import Array
from tally_env.fifteen.batch import FifteenBatch

ROLLOUTS = 256  # for each move, if the agent has no ratings in points
CARDS_PER_SUIT = 13


class Review(NamedTuple):
    preferred: Array  # the group that the agent would play in each position
    costs: Array  # the points that the agent expects after that group, less those after the person's group
    rollouts: int  # the number behind each estimate, or 0 if the costs come from the agent's ratings


def review(named_agent: NamedAgent, states: Array, played: Array, hints: Mapping[int, ActionRatings]) -> Review:
    """Compare the group that was played in each of a game's states with the group that an agent prefers.

    The review never uses the true order of the deck, which the person could not see.

    Args:
        hints: The ratings that this agent gave as hints, by the index of the move. The review keeps to them, because
            an agent that searches or samples could answer differently now, and blame a move that it advised.
    """
    abilities = named_agent.abilities
    observations, masks = observations_for(named_agent, batch_at(states))
    rows = np.arange(len(states))
    if abilities.rate and abilities.rating_unit == "points":
        values = checked_ratings(named_agent, abilities.rate, observations, masks)
        for move, hint in hints.items():
            values[move, list(hint.by_action)] = list(hint.by_action.values())
        return Review(values.argmax(axis=1), values.max(axis=1) - values[rows, played], rollouts=0)

    ask = named_agent.ask_in_turn if abilities.needs_past else named_agent.ask_once
    preferred = ask(observations, masks)
    preferred = np.where(masks[rows, preferred], preferred, played)  # an illegal move is no improvement
    for move, hint in hints.items():
        preferred[move] = hint.choice
    disputed_moves = np.flatnonzero(preferred != played)
    costs = np.zeros(len(states))
    if len(disputed_moves):
        # Both groups are rolled out on the same decks, so most of the noise cancels between them.
        determinizations = _with_shuffled_decks(states[disputed_moves])

        def mean_scores_after(groups: Array) -> Array:
            ids = _rollout_ids(named_agent, observations, masks, disputed_moves)
            return _roll_out(named_agent, determinizations, groups[disputed_moves], ids)

        costs[disputed_moves] = mean_scores_after(preferred) - mean_scores_after(played)
    return Review(preferred, costs, ROLLOUTS)


def batch_at(states: Array) -> FifteenBatch:
    """Return a batch in group mode whose games are in these states."""
    batch = FifteenBatch(len(states), board_size=states["slots"][0], suits=states["pack"][0] // CARDS_PER_SUIT)
    batch.set_state(states)
    return batch


def observations_for(named_agent: NamedAgent, batch: FifteenBatch) -> tuple[Array, Array]:
    """Return a batch's observations, of the kind that the agent asks for, and its masks."""
    observations, info = batch.observe_all()
    rows = np.arange(batch.num_envs)
    return batch.observations_as(named_agent.abilities.observation, observations, rows), info["action_mask"]


def _rollout_ids(named_agent: NamedAgent, observations: Array, masks: Array, moves: Array) -> Array:
    """Return a new id for each rollout of each of these moves.

    An agent that needs the past is first shown the person's game under each id, as far as the move that is rolled out.
    """
    starting_moves = moves.repeat(ROLLOUTS)
    ids = new_ids(len(starting_moves))
    if named_agent.abilities.needs_past:
        for move in range(moves.max() + 1):
            ids_to_show = ids[starting_moves >= move]
            rows = np.full(len(ids_to_show), move)
            named_agent.ask(observations[rows], masks[rows], ids_to_show)
    return ids


def _with_shuffled_decks(states: Array) -> Array:
    """Return `ROLLOUTS` copies of each state, each with its own order of the face-down cards."""
    rng = np.random.default_rng(0)
    copies = states.repeat(ROLLOUTS)
    for deck, drawn, pack_size in zip(copies["deck"], copies["drawn"], copies["pack"], strict=True):
        rng.shuffle(deck[drawn:pack_size])
    return copies


def _roll_out(named_agent: NamedAgent, determinizations: Array, groups: Array, ids: Array) -> Array:
    """Play each group in its position's determinizations, let the agent finish, and return each group's mean score."""
    batch = batch_at(determinizations)
    actions = groups.repeat(ROLLOUTS)
    while True:
        observations, _, terminated, truncated, info = batch.step(actions)
        live = np.flatnonzero(~(terminated | truncated))
        if not len(live):
            named_agent.forget(ids)
            return info["score"].reshape(len(groups), ROLLOUTS).mean(axis=1)
        live_observations = batch.observations_as(named_agent.abilities.observation, observations, live)
        actions[live] = named_agent.ask(live_observations, info["action_mask"][live], ids[live])
