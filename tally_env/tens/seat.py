"""The batch engine of Tens in which the caller plays seat 0 and opponents play the rest."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Unpack

import gymnasium as gym
import numpy as np

from tally_env.backend.jit import kernel
from tally_env.core import players
from tally_env.core.batch import Frame
from tally_env.core.checks import InputError, whole_numbers
from tally_env.core.types import Agent, Array, Info, Records
from tally_env.tens import rules
from tally_env.tens.batch import MOVER, TableOptions, TensBatch, wanted_observation
from tally_env.tens.opponents import BUILT_IN, GREEDY, RANDOM, greedy_action, random_action
from tally_env.tens.state import State

CALLER = -1  # who plays a seat: this, RANDOM, GREEDY, or FIRST_AGENT plus an index into the agents
FIRST_AGENT = len(BUILT_IN)
NOT_ASKED = -1  # in place of a waiting agent's action
NO_ID = -1  # a seat gets its id at its first decision


@kernel
def _play_caller(games: Records[State], actions: Array, illegal: Array, dealt: Array, plays: bool, deals: bool) -> None:
    for i in range(len(games)):
        game = games[i]
        if game.phase != rules.OVER:
            illegal[i] = plays and not rules.play(game, actions[i])
        elif game.owed:
            illegal[i], game.owed = actions[i] != rules.PASS, not plays
        elif deals:
            rules.deal(game)
            dealt[i] = True


@kernel
def advance(games: Records[State], seating: Array, waiting: Array, actions: Array) -> None:
    """Play each waiting agent's action, then the built-in opponents, and note who must move next."""
    for i in range(len(games)):
        game, player = games[i], waiting[i]
        if player >= FIRST_AGENT and actions[i] == NOT_ASKED:
            continue
        while game.phase != rules.OVER:
            action = actions[i]
            if player < FIRST_AGENT:
                player = seating[i, game.mover]
                if player != RANDOM and player != GREEDY:
                    break
                action = random_action(game) if player == RANDOM else greedy_action(game)
            rules.play(game, action)
            player = CALLER
        waiting[i] = player


@kernel
def _pay(games: Records[State], dealt: Array, rewards: Array, terminated: Array, reward: int) -> None:
    """Pay what seat 0 has earned since its last action. A game just dealt pays nothing yet."""
    for i in range(len(games)):
        game = games[i]
        if dealt[i]:
            game.paid = 0
            game.owed = game.phase == rules.OVER
        else:
            earned = rules.earned(game, 0, reward)
            rewards[i], game.paid = earned - game.paid, earned
            terminated[i] = game.phase == rules.OVER


@kernel
def _allow_forced_passes(games: Records[State], masks: Array) -> None:
    for i in range(len(games)):
        if games[i].owed:
            masks[i, rules.PASS] = 1


@kernel
def _settle(games: Records[State], reward: int) -> None:
    for i in range(len(games)):
        if games[i].sampled:
            games[i].paid, games[i].sampled = rules.earned(games[i], 0, reward), False


Opponent = str | Agent


class SeatOptions(TableOptions, total=False):
    num_players: int
    rounds: int


class SeatBatch(TensBatch):
    """Games of Tens seen from seat 0. It takes `TensBatch`'s options.

    Args:
        opponents: `random`, `greedy`, an agent, or a list with one of these for each other seat.
    """

    ROW_ARRAYS: ClassVar[tuple[str, ...]] = ("seating",)
    _viewer = 0
    _has_ids = False  # whether an agent has ever been given one
    shows_selections = False  # whether `info` has them, as in Tens-v1

    def __init__(
        self, num_envs: int = 1, opponents: Opponent | Sequence[Opponent] = "greedy", **options: Unpack[SeatOptions]
    ) -> None:
        options.setdefault("render_view", 0)
        super().__init__(num_envs, **options)
        others = list(opponents) if isinstance(opponents, list | tuple) else [opponents] * (self.players - 1)
        if len(others) != self.players - 1:
            raise InputError(
                f"opponents must list one for each of the {self.players - 1} other seats, not {len(others)}"
            )
        self.agents: list[Agent] = []
        self.seating = np.tile([CALLER, *map(self._enrol, others)], (self.num_envs, 1))
        self.ids = np.full(self.seating.shape, NO_ID)  # for the agents that keep a memory

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        players.retire_ids(self.ids)

    def set_state(self, state: Array) -> None:
        with self._lock:
            super().set_state(state)
            _settle(self._games, self.reward)
            self._end_ids(np.arange(self.num_envs))

    def _enrol(self, opponent: Any) -> int:
        if isinstance(opponent, str) and opponent in BUILT_IN:
            return BUILT_IN.index(opponent)
        if not callable(getattr(opponent, "act", None)):
            raise InputError(
                f"opponents must be 'random', 'greedy' or agents with act(observations, masks), not {opponent!r}; "
                "tally_agents.load makes an agent from any other name"
            )
        if not any(agent is opponent for agent in self.agents):
            self.agents.append(opponent)
        return FIRST_AGENT + [agent is opponent for agent in self.agents].index(True)

    def require_kernels_only(self) -> None:
        if self.agents:
            raise InputError("on a GPU the opponents must be 'random' or 'greedy', which run inside the engine")

    def _run_step(self, actions: Any, plays: bool, deals: bool) -> Frame:
        n, place = self.num_envs, self._place
        games = place.copy(self._games) if self.agents else self._games  # an agent may raise part-way
        rewards = place.full((n,), 0, np.float64)
        illegal, dealt, terminated, truncated = place.full((4, n), False, np.bool_)
        place.run(_play_caller, (games, actions, illegal, dealt), plays, deals)
        self._play_to_seat_0(games, dealt)
        place.run(_pay, (games, dealt, rewards, terminated), self.reward)
        self._games = games
        if self._has_ids:
            self._end_ids(np.flatnonzero(terminated))
        observations, info = self._view(games, 0, self.width)
        return Frame(observations, rewards, terminated, truncated, info | {"illegal": illegal})

    def _play_to_seat_0(self, games: Any, dealt: Any) -> None:
        """The opponents' part of a step."""
        if self._has_ids:
            self._end_ids(np.flatnonzero(dealt))  # those games may have been cut short
        if self.agents:
            self._play_opponents(games, np.arange(self.num_envs))
        else:
            self._place.run(advance, (games, self.seating, *self._nobody_waiting(self.num_envs)))

    def _nobody_waiting(self, n: int) -> tuple[Any, Any]:
        """The last two arrays of `advance`."""
        return self._place.full((n,), CALLER, np.int64), self._place.full((n,), 0, np.int64)

    def _open(self, games: Array, rows: Array) -> None:
        self._end_ids(rows)
        self._seat_players(games, rows)
        self._play_opponents(games, rows)
        games["paid"] = 0
        games["owed"] = games["phase"] == rules.OVER

    def _view(self, games: Any, seat: int, width: int) -> tuple[Any, Info]:
        observations, info = super()._view(games, seat, width)
        self._place.run(_allow_forced_passes, (games, info["action_mask"]))
        if self.shows_selections and seat == 0:
            info["selections"] = self._selections(games, 0)
        return observations, info

    def _first_illegal(self, actions: Array) -> int:
        unforced = np.flatnonzero(self._games["owed"] & (actions != rules.PASS))
        return int(unforced[0]) if len(unforced) else super()._first_illegal(actions)

    def step_one(self, action: Any) -> Frame:
        """Step a batch of one game as Gymnasium does, where a finished game is an error."""
        with self._lock:
            if self._games["phase"][0] == rules.OVER and not self._games["owed"][0]:
                raise gym.error.ResetNeeded("the game is over: call reset()")
            return self.step(whole_numbers("action", action, rules.NUM_ACTIONS, ()))

    def _seat_players(self, games: Array, rows: Array) -> None:
        """Choose the opponents in newly dealt rows. By default they stay."""

    def _play_opponents(self, games: Array, rows: Array) -> None:
        """Play until each of these rows' games is over or at seat 0. An agent is asked about all its games at once."""
        seating = self.seating.take(rows, axis=0)
        waiting, actions = self._nobody_waiting(len(games))
        while True:
            self._place.run(advance, (games, seating, waiting, actions))
            if not self.agents or waiting.max(initial=CALLER) < FIRST_AGENT:
                return
            actions[:] = NOT_ASKED
            for player in self._next_to_ask(waiting):
                own = np.flatnonzero(waiting == player)
                actions[own] = self._ask(self.agents[player - FIRST_AGENT], games.take(own), rows[own])

    def _next_to_ask(self, waiting: Array) -> Array:
        return np.unique(waiting[waiting >= FIRST_AGENT])

    def _ask(self, agent: Agent, games: Array, rows: Array) -> Array:
        observations, info = self._observe(games, MOVER, wanted_observation(agent))
        seats, masks = info["seat"], info["action_mask"]
        if players.remembers(agent) and (new := self.ids[rows, seats] == NO_ID).any():
            self.ids[rows[new], seats[new]] = players.new_ids(new.sum())
            self._has_ids = True
        chosen = players.ask(agent, observations, masks, self.ids[rows, seats])
        actions = whole_numbers("an opponent's actions", chosen, rules.NUM_ACTIONS, rows.shape)
        if not masks[np.arange(len(rows)), actions].all():
            name = type(agent).__name__
            warnings.warn(f"the opponent {name} plays illegal moves: each is a pass or a keep", stacklevel=1)
        return actions

    def _end_ids(self, rows: Array) -> None:
        """Tell the agents that these rows' games have ended."""
        if self._has_ids and ((ids := self.ids[rows]) != NO_ID).any():
            self.ids[rows] = NO_ID
            for player, agent in enumerate(self.agents, FIRST_AGENT):
                players.forget(agent, ids[(self.seating[rows] == player) & (ids != NO_ID)])

    def _fault(self, games: Array) -> str | None:
        if ((games["mover"] != 0) & (games["phase"] != rules.OVER)).any():
            return "it is not seat 0's turn"
        return super()._fault(games)


class SeatBatchV1(SeatBatch):
    shows_selections = True
