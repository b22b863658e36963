"""Self-play in Tens, with a mix of table sizes, game lengths and rules in one batch, and with shaped rewards."""

from copy import copy

import numpy as np

from tally_agents.core.config import SelfPlaySettings
from tally_agents.core.training import SelfPlay
from tally_agents.envs.self_play import PERCENT, OpponentShares, SelfPlayBatch
from tally_agents.games.tens.frozen_win_probability.master_softmax import (
    REST_OF_ROUND,
    softmax_temperature,
    softmax_win_probability,
)
from tally_agents.games.tens.search.rollouts import finish_round_greedily
from tally_env.backend.cpu import copied
from tally_env.backend.jit import inner_kernel, kernel
from tally_env.core.batch import EVERY_ROW
from tally_env.core.checks import whole_number
from tally_env.core.turns import Rules
from tally_env.core.types import Array, Records
from tally_env.tens import rules
from tally_env.tens.rules import TensState

DEFAULT_TABLE_SIZES = [2, 4, 6]


@inner_kernel
def _value_of_totals(game: TensState, seat: int, rounds_to_come: int, to_win: bool) -> float:
    """Return what the totals are worth to a seat: its probability of winning in percent, or else its margin."""
    if to_win:
        temperature = softmax_temperature(rounds_to_come + REST_OF_ROUND)
        return PERCENT * softmax_win_probability(game.totals, game.players, seat, temperature)
    return rules.earned(game, seat, rules.MARGIN)


@kernel
def _write_results(games: Records[TensState], results: Array, reward: int) -> None:
    """Write the sum of each seat's rewards so far. `reward` is MARGIN or WIN."""
    for i in range(len(games)):
        for seat in range(games[i].players):
            results[i, seat] = rules.earned(games[i], seat, reward)


@kernel
def _write_rewards(games: Records[TensState], potentials: Array, rounds: Array, rewards: Array, to_win: bool) -> None:
    """Write the shaped rewards, and update the potentials and the round in which they were computed.

    `potentials` and `rewards` have a column for each seat that needs one. This kernel plays each game to the end of its
    round, so give it copies of the records.
    """
    for i in range(len(games)):
        game = games[i]
        seats = min(game.players, potentials.shape[1])
        is_over = game.phase == rules.OVER
        is_new_round = game.round != rounds[i] and not is_over
        rounds[i] = game.round
        rounds_to_come = game.rounds - game.round - 1
        if is_new_round:  # the step that ends a round is paid for its result, and not for the cards of the next deal
            for seat in range(seats):
                rewards[i, seat] = _value_of_totals(game, seat, rounds_to_come + 1, to_win) - potentials[i, seat]

        finish_round_greedily(game)
        for seat in range(seats):
            if to_win and is_over:
                potential = PERCENT * rules.earned(game, seat, rules.WIN)
            else:
                potential = _value_of_totals(game, seat, rounds_to_come, to_win)
            if not is_new_round:
                rewards[i, seat] = potential - potentials[i, seat]
            potentials[i, seat] = potential


class TensSelfPlayBatch(SelfPlayBatch):
    """A self-play batch with the game's own rewards. Its rows cycle through the table sizes and game lengths."""

    def __init__(self, game_rules: Rules, num_envs: int, opponents: OpponentShares, settings: SelfPlaySettings) -> None:
        super().__init__(game_rules, num_envs, opponents, settings.objective)
        table_sizes = settings.table_sizes or DEFAULT_TABLE_SIZES
        default_lengths = game_rules.blank["rounds"] if self.to_win else [1]
        lengths = settings.rounds or default_lengths
        self._games["players"] = np.resize(table_sizes, num_envs)
        self._games["rounds"] = np.resize(np.repeat(lengths, len(table_sizes)), num_envs)
        # These two are shuffled, since a longer cycle might not fit in the rows, and would then favour some tables.
        shuffler = np.random.default_rng(0)
        for option in ("max_turns", "stack_bonuses"):
            if choices := getattr(settings, option):
                self._games[option] = shuffler.permutation(np.resize(choices, num_envs))

    def _results_so_far(self) -> Array:
        """Leave out the seats that a smaller table does not have."""
        results = np.zeros((self.num_envs, self.players))
        _write_results(self._games, results, rules.WIN if self.to_win else rules.MARGIN)
        return PERCENT * results if self.to_win else results


class ShapedBatch(TensSelfPlayBatch):
    """A self-play batch with potential-based reward shaping.

    The potential is what the totals would be worth if `greedy` took over every seat for the rest of the round, with
    the cards as they really lie. The totals are worth the margin, or the probability of winning in percent.

    The reward is the change in the potential. Over a round, the rewards sum to the change that the round makes in
    the totals' worth, as in Suphx (Li and others, 2020), less a term that depends on the deal alone. So the optimal
    policy is unchanged (Ng, Harada and Russell, 1999), and most of the variance is gone. The hidden cards affect only
    the reward, and the policy never sees them.
    """

    def __init__(self, game_rules: Rules, num_envs: int, opponents: OpponentShares, settings: SelfPlaySettings) -> None:
        super().__init__(game_rules, num_envs, opponents, settings)
        self.rounds = np.zeros(num_envs, np.int8)  # the round in which each row's potentials were computed

    def _start_games(self, games: Array, rows: Array) -> None:
        super()._start_games(games, rows)
        self._shaped_rewards(games, rows)  # the first potentials depend on the deal alone, so they are not paid

    def _update_potentials(self) -> Array:
        return self._shaped_rewards(self._games, EVERY_ROW)

    def _shaped_rewards(self, games: Array, rows: Array | slice) -> Array:
        potentials = self.potentials[rows]
        rounds = self.rounds[rows]
        rewards = np.zeros_like(potentials)
        _write_rewards(copied(games), potentials, rounds, rewards, self.to_win)
        self.potentials[rows] = potentials
        self.rounds[rows] = rounds
        return rewards


class TensSelfPlay(SelfPlay):
    """Checks the self-play settings for Tens, and builds the batch that they describe."""

    def checked(self, settings: SelfPlaySettings) -> SelfPlaySettings:
        """Return the settings with the default table sizes filled in, if Tens allows every value in them."""
        table_sizes = settings.table_sizes or DEFAULT_TABLE_SIZES
        for size in table_sizes:
            whole_number("each num_players in self_play.table_sizes", size, 2, rules.MAX_SEATS)
        for rounds in settings.rounds or ():
            whole_number("each of self_play.rounds", rounds, 1, rules.MAX_ROUNDS)
        for max_turns in settings.max_turns or ():
            whole_number("each of self_play.max_turns", max_turns, 1, rules.MAX_TURNS)
        return settings.model_copy(update={"table_sizes": table_sizes})

    def engine(self, num_envs: int, settings: SelfPlaySettings, opponents: OpponentShares) -> TensSelfPlayBatch:
        """Build a batch with room for the largest table. Each row's record holds its own number of players."""
        largest = copy(self.rules)
        largest.players = max(settings.table_sizes or DEFAULT_TABLE_SIZES)
        batch_class = ShapedBatch if settings.shaping else TensSelfPlayBatch
        return batch_class(largest, num_envs, opponents, settings)
