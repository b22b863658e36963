"""The games that self-play trains on, at tables of mixed sizes and mixed opponents."""

from typing import Any, Unpack

import numpy as np

from tally_agents.games.tens.search import play_out
from tally_agents.games.tens.standings import LATE_LUCK, temperature, win_chance
from tally_env.backend.jit import kernel
from tally_env.core.batch import Frame
from tally_env.core.types import Array, Records
from tally_env.tens import rules
from tally_env.tens.batch import TableOptions
from tally_env.tens.rules import Game
from tally_env.tens.seat import Opponent, SeatBatch

PERCENT = 100


@kernel
def _margins(games: Records[Game], out: Array) -> None:
    for i in range(len(games)):
        out[i] = play_out(games[i])


@kernel
def _chances(games: Records[Game], out: Array) -> None:
    for i in range(len(games)):
        game = games[i]
        if game.phase == rules.OVER:
            out[i] = PERCENT * rules.earned(game, 0, rules.WIN)
        else:
            luck = temperature(game.rounds - game.round - 1 + LATE_LUCK)
            play_out(game)
            out[i] = PERCENT * win_chance(game.totals, game.players, luck)


@kernel
def _value_new_rounds(games: Records[Game], rounds_before: Array, out: Array) -> None:
    """Where a round has just ended, value the game by its totals, without the luck of the new deal."""
    for i in range(len(games)):
        game = games[i]
        if game.round != rounds_before[i] and game.phase != rules.OVER:
            out[i] = PERCENT * win_chance(game.totals, game.players, temperature(game.rounds - game.round + LATE_LUCK))


class SelfPlayBatch(SeatBatch):
    """Single rounds, played for the margin. Each draws its opponents afresh, and its first player at random.

    The reward is the change in a potential: the learner's margin if greedy took over every seat now, with the cards as
    they really lie. Over a round that sums to the learner's margin less a term that depends on the deal alone, so the
    best policy is the same (Ng, Harada and Russell, 1999), but most of the luck is gone. The hidden cards reach the
    reward only, never the policy.

    Args:
        table_sizes: Row i seats `table_sizes[i % len(table_sizes)]` players.
        opponents: Pairs of an opponent and its share of the seats.
    """

    _potential_kernel = staticmethod(_margins)

    def __init__(
        self,
        num_envs: int,
        table_sizes: list[int],
        opponents: list[tuple[Opponent, float]],
        seed: int,
        **options: Unpack[TableOptions],
    ) -> None:
        super().__init__(num_envs, num_players=max(table_sizes), rounds=1, **options)
        self._games["players"] = np.resize(table_sizes, num_envs)
        self.pool = [self._enrol(opponent) for opponent, _ in opponents]
        self.shares = np.array([share for _, share in opponents]) / sum(share for _, share in opponents)
        self.rng, self.potential = np.random.default_rng(seed), np.zeros(num_envs)

    def _potentials(self, games: Array) -> Array:
        potentials = np.empty(len(games))
        self._potential_kernel(games.take(np.arange(len(games))), potentials)
        return potentials

    def _step(self, actions: Any, autoreset: bool) -> Frame:
        if autoreset:
            raise ValueError("self-play deals through restart(), which also draws the new opponents")
        frame = super()._step(actions, False)
        before, self.potential = self.potential, self._potentials(self._games)
        return frame._replace(reward=self.potential - before)

    def _seat_players(self, rows: Array) -> None:
        self.seating[rows, 1:] = self.rng.choice(self.pool, (len(rows), self.players - 1), p=self.shares)

    def _open(self, games: Array, rows: Array) -> None:
        super()._open(games, rows)
        self.potential[rows] = self._potentials(games)


class PlayToWinBatch(SelfPlayBatch):
    """Whole games, in which the potential is the chance of winning, in percent, after that same playout.

    So each round is paid the change that it makes to the chance of winning, as in Suphx (Li and others, 2020), less a
    term of its deal. The last round is paid the true result.
    """

    _potential_kernel = staticmethod(_chances)

    def set_lengths(self, rounds: list[int], table_sizes: int) -> None:
        """Share out the games' lengths among the rows, so that each meets every one of the table sizes."""
        self._games["rounds"] = np.resize(np.repeat(rounds, table_sizes), self.num_envs)

    def _step(self, actions: Any, autoreset: bool) -> Frame:
        rounds_before, before = self._games["round"].copy(), self.potential
        frame = super()._step(actions, autoreset)
        after = self.potential.copy()
        _value_new_rounds(self._games, rounds_before, after)
        return frame._replace(reward=after - before)
