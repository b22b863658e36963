"""Plays a chunk of games, and returns the decisions that one agent made in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tally_agents.core.agents import NamedAgent
from tally_agents.evaluation.play import Schedule, StepInPlay
from tally_env.core.types import Array


class Decisions(NamedTuple):
    """Arrays with a row for each decision. The games are in order, and so are the decisions within each game."""

    game: Array
    seat: Array
    observations: Array  # what that seat saw
    masks: Array
    actions: Array
    rewards: Array  # all that the seat was paid from this decision until its next one
    terminated: Array  # whether this was the seat's last decision in the game


def play_and_record(
    agent: NamedAgent, opponents: Sequence[NamedAgent], schedule: Schedule, deals: slice
) -> tuple[Decisions, Array]:
    """Play some deals with the agent in every seat, or in seat 0 if it has opponents.

    Returns:
        The agent's decisions, and for each one a language model's reply, or None.
    """
    others = np.resize(1 + np.arange(len(opponents)), schedule.seats - 1)  # with no opponents this is all zeros
    seating = np.array([0, *others])
    steps = []

    def record_step(step: StepInPlay) -> None:
        is_own = seating[step.seats] == 0
        rows, seats = step.rows[is_own], step.seats[is_own]
        replies = np.array([step.replies.get(row) for row in rows.tolist()], object)
        seen = step.observations[rows], step.masks[rows]
        steps.append((step.deals[is_own], seats, *seen, step.actions[is_own], step.scores[rows, seats], replies))

    final_scores = schedule.play([agent, *opponents], seating[None], deals, record_step).scores[:, 0]
    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    steps.clear()
    in_order = np.argsort(columns[0], kind="stable")
    games, seats, observations, masks, actions, scores_before, replies = (column[in_order] for column in columns)
    rewards, terminated = _rewards_and_ends(games, seats, scores_before, final_scores[games - deals.start, seats])
    return Decisions(games, seats, observations, masks, actions, rewards, terminated), replies


def _rewards_and_ends(games: Array, seats: Array, scores_before: Array, final_scores: Array) -> tuple[Array, Array]:
    """Work out each decision's reward, and whether it is its seat's last, from the seat's scores.

    Whatever a seat was paid before its first decision goes to that decision, so its rewards add up to its score.
    """
    by_seat = np.lexsort((seats, games))  # this sort is stable, so each seat's decisions stay in order
    is_last = np.ones(len(games), bool)
    is_last[:-1] = (np.diff(games[by_seat]) != 0) | (np.diff(seats[by_seat]) != 0)
    is_first = np.roll(is_last, 1)
    scores_after = np.where(is_last, final_scores[by_seat], np.roll(scores_before[by_seat], -1))
    rewards = scores_after - np.where(is_first, 0, scores_before[by_seat])
    original_order = np.argsort(by_seat)
    return rewards[original_order].astype(np.float32), is_last[original_order]
