"""The games that self-play trains on, at tables of mixed sizes and mixed opponents."""

from typing import Any, Unpack

import numpy as np

from tally_agents.core.config import SelfPlaySettings
from tally_agents.games.tens.search import play_out
from tally_agents.games.tens.standings import LATE_LUCK, temperature, win_chance
from tally_env.backend.jit import kernel
from tally_env.backend.places import Host, copied
from tally_env.core import rng
from tally_env.core.batch import Frame
from tally_env.core.checks import InputError
from tally_env.core.types import Array, Records
from tally_env.tens import rules
from tally_env.tens.batch import MOVER, WIDTHS, TableOptions, wanted_observation
from tally_env.tens.opponents import GREEDY
from tally_env.tens.rules import Game
from tally_env.tens.seat import FIRST_AGENT, Opponent, SeatBatch, advance

PERCENT = 100
TICKETS = 1024  # that the opponents share, so a share is honoured to one part in this


@kernel
def _worth_of_totals(game: Game, rounds_to_come: int, to_win: bool) -> float:
    if to_win:
        return PERCENT * win_chance(game.totals, game.players, temperature(rounds_to_come + LATE_LUCK))
    return rules.earned(game, 0, rules.MARGIN)


@kernel
def _reward_rows(games: Records[Game], potentials: Array, rounds: Array, rewards: Array, to_win: bool) -> None:
    """Bring the potentials and rounds up to date, and pay the change. It plays on in the records: give it copies."""
    for i in range(len(games)):
        game, before = games[i], potentials[i]
        is_over, rounds_to_come = game.phase == rules.OVER, game.rounds - game.round - 1
        is_new_round, rounds[i] = game.round != rounds[i] and not is_over, game.round
        before_the_deal = _worth_of_totals(game, rounds_to_come + 1, to_win)
        play_out(game)
        potentials[i] = _worth_of_totals(game, rounds_to_come, to_win)
        if to_win and is_over:
            potentials[i] = PERCENT * rules.earned(game, 0, rules.WIN)
        rewards[i] = (before_the_deal if is_new_round else potentials[i]) - before


@kernel
def _seat_rows(games: Records[Game], seating: Array, tickets: Array) -> None:
    """Draw each other seat's player from `tickets`. The draw depends on the game alone, so it can be made again."""
    for i in range(len(games)):
        for seat in range(1, seating.shape[1]):
            seating[i, seat] = tickets[rng.below(rng.derive(games[i].key, -1), seat, len(tickets))]


class SelfPlayBatch(SeatBatch):
    """Each game draws its opponents afresh. The rows share out the table sizes and the games' lengths.

    The reward is the change in a potential: what the totals would be worth if greedy took over every seat for the rest
    of the round, with the cards as they really lie. They are worth the margin, or the chance of winning in percent.
    Over a round that sums to the change that the round makes, as in Suphx (Li and others, 2020), less a term that
    depends on the deal alone. So the best policy is the same (Ng, Harada and Russell, 1999), but most of the luck is
    gone. The hidden cards reach the reward only, never the policy.

    Args:
        lengths: The numbers of rounds.
        opponents: Pairs of an opponent and its share of the seats.
    """

    ROW_ARRAYS = (*SeatBatch.ROW_ARRAYS, "potential", "round", "tickets")

    def __init__(
        self,
        num_envs: int,
        settings: SelfPlaySettings,
        lengths: list[int],
        opponents: list[tuple[Opponent, float]],
        **options: Unpack[TableOptions],
    ) -> None:
        super().__init__(num_envs, num_players=max(settings.table_sizes), **options)
        self._games["players"] = np.resize(settings.table_sizes, num_envs)
        self._games["rounds"] = np.resize(np.repeat(lengths, len(settings.table_sizes)), num_envs)
        self.to_win = settings.objective == "win"
        shares = np.cumsum([share for _, share in opponents])
        owners = np.searchsorted(shares / shares[-1], (np.arange(TICKETS) + 0.5) / TICKETS)
        self.tickets = np.array([self._enrol(opponent) for opponent, _ in opponents])[owners]
        self.potential, self.round = np.zeros(num_envs), np.zeros(num_envs, np.int8)
        # The others' decisions between two of the learner's, at most, unless a whole round ends without it.
        self.longest_wait = 2 * (self.players - 1) * min(max(lengths), 2)

    def require_kernels_only(self) -> None:
        if not all(hasattr(agent, "act_on_device") and agent.masking for agent in self.agents):  # type: ignore[attr-defined]
            raise InputError("on a GPU the opponents must be random, greedy or networks trained with masks")

    def _step(self, actions: Any, autoreset: bool) -> Frame:
        if autoreset:
            raise ValueError("self-play deals through restart(), which also draws the new opponents")
        return super()._step(actions, False)

    def _run_step(self, actions: Any, plays: bool, deals: bool) -> Frame:
        frame = super()._run_step(actions, plays, deals)
        arrays = (self._place.copy(self._games), self.potential, self.round, frame.reward)
        self._place.run(_reward_rows, arrays, self.to_win)
        return frame

    def _seat_players(self, games: Array, rows: Array) -> None:
        seating = self.seating[rows]
        _seat_rows(games, seating, self.tickets)
        self.seating[rows] = seating

    def _next_to_ask(self, waiting: Array) -> Array:
        """Only the agent with the most games waiting. The others' pile up meanwhile, so they take fewer calls."""
        return FIRST_AGENT + np.bincount(waiting[waiting >= FIRST_AGENT] - FIRST_AGENT).argmax(axis=0, keepdims=True)

    def _open(self, games: Array, rows: Array) -> None:
        super()._open(games, rows)
        potentials, rounds = self.potential[rows], self.round[rows]
        _reward_rows(copied(games), potentials, rounds, np.empty(len(rows)), self.to_win)
        self.potential[rows], self.round[rows] = potentials, rounds

    def _play_to_seat_0(self, games: Any, dealt: Any) -> None:
        """A GPU is never asked who is waiting: every network looks at every row, for as many moves as it could take."""
        if isinstance(self._place, Host):
            return super()._play_to_seat_0(games, dealt)
        waiting, actions = self._nobody_waiting(self.num_envs)
        self._place.run(_seat_rows, (games, self.seating), self.tickets)
        for _ in range(self.longest_wait if self.agents else 0):
            self._place.run(advance, (games, self.seating, waiting, actions))
            for player, agent in enumerate(self.agents, FIRST_AGENT):
                observations, info = self._view(games, MOVER, WIDTHS[wanted_observation(agent)])
                chosen = agent.act_on_device(observations, info["action_mask"])  # type: ignore[attr-defined]
                actions = chosen.where(waiting == player, actions)
        stand_ins = self.seating.clamp(max=GREEDY)  # type: ignore[attr-defined]
        self._place.run(advance, (games, stand_ins, waiting, actions))  # greedy takes any move that is still to be made
