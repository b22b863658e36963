"""The batch of games that self-play trains on. The learner has seat 0, and each game draws its own opponents."""

from typing import Any, NamedTuple

import numpy as np

from tally_env.backend.jit import kernel
from tally_env.core import rng
from tally_env.core.batch import TimeStep
from tally_env.core.seats import CALLER, Opponent, SeatBatch
from tally_env.core.turns import MOVER, NOBODY, Rules
from tally_env.core.types import Array, Info

PERCENT = 100
# An opponent is drawn by picking one of this many tickets, so its share of the seats is honoured to one part in this.
NUM_TICKETS = 1024
SEATING_STREAM = -1  # derives the random numbers for a game's seating from its key, apart from those for its cards


class OpponentShare(NamedTuple):
    """An opponent in self-play, and how often it gets a seat."""

    opponent: Opponent | None  # None if the learner plays those seats itself
    weight: float  # relative to the other opponents' weights


OpponentShares = dict[str, OpponentShare]  # by the names in `self_play.opponents`


@kernel
def _draw_opponents(streams: Array, game_numbers: Array, seating: Array, tickets: Array) -> None:
    """Draw an opponent for each seat but 0. The draw depends only on which game it is, so it can be repeated."""
    for row in range(len(seating)):
        game_key = rng.derive(streams[row], game_numbers[row] - 1)
        seating_key = rng.derive(game_key, SEATING_STREAM)
        for seat in range(1, seating.shape[1]):
            seating[row, seat] = tickets[rng.below(seating_key, seat, len(tickets))]


class SelfPlayBatch(SeatBatch):
    """Games whose opponents are drawn anew at each deal.

    A seat's reward is the change in its potential, which measures how well the game is going for it.

    If the learner may draw other seats too, each row shows the seat that is to move, which is `info["seat"]`. The
    rewards then have a column for each seat, since one seat's move can pay another.

    Args:
        rules: The game.
        num_envs: The number of games that are played at once.
        opponents: Who may be drawn for the other seats.
        objective: With `margin`, a seat's potential is what it has earned, less the mean of the other seats. With
            `win`, it is 0 until the game ends, and then the seat's share of the win in percent.
    """

    def __init__(self, rules: Rules, num_envs: int, opponents: OpponentShares, objective: str) -> None:
        any_opponent: Any = next(iter(opponents.values())).opponent  # fills the seats until the first deal
        super().__init__(rules, num_envs, any_opponent)
        # The number that stands for each opponent in `seating`.
        numbers = [self._add_opponent(share.opponent) for share in opponents.values()]
        cumulative_weights = np.cumsum([share.weight for share in opponents.values()])
        ticket_midpoints = (np.arange(NUM_TICKETS) + 0.5) / NUM_TICKETS
        ticket_owners = np.searchsorted(cumulative_weights / cumulative_weights[-1], ticket_midpoints)
        self.tickets = np.array(numbers)[ticket_owners]  # each is an opponent's number
        self.to_win = objective == "win"
        self.learns_every_seat = CALLER in numbers
        self.potentials = np.zeros((num_envs, self.players if self.learns_every_seat else 1))  # by row and seat

    def _add_opponent(self, opponent: Any) -> int:
        return CALLER if opponent is None else super()._add_opponent(opponent)

    def _step(self, actions: Any, autoreset: bool) -> TimeStep:
        if autoreset:
            raise ValueError("self-play deals through restart(), which also draws the new opponents")
        time_step = super()._step(actions, False)
        rewards = self._update_potentials()
        return time_step._replace(reward=rewards if self.learns_every_seat else rewards[:, 0])

    def _start_games(self, games: Array, rows: Array) -> None:
        super()._start_games(games, rows)
        self.potentials[rows] = 0

    def _update_potentials(self) -> Array:
        """Bring the potentials up to date, and return the changes, which are the rewards."""
        potentials = self._results_so_far()[:, : self.potentials.shape[1]]
        rewards = potentials - self.potentials
        self.potentials = potentials
        return rewards

    def _results_so_far(self) -> Array:
        """Return the sum of the game's own rewards so far, for each game and seat."""
        earned = self.rules.earned(self._games)
        if not self.to_win:
            return earned - (earned.sum(axis=1, keepdims=True) - earned) / (self.players - 1)
        is_leader = earned == earned.max(axis=1, keepdims=True)
        is_over = self.rules.movers(self._games) == NOBODY
        return PERCENT * is_over[:, None] * is_leader / is_leader.sum(axis=1, keepdims=True)

    def _waiting_for_agents(self, movers: Array, seating: Array) -> Array:
        waiting = super()._waiting_for_agents(movers, seating)
        return waiting[seating[waiting, movers[waiting]] != CALLER]

    def _observe(self, games: Array, rows: Array | slice, seat: int = 0) -> tuple[Array, Info]:
        if not self.learns_every_seat:
            return super()._observe(games, rows)
        observations, info = super()._observe(games, rows, MOVER)
        info["seat"] = info["seat"].astype(np.int64)
        # A finished game's record may name an opponent as its mover, so such a game is shown to seat 0.
        if len(finished := np.flatnonzero(self.rules.movers(games) == NOBODY)):
            finished_rows = np.arange(self.num_envs)[rows][finished]
            observations[finished], finished_info = super()._observe(games.take(finished), finished_rows)
            for key, values in finished_info.items():
                info[key][finished] = values
        return observations, info

    def _seat_players(self, games: Array, rows: Array) -> None:
        seating = self.seating[rows]
        _draw_opponents(games["stream"].copy(), games["number"].copy(), seating, self.tickets)
        self.seating[rows] = seating

    def _next_to_ask(self, waiting: Array) -> Array:
        """Ask only the agent that has the most games waiting. The others' games pile up, so they need fewer calls."""
        return np.array([np.bincount(waiting).argmax()])

    # A learner such as `td` plays on the games' records in its own kernels. It calls these methods instead of `step`.

    def reset_for_direct_play(self, seed: int) -> Array:
        """Deal every game, and return the batch's own records for the caller to play on."""
        self.reset(seed)
        self.deal_new_games(np.arange(self.num_envs))
        return self._games

    def deal_new_games(self, rows: Array) -> None:
        """Deal new games in some rows and draw their opponents. Unlike `restart`, this plays no opponent's move."""
        games = self.games.take(rows)
        self._deal(games, {})
        self._games[rows] = games
        self._forget(rows)
        self._seat_players(games, rows)

    def opponent_actions(self, games: Array, rows: Array) -> Array:
        """Ask the agents that are to move in `games` for their actions. `games[i]` is a state of row `rows[i]`."""
        seats = self.rules.movers(games)
        opponent_numbers = self.seating[rows, seats]
        actions = np.empty(len(rows), np.int64)
        for number in np.unique(opponent_numbers):
            to_move = np.flatnonzero(opponent_numbers == number)
            actions[to_move] = self._ask(number, games.take(to_move), rows[to_move], seats[to_move])
        return actions
