"""The games that self-play trains on: single rounds, at tables of mixed sizes and mixed opponents."""

from typing import Any, Unpack

import numpy as np

from tally_agents.games.tens.search import play_out
from tally_env.backend.jit import kernel
from tally_env.core.batch import Frame
from tally_env.core.types import Array, Records
from tally_env.tens.batch import TableOptions
from tally_env.tens.rules import Game
from tally_env.tens.seat import Opponent, SeatBatch


@kernel
def _potentials(games: Records[Game], out: Array) -> None:
    for i in range(len(games)):
        out[i] = play_out(games[i])


def potentials(games: Array) -> Array:
    """The learner's margin if greedy took over every seat now, with the cards as they really lie."""
    out = np.empty(len(games))
    _potentials(games.copy(), out)
    return out


class SelfPlayBatch(SeatBatch):
    """Each new round draws its opponents afresh, and the first player is chosen at random.

    The reward is the change in `potentials`. Over a round that sums to the learner's margin less a term that depends
    on the deal alone, so the best policy is the same (Ng, Harada and Russell, 1999), but most of the luck is gone.
    The hidden cards reach the reward only, never the policy.

    Args:
        table_sizes: Row i seats `table_sizes[i % len(table_sizes)]` players.
        opponents: Pairs of an opponent and its share of the seats.
    """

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

    def _step(self, actions: Any, autoreset: bool) -> Frame:
        if autoreset:
            raise ValueError("self-play deals through restart(), which also draws the new opponents")
        frame = super()._step(actions, False)
        before, self.potential = self.potential, potentials(self._games)
        return frame._replace(reward=self.potential - before)

    def _open(self, games: Array, rows: Array) -> None:
        self.seating[rows, 1:] = self.rng.choice(self.pool, (len(rows), self.players - 1), p=self.shares)
        super()._open(games, rows)
        self.potential[rows] = potentials(games)
