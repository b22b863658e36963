"""The candidate turns that the `afterstate` network rates, with their inputs and their baseline values.

The environment splits a turn into two actions: a lay, and then an exchange or the keep. The network rates the two
together. A hand can have about a hundred legal lays, so only the pass and the lays that `expert` likes best are
considered. Each of them is paired with every discard that it leaves, and with the keep.

Three rules then narrow the list, because the network's errors outweigh the differences between turns in a game that is
as good as over. They hold in training too.

1. If any turn wins for certain, only such turns are candidates. A turn that loses for certain is one only if all do.
2. If going out wins for certain, or nearly so by its baseline value, it is the only candidate.
3. In a decided game, going out is the only candidate whenever it is legal. `is_decided` says which games those are.
"""

from typing import NamedTuple

import numpy as np

from tally_agents.compiled.layers import F
from tally_agents.envs.afterstates import Moves
from tally_agents.games.tens import action_features
from tally_agents.games.tens.action_features import HandAnalysis, draw_statistics, write_action_features
from tally_agents.games.tens.agents.heuristics import EXPERT_WEIGHTS, expert_value
from tally_agents.games.tens.champion_network.certain_results import (
    CERTAIN_LOSS,
    CERTAIN_WIN,
    NO_BOUNDS,
    UNCERTAIN,
    Bounds,
    bounds_of,
    may_be_certain,
    move_best_to_front,
    result_of_turn,
)
from tally_agents.games.tens.champion_network.hand_and_position_features import (
    FIRST_POSITION_INPUT,
    INPUTS,
    expected_later_outs,
    write_position_inputs,
    write_turn_inputs,
)
from tally_agents.games.tens.frozen_win_probability.champion_baseline import (
    RoundEndings,
    baseline_of_turn,
    estimate_endings,
    sigmoid,
)
from tally_env.backend.instructions import popcount
from tally_env.backend.jit import (
    allocating_kernel,
    inline_kernel,
    inner_kernel,
    plain_int,
)
from tally_env.core.types import Array
from tally_env.tens import observation as layout
from tally_env.tens.observation import read_count
from tally_env.tens.rules import EXCHANGE, EXCHANGING, KEEP, NUM_ACTIONS, PASS
from tally_env.tens.scoring import HAND

SHORTLIST = plain_int(8)  # the number of lays that the agent considers, in addition to the pass
EVERY_LAY = 1 << HAND  # a shortlist of this length leaves no turn out, not even by the three rules
TURNS_PER_LAY = HAND + 1  # at most: one for each discard, and one for the keep
NEGLIGIBLE_CHANCE = 0.001  # a baseline value that is this close to 0 or 1 is nearly certain


class Turns(NamedTuple):
    """The candidate turns of some positions, and what is known of each position's result."""

    moves: Moves
    results: Array  # by position: the result that its turns share, as in `certain_results`. EVERY_LAY gives UNCERTAIN.


class _Work(NamedTuple):
    """Working memory, which every position reuses."""

    hand: HandAnalysis
    position_row: Array  # this and the next are rows of `action_features`
    action_row: Array
    lay_values: Array


@inner_kernel
def turn_of(lay: int, exchange: int) -> int:
    """Encode the two actions of a turn as one number. The exchange numbers the slots of the hand after the lay."""
    return lay * NUM_ACTIONS + exchange


@inner_kernel
def parts_of(turn: int) -> tuple[int, int]:
    """Decode a turn into its two actions: the lay, and the exchange or the keep."""
    return turn // NUM_ACTIONS, turn % NUM_ACTIONS


@inner_kernel
def first_action(turn: int, observation: Array) -> int:
    """Return the part of a turn that is to be played next: its exchange in that phase, and otherwise its lay."""
    lay, exchange = parts_of(turn)
    return exchange if observation[layout.PHASE] == EXCHANGING else lay


@allocating_kernel
def turns(observations: Array, masks: Array, shortlist: int) -> Turns:
    """List the candidate turns of some positions.

    Args:
        observations: The movers' default observations, shape (positions, observation size).
        masks: Their int8 action masks. A position with no legal action has no turns.
        shortlist: The number of lays to consider in each position, in addition to the pass.

    Returns:
        The turns, encoded by `turn_of`, with those of one lay next to each other. In a position whose lay has already
        been played, every turn begins with the pass. `seats` is all zeros, as each observer is its own seat 0.
    """
    actions, offsets = action_features.legal_actions(masks)
    num_positions = len(masks)
    max_lays = shortlist + 1
    capacity = 0
    for i in range(num_positions):
        capacity += min(offsets[i + 1] - offsets[i], max_lays) * TURNS_PER_LAY
    moves = Moves(
        offsets=np.zeros(num_positions + 1, np.int64),
        seats=np.zeros(num_positions, np.int64),
        scales=np.ones(num_positions, np.float32),
        actions=np.empty(capacity, np.int64),
        inputs=np.empty((capacity, INPUTS), np.float32),
        baselines=np.empty(capacity, np.float32),
    )

    results = np.full(num_positions, UNCERTAIN, np.int64)
    work = _Work(
        action_features.empty_analysis(),
        np.empty(action_features.POSITION_COLUMNS, np.float32),
        np.empty(action_features.ACTION_COLUMNS, np.float32),
        np.empty(EVERY_LAY),
    )
    _write_positions(observations, actions, offsets, shortlist, work, moves, results)
    end = moves.offsets[-1]
    listed = Moves(
        moves.offsets, moves.seats, moves.scales, moves.actions[:end], moves.inputs[:end], moves.baselines[:end]
    )
    return Turns(listed, results)


@inner_kernel
def _write_positions(
    observations: Array, actions: Array, offsets: Array, shortlist: int, work: _Work, moves: Moves, results: Array
) -> None:
    """Fill in `moves` and `results`, from the positions' `legal_actions`, which are overwritten."""
    hand, position_row, action_row, lay_values = work
    follows_rules = shortlist < EVERY_LAY
    max_lays = shortlist + 1
    for i in range(len(results)):
        observation = observations[i]
        lays = actions[offsets[i] : offsets[i + 1]]
        start = moves.offsets[i + 1] = moves.offsets[i]
        if not len(lays):
            continue
        position_row[:] = 0
        slots = action_features.analyse_hand(observation, hand, position_row)
        endings = estimate_endings(observation, position_row)
        moves.scales[i] = endings.value_scale
        can_go_out = lays[-1] == slots

        bounds = NO_BOUNDS
        if follows_rules and may_be_certain(observation):  # rule 1
            bounds = bounds_of(observation, hand.unseen)
            results[i], count = move_best_to_front(bounds, hand, slots, lays)
            lays = lays[:count]
        if observation[layout.PHASE]:  # the lay has been played, and only the exchange is left to choose
            lays = lays[:1]
            lays[0] = PASS
        if len(lays) > max_lays:
            _sort_best_lays_first(hand, slots, position_row, lays, shortlist, action_row, lay_values)
        end = _append_turns(observation, work, slots, endings, bounds, results[i], lays[:max_lays], moves, start)

        if follows_rules and can_go_out:  # rules 2 and 3
            value_if_out = sigmoid(endings.logit_out_now + endings.logit_per_point_now * hand.scores[slots])
            nearly_wins = value_if_out > 1 - NEGLIGIBLE_CHANCE
            if nearly_wins or is_decided(results[i], moves.baselines[start:end], NEGLIGIBLE_CHANCE):
                lays[0] = slots
                results[i] = result_of_turn(bounds, hand, slots, slots, HAND)
                end = _append_turns(observation, work, slots, endings, bounds, results[i], lays[:1], moves, start)
        moves.offsets[i + 1] = end


@inline_kernel
def probability_after(listed: Turns, position: int, move: int, correction: float) -> float:
    """Return the probability of winning after one of a position's turns, given the network's output for that turn.

    It is exactly 0 or 1 for a certain result. An estimate can lie a little outside that range.
    """
    if listed.results[position] != UNCERTAIN:
        return float(F(listed.results[position] == CERTAIN_WIN))
    return listed.moves.baselines[move] + listed.moves.scales[position] * correction


@inner_kernel
def is_decided(result: int, baselines: Array, chance: float) -> bool:
    """Return whether a position's result is certain, or its baseline values are all within `chance` of one end."""
    nearly_won = nearly_lost = True
    for baseline in baselines:
        nearly_won &= baseline > 1 - chance
        nearly_lost &= baseline < chance
    return result != UNCERTAIN or nearly_won or nearly_lost


@inner_kernel
def _sort_best_lays_first(
    hand: HandAnalysis, slots: int, position_row: Array, lays: Array, count: int, action_row: Array, values: Array
) -> None:
    """Move the `count` lays that `expert` values most to `lays[1:]`, by a partial selection sort.

    `lays[0]` stays where it is. It is the pass, if that is a candidate. `action_row` and `values` are working memory.
    """
    draw = draw_statistics(hand, position_row)
    for j in range(1, len(lays)):
        action_row[:] = 0
        write_action_features(hand, slots, draw, lays[j], action_row)
        values[j] = expert_value(position_row, action_row, EXPERT_WEIGHTS)
    for j in range(1, count + 1):
        best = j + values[j : len(lays)].argmax()
        lays[j], lays[best] = lays[best], lays[j]
        values[best] = values[j]


@inner_kernel
def _append_turns(
    observation: Array,
    work: _Work,
    slots: int,
    endings: RoundEndings,
    bounds: Bounds,
    required: int,
    lays: Array,
    moves: Moves,
    start: int,
) -> int:
    """Write to `moves`, from the index `start` on, the turns that begin with one of the `lays`.

    `slots` is the whole hand as a subset. A turn whose result is worse than `required` is left out.

    Returns:
        The index after the last turn that was written.
    """
    hand, position_row, turn_row, _ = work
    discard_matters = bounds.is_last_turn and required > CERTAIN_LOSS  # otherwise a turn has the result of its lay
    draw = draw_statistics(hand, position_row)
    laid_points = read_count(observation, layout.POINTS)
    write_position_inputs(observation, position_row, endings, draw.mean_penalty, moves.inputs[start])
    end = start
    for lay in lays:
        after_lay = slots & ~lay
        for slot in range(TURNS_PER_LAY):
            discards = slot < HAND  # the slot after the last stands for the keep, as EXCHANGE + HAND is KEEP
            if discards and not (after_lay >> slot) & 1:
                continue
            if discard_matters and result_of_turn(bounds, hand, slots, lay, slot) < required:
                continue

            # A turn has the features of its second action and the points of its lay. Going out has no second action.
            held = after_lay if after_lay else slots
            last_action = EXCHANGE + slot if after_lay else lay
            turn_row[:] = 0
            write_action_features(hand, held, draw, last_action, turn_row)
            turn_row[action_features.POINTS] = hand.scores[lay]

            for column in range(FIRST_POSITION_INPUT, INPUTS):
                moves.inputs[end, column] = moves.inputs[start, column]
            kept = after_lay & ~(1 << slot)
            later_out_probability = draw.card_probability * expected_later_outs(hand, kept, discards)
            baseline = baseline_of_turn(turn_row, position_row[action_features.ANOTHER_TURN], endings)
            write_turn_inputs(turn_row, laid_points, later_out_probability, endings, baseline, moves.inputs[end])
            moves.baselines[end] = baseline.value

            slot_after_lay = popcount(after_lay & ((1 << slot) - 1))  # the hand closes its gaps after the lay
            moves.actions[end] = turn_of(lay, EXCHANGE + slot_after_lay if discards else KEEP)
            end += 1
    return end
