"""The batch engine of Tens in which the caller plays seat 0 and opponents play the rest."""

import warnings
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium as gym
import numpy as np

from tally_env.backend.jit import kernel
from tally_env.backend.threads import over_rows
from tally_env.core.batch import Frame
from tally_env.core.checks import InputError, whole_numbers
from tally_env.core.types import Agent, Array, Info, Records
from tally_env.tens import rules
from tally_env.tens.batch import MOVER, TableOptions, TensBatch
from tally_env.tens.opponents import BUILT_IN, GREEDY, RANDOM, greedy_action, random_action
from tally_env.tens.state import State

CALLER = -1  # who plays a seat: this, RANDOM, GREEDY, or FIRST_AGENT plus an index into the agents
FIRST_AGENT = len(BUILT_IN)


@kernel
def _play_caller(games: Records[State], actions: Array, illegal: Array, dealt: Array, autoreset: bool) -> None:
    for i in range(len(games)):
        game = games[i]
        if game.phase != rules.OVER:
            illegal[i] = not rules.play(game, actions[i])
        elif game.owed:
            illegal[i], game.owed = actions[i] != rules.PASS, False
        elif autoreset:
            rules.deal(game)
            dealt[i] = True


@kernel
def _advance(games: Records[State], seating: Array, waiting: Array, actions: Array) -> None:
    """Play each waiting agent's action, then the built-in opponents, and note who must move next."""
    for i in range(len(games)):
        game, player = games[i], waiting[i]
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


Opponent = str | Agent


class SeatOptions(TableOptions, total=False):
    num_players: int
    rounds: int


class SeatBatch(TensBatch):
    """Games of Tens seen from seat 0. It takes `TensBatch`'s options.

    Args:
        opponents: `random`, `greedy`, an agent, or a list with one of these for each other seat.
    """

    _viewer = 0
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

    def _step(self, actions: Any, autoreset: bool) -> Frame:
        actions, n = self._read_actions(actions, (self.num_envs,)), self.num_envs
        games = self._games.copy() if self.agents else self._games  # an agent may raise part-way
        rewards, (illegal, dealt, terminated, truncated) = np.zeros(n), np.zeros((4, n), bool)
        over_rows(_play_caller, self.num_threads, (games, actions, illegal, dealt), autoreset)
        self._play_opponents(games, self.seating)
        _pay(games, dealt, rewards, terminated, self.reward)
        self._games = games
        observations, info = self._observe(games)
        return Frame(observations, rewards, terminated, truncated, info | {"illegal": illegal})

    def _open(self, games: Array, rows: Array) -> None:
        self._play_opponents(games, self.seating[rows])
        games["paid"] = 0
        games["owed"] = games["phase"] == rules.OVER

    def _observe(self, games: Array, seat: int | None = None) -> tuple[Array, Info]:
        observations, info = super()._observe(games, seat)
        info["action_mask"][games["owed"], rules.PASS] = 1
        if self.shows_selections and seat is None:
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

    def _play_opponents(self, games: Array, seating: Array) -> None:
        """Play until every game is over or at seat 0. Each agent is asked about all its waiting games at once."""
        waiting, actions = np.full(len(games), CALLER), np.zeros(len(games), np.int64)
        while True:
            over_rows(_advance, self.num_threads, (games, seating, waiting, actions))
            if not self.agents or waiting.max(initial=CALLER) < FIRST_AGENT:
                return
            for player in np.unique(waiting[waiting >= FIRST_AGENT]):
                rows = np.flatnonzero(waiting == player)
                observations, info = self._observe(games.take(rows), MOVER)
                agent, masks = self.agents[player - FIRST_AGENT], info["action_mask"]
                chosen = agent.act(observations, masks)
                actions[rows] = whole_numbers("an opponent's actions", chosen, rules.NUM_ACTIONS, rows.shape)
                if not masks[np.arange(len(rows)), actions[rows]].all():
                    name = type(agent).__name__
                    warnings.warn(f"the opponent {name} plays illegal moves: each is a pass or a keep", stacklevel=1)

    def _fault(self, games: Array) -> str | None:
        if ((games["mover"] != 0) & (games["phase"] != rules.OVER)).any():
            return "it is not seat 0's turn"
        return super()._fault(games)


class SeatBatchV1(SeatBatch):
    shows_selections = True
