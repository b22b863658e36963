"""Grades every move of agents' own games against perfect play.

A move's loss is the exact value of the best move less the exact value of the move played. In expectation, the losses of
a game sum to the optimum less the agent's mean score. They vary far less than the score does, because a lucky or
unlucky draw of cards adds nothing to them.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tally_agents.console.progress import progress_bar
from tally_agents.core.agents import NamedAgent
from tally_agents.core.estimates import Estimate
from tally_agents.evaluation.chunks import keeping_partial_result
from tally_agents.evaluation.matches import Outcome
from tally_agents.evaluation.play import GRADUALLY, Schedule
from tally_agents.evaluation.question import Question
from tally_agents.evaluation.statistics import estimate
from tally_agents.evaluation.summary import summarize
from tally_agents.games.fifteen.grading.blunders import Blunder, slots_of_group
from tally_agents.games.fifteen.grading.decisions import MAX_BYTES_PER_GAME, Decisions, record
from tally_agents.games.fifteen.grading.losses import estimate_loss, points_lost
from tally_agents.games.fifteen.grading.whole_games_result import Grade, Grades, Moves
from tally_agents.games.fifteen.solver.induction import backward_pass, require_room
from tally_agents.games.fifteen.solver.layers import moves_played
from tally_env.core.types import Array
from tally_env.fifteen.groups import legal_masks
from tally_env.fifteen.observation import encode

BLUNDERS_KEPT = 3  # for each agent
Played = dict[str, tuple[Decisions, Outcome]]  # by agent


class GradedMoves(NamedTuple):
    """One agent's decisions, and arrays with what the solver found for each of them."""

    decisions: Decisions
    move_indices: Array  # how many moves of its game came before it
    best_actions: Array
    losses: Array


def grade_whole_games(
    agents: list[NamedAgent], schedule: Schedule, progress: bool, sampled: Mapping[str, bool | None]
) -> Grades:
    """Play the agents' games, and value every move. `sampled` says which of the agents sample their actions."""
    require_room(**schedule.game.options, extra=MAX_BYTES_PER_GAME * schedule.deals * len(agents))
    finished: list[Played] = []  # the chunks that every agent has played

    def graded(complete: bool) -> Grades:
        played = _joined(finished)
        matches = {(name, ""): outcome for name, (_, outcome) in played.items()}
        # If the solver is interrupted, the games' scores are all that has finished.
        with keeping_partial_result(lambda: summarize(matches, schedule, None, Question(), sampled, complete=False)):
            return _grade_games(played, schedule, progress, sampled, complete)

    with (
        keeping_partial_result(lambda: graded(complete=False) if finished else None),
        progress_bar("Playing", schedule.deals, progress) as bar,
    ):
        for deals in schedule.chunks(GRADUALLY):
            finished.append({agent.name: record(agent, schedule, deals) for agent in agents})
            bar.advance(deals.stop - deals.start)
    return graded(complete=True)


def _joined(chunks: list[Played]) -> Played:
    """Join each agent's chunks. The chunks are emptied, so that the decisions are not in memory twice."""
    played = {}
    for name in list(chunks[0]):
        decisions, outcomes = zip(*(chunk.pop(name) for chunk in chunks), strict=True)
        played[name] = (Decisions.concatenate(list(decisions)), Outcome.joined(outcomes))
    return played


def _grade_games(
    played: Played, schedule: Schedule, progress: bool, sampled: Mapping[str, bool | None], complete: bool
) -> Grades:
    """Value every move of the games that were played, which are the first of the schedule."""
    variant = schedule.game.options
    _, first_outcome = next(iter(played.values()))
    schedule = replace(schedule, deals=first_outcome.games)
    optimum, graded_by_agent = _grade_decisions([decisions for decisions, _ in played.values()], variant, progress)
    longest_game = 1 + max(int(graded.move_indices.max(initial=0)) for graded in graded_by_agent)

    grades = []
    moves = {}
    best_moves = {}
    for (name, (decisions, outcome)), graded in zip(played.items(), graded_by_agent, strict=True):
        grades.append(_grade(name, graded, outcome, schedule, optimum, longest_game, sampled.get(name)))
        observations = encode(decisions.boards, decisions.decks)
        moves[name] = Moves(decisions.deals, graded.move_indices + 1, observations, decisions.actions, graded.losses)
        best_moves[name] = graded.best_actions
    return Grades(
        options=variant,
        seed=schedule.chosen_seed,
        deal_seed=schedule.seed,
        games=schedule.deals,
        optimum=optimum,
        agents=grades,
        moves=moves,
        best_moves=best_moves,
        complete=complete,
    )


def _grade_decisions(
    by_agent: list[Decisions], variant: dict[str, int], progress: bool
) -> tuple[float, list[GradedMoves]]:
    """Value all the agents' decisions in one pass of the solver. Return the optimum, and each agent's graded moves."""
    decisions = Decisions.concatenate(by_agent)
    optimum, values, offsets = backward_pass(
        variant["board_size"], variant["suits"], boards=decisions.boards, decks=decisions.decks, progress=progress
    )
    # `values` is flat, with an entry for each legal action of each position. Position i has the entries from offsets[i]
    # up to offsets[i + 1]. The plain version of what follows is a loop that takes a maximum over each such slice.
    starts = offsets[:-1]
    legal_counts = np.diff(offsets)
    _, legal_actions = np.nonzero(legal_masks(decisions.boards))
    best_values = np.maximum.reduceat(values, starts)
    is_played = legal_actions == np.repeat(decisions.actions, legal_counts)
    played_values = np.add.reduceat(values * is_played, starts)  # 0 for an illegal move
    best_entries = np.flatnonzero(values == np.repeat(best_values, legal_counts))
    first_best_entries = best_entries[np.searchsorted(best_entries, starts)]

    move_indices = moves_played(decisions.boards + decisions.decks, variant["suits"])
    arrays = (move_indices, legal_actions[first_best_entries], points_lost(best_values, played_values))
    graded_by_agent = []
    start = 0
    for agent_decisions in by_agent:
        end = start + len(agent_decisions.deals)
        graded_by_agent.append(GradedMoves(agent_decisions, *(array[start:end] for array in arrays)))
        start = end
    return optimum, graded_by_agent


def _grade(
    name: str,
    graded: GradedMoves,
    outcome: Outcome,
    schedule: Schedule,
    optimum: float,
    longest_game: int,
    sampled: bool | None,
) -> Grade:
    """Compute one agent's results. `longest_game` is the most moves in any agent's game."""
    losses = graded.losses
    loss_by_game = np.bincount(graded.decisions.deals, weights=losses, minlength=schedule.deals)
    loss_by_move = np.bincount(graded.move_indices, weights=losses, minlength=longest_game) / schedule.deals
    loss = estimate_loss(loss_by_game, mistakes=int(np.count_nonzero(losses)))
    score = estimate(outcome.mean_score_by_deal, schedule.game.scoring.limits)
    optimum_less_score = Estimate(optimum - score.mean, optimum - score.high, optimum - score.low)
    costliest = np.argsort(-losses, kind="stable")[:BLUNDERS_KEPT]
    board_size = schedule.game.options["board_size"]
    return Grade(
        name=name,
        points_lost=loss.mean,
        points_lost_ci95=loss.interval,
        optimal_moves=float((losses == 0).mean()),
        mean=score.mean,
        ci95=score.interval,
        optimum_less_score=optimum_less_score.mean,
        optimum_less_score_ci95=optimum_less_score.interval,
        sampled=sampled,
        illegal=outcome.illegal,
        unreadable=outcome.unreadable,
        loss_by_move=loss_by_move.tolist(),
        blunders=[_blunder(graded, row, board_size) for row in costliest if losses[row] > 0],
    )


def _blunder(graded: GradedMoves, row: int, board_size: int) -> Blunder:
    decisions = graded.decisions
    cards = decisions.cards[row, :board_size]
    return Blunder(
        loss=float(graded.losses[row]),
        move=int(graded.move_indices[row]) + 1,
        deal=int(decisions.deals[row]),
        cards=cards.tolist(),
        deck=decisions.decks[row].tolist(),
        played=slots_of_group(cards, decisions.actions[row]),
        best=slots_of_group(cards, graded.best_actions[row]),
    )
