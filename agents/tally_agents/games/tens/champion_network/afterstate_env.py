"""Tens as an afterstate environment.

A move is a whole turn: a lay, and then an exchange or a keep. An episode is one round. Its result is the probability of
winning the game that the totals then give.
"""

import numpy as np

from tally_agents.envs.afterstates import AfterstateEnv, Moves, Played
from tally_agents.envs.self_play import SelfPlayBatch
from tally_agents.games.tens.agents.in_engine import views
from tally_agents.games.tens.champion_network.control_variates import NUM_CONTROL_VARIATES, write_control_variates
from tally_agents.games.tens.champion_network.hand_and_position_features import INPUTS
from tally_agents.games.tens.champion_network.turns import SHORTLIST, parts_of, turn_of, turns
from tally_agents.games.tens.frozen_win_probability.champion_baseline import UNIT_POINTS
from tally_agents.games.tens.win_probability import win_probability
from tally_env.backend.jit import allocating_kernel, inner_kernel, kernel
from tally_env.core.seats import CALLER
from tally_env.core.types import Array, Records
from tally_env.tens import rules
from tally_env.tens.observation import SIZE
from tally_env.tens.opponents import GREEDY, RANDOM, greedy_action, random_action
from tally_env.tens.rules import TensState


@inner_kernel
def ends_round(game: TensState, action: int) -> bool:
    """Play an action, and return whether it ended the round."""
    before = game.round
    rules.play(game, action)
    return game.phase == rules.OVER or game.round != before


@kernel
def _action(game: TensState, player: int, turn: int) -> int:
    """Return the mover's next action: a heuristic's own choice, or else the next half of the given turn."""
    if player == RANDOM:
        return random_action(game)
    if player == GREEDY:
        return greedy_action(game)
    lay, exchange = parts_of(turn)
    return lay if game.phase == rules.LAYING else exchange


@allocating_kernel
def _play(games: Records[TensState], players: Array, turns: Array) -> Played:
    """Play a whole turn in each game. `players` says who plays each game's mover, numbered as in a batch's seating."""
    ended = np.empty(len(games), np.bool_)
    results = np.empty((len(games), rules.MAX_SEATS), np.float32)
    variates = np.zeros((len(games), NUM_CONTROL_VARIATES), np.float32)
    for i in range(len(games)):
        game = games[i]
        mover = game.mover
        ended[i] = ends_round(game, _action(game, players[i], turns[i]))  # the lay
        if not ended[i]:
            ended[i] = ends_round(game, _action(game, players[i], turns[i]))  # the exchange
        if ended[i]:
            for seat in range(game.players):
                results[i, seat] = win_probability(game, seat)
        elif players[i] == CALLER:
            write_control_variates(game, mover, variates[i])
    earned = np.zeros(len(games), np.float32)  # a result is paid only when the round ends
    return Played(ended, results, earned, variates)


@allocating_kernel
def _moves(games: Records[TensState], players: Array) -> Moves:
    """List the learner's turns, from the mover's observation alone. A game with an opponent to move has none."""
    observations, masks = views(games, np.arange(len(games)), SIZE)
    for i in range(len(games)):
        if players[i] != CALLER:
            masks[i] = 0
    moves = turns(observations, masks, SHORTLIST).moves
    for i in range(len(games)):
        moves.seats[i] = games[i].mover
    return moves


@kernel
def _lay(games: Records[TensState], lays: Array, turns: Array) -> None:
    """Play a lay in each game, and write it to `turns` as a turn that still lacks its exchange."""
    for i in range(len(games)):
        turns[i] = turn_of(lays[i], 0)
        rules.play(games[i], lays[i])


class TensAfterstateEnv(AfterstateEnv):
    """Plays in a self-play batch's own games. The learner has seat 0, and every seat that draws `current`."""

    seats = rules.MAX_SEATS
    num_inputs = INPUTS
    num_control_variates = NUM_CONTROL_VARIATES
    points_per_unit = UNIT_POINTS

    def __init__(self, batch: SelfPlayBatch, seed: int) -> None:
        self.batch = batch
        self.games = batch.reset_for_direct_play(seed)
        self.opponents_turns = np.zeros(batch.num_envs, np.int64)  # by game, where an agent object is to move
        self.prepare()

    def prepare(self) -> None:
        """Deal where a game is over, find out who plays each mover, and ask the agent objects for their turns."""
        batch = self.batch
        batch.deal_new_games(np.flatnonzero(self.games["phase"] == rules.OVER))
        self.players = batch.seating[np.arange(len(self.games)), self.games["mover"]]
        rows = np.flatnonzero(self.players > GREEDY)  # the engine's own heuristics have the lowest numbers
        self.opponents_turns[rows] = self._ask_opponents(rows)

    def _ask_opponents(self, rows: Array) -> Array:
        """Return the movers' whole turns. Each lay is tried in a copy of its game, to ask for the exchange after it."""
        copies = self.games.take(rows)
        whole_turns = np.empty(len(rows), np.int64)
        _lay(copies, self.batch.opponent_actions(copies, rows), whole_turns)
        going_on = np.flatnonzero(copies["phase"] == rules.EXCHANGING)
        whole_turns[going_on] += self.batch.opponent_actions(copies.take(going_on), rows[going_on])
        return whole_turns

    def moves(self, rows: slice) -> Moves:
        return _moves(self.games[rows], self.players[rows])

    def play(self, rows: slice, actions: Array) -> Played:
        players = self.players[rows]
        whole_turns = np.where(players == CALLER, actions, self.opponents_turns[rows])
        return _play(self.games[rows], players, whole_turns)
