"""Turn-based games: `Rules`, which such a game implements, and `TurnBatch`, in which the caller plays every seat."""

import copy
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, NamedTuple, Unpack

import gymnasium as gym
import numpy as np

from tally_env.backend.cpu import CPU, Device
from tally_env.core.batch import EVERY_ROW, Batch, BatchOptions, TimeStep, illegal_action_error
from tally_env.core.checks import one_of, whole_numbers
from tally_env.core.types import Array, Info

MOVER = -1  # passed in place of a seat's number: the seat that is to move
NOBODY = -1  # returned in place of the seat that is to move: the game is over
WAIT = -1  # passed in place of an action: play no action
DEAL = -2  # passed in place of an action: deal the next game
OTHER_STEP_BYTES = 160  # an allowance for what a step returns for one game, beyond its observation and mask


class AdvanceResult(NamedTuple):
    """The result of `Rules.advance`, with an entry for each game."""

    movers: Array  # the seat that is to move, or NOBODY
    illegal: Array  # whether the action that was passed in was illegal
    earned: Array  # the sum of seat 0's rewards so far


class Rules(ABC):
    """The rules of a turn-based game with its options chosen, as functions of an array of records.

    A `Rules` object holds no games itself. The batch engine, the PettingZoo environment, the Gymnasium environment
    with opponents, and self-play are all built from it.
    """

    blank: Array  # one record that has the options filled in, and no deal yet
    players: int
    observation_space: gym.spaces.Box
    action_space: gym.spaces.Discrete[np.int64]  # action 0 also serves as a forced pass
    observation = "default"  # the kind of observation that the caller gets
    observations: tuple[str, ...] = ("default",)  # the kinds of observation that agents may ask for
    deal_options: tuple[str, ...] = ()  # the keys that `reset` takes in its options
    opponents: tuple[str, ...] = ()  # the names of the built-in opponents, which `advance` moves by itself
    compute_device: Device = CPU  # where the records are; the batch sets this

    @abstractmethod
    def deal(self, games: Array, options: Info) -> None:
        """Start each record's next game, and add 1 to its `number`. The deal depends only on `stream` and `number`."""

    @abstractmethod
    def play(self, games: Array, actions: Array) -> Array:
        """Play one action in each of some unfinished games, and return which of the actions were legal.

        Any sequence of actions, legal or not, must bring a game to its end.
        """

    @abstractmethod
    def movers(self, games: Array) -> Array:
        """Return the seat that is to move in each game, or NOBODY if the game is over."""

    @abstractmethod
    def earned(self, games: Array) -> Array:
        """Return the sum of each seat's rewards so far, with shape (games, players)."""

    @abstractmethod
    def show(self, games: Array, seat: int, observation: str) -> tuple[Array, Info]:
        """Return the observations and info of one seat, or with `seat=MOVER` of the seat that is to move.

        The info has that seat's `action_mask` as int8. The mask is all zeros unless the seat is to move.
        """

    @abstractmethod
    def fault(self, games: Array, batch_games: Array) -> str | None:
        """Return why `games` cannot be states of the batch whose records are `batch_games`, or None if they can."""

    def global_states(self, games: Array) -> Array:
        """Return what a central critic sees of each game. By default that is every seat's observation."""
        return np.hstack([self.show(games, seat, self.observation)[0] for seat in range(self.players)])

    def why_illegal(self, games: Array, row: int, action: int) -> str:
        """Explain why an action is illegal in one of the games, for an error message."""
        return f"{action} is not in the mask"

    def scene(self, games: Array, row: int) -> Any:
        """Describe one of the games for drawing, as a `Scene`."""
        raise NotImplementedError(f"{type(self).__name__} cannot be rendered")

    def advance(self, games: Array, actions: Array, seating: Array) -> AdvanceResult:
        """Carry out an action, WAIT or DEAL in each game, and then let the built-in opponents move.

        `seating[game, seat]` says who plays each seat. A seat is a built-in opponent's if its entry is an index into
        `opponents`. This default version has no such opponents, so it does not read `seating`.
        """
        deals, plays = actions == DEAL, actions >= 0
        dealt_games, played_games = games[deals], games[plays]  # these are copies
        self.deal(dealt_games, {})
        illegal = np.zeros(len(games), bool)
        illegal[plays] = ~self.play(played_games, actions[plays])
        games[deals], games[plays] = dealt_games, played_games
        return AdvanceResult(self.movers(games), illegal, self.earned(games)[:, 0])


@cache
def seat_state_dtype(record: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype of a `SeatBatch`'s state: the fields of a game's record, and two more.

    `paid` is the sum of the rewards that seat 0 has been given. `owed` says that the game ended before seat 0's first
    move, and that the step which reports this has not yet been taken.
    """
    packed = packed_seat_state_dtype(record)
    fields = {name: (record[name], record.fields[name][1]) for name in record.names}  # type: ignore[index, union-attr]
    fields |= {name: packed.fields[name] for name in ("paid", "owed")}  # type: ignore[index, misc]
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": packed.itemsize})


@cache
def packed_seat_state_dtype(record: np.dtype[Any]) -> np.dtype[Any]:
    """Return a view of `seat_state_dtype` in which the game's record is one field of raw bytes, named `record`.

    NumPy copies that field in one go, which is many times quicker than copying the record's own fields.
    """
    return np.dtype([("record", np.void, record.itemsize), ("paid", np.float64), ("owed", np.bool_)], align=True)


class TurnBatch(Batch):
    """A batch of turn-based games in which the caller plays every seat.

    Each row's observation is that of the seat to move, which is `info["seat"]`. Rewards have a column for each seat.
    """

    def __init__(self, rules: Rules, num_envs: int = 1, **options: Unpack[BatchOptions]) -> None:
        self.observation_space = rules.observation_space
        self.action_space = rules.action_space
        self.players = rules.players
        self.num_actions = int(rules.action_space.n)
        self.deal_options = rules.deal_options
        step_bytes = rules.observation_space.low.nbytes + self.num_actions + OTHER_STEP_BYTES
        super().__init__(num_envs, rules.blank, step_bytes, **options)
        self.rules = copy.copy(rules)
        self.rules.compute_device = self.compute_device

    def _step(self, actions: Any, autoreset: bool) -> TimeStep:
        actions = self._checked_actions(actions)
        games, rules = self._games, self.rules
        earned_before = rules.earned(games)
        was_over = self._finished()
        commands = np.where(was_over, DEAL if autoreset else WAIT, actions)
        no_opponents = np.full((self.num_envs, self.players), NOBODY)
        result = rules.advance(games, commands, no_opponents)
        rewards = np.where(was_over[:, None], 0.0, rules.earned(games) - earned_before)
        terminated = result.movers == NOBODY
        truncated = np.zeros_like(terminated)
        observations, info = self._observe(games, EVERY_ROW)
        return TimeStep(observations, rewards, terminated, truncated, info | {"illegal": result.illegal})

    def state(self) -> Array:
        """Return PettingZoo's `state()`, with a row for each game.

        It shows the hidden cards, so it is for a central critic, and never for a policy that plays.
        """
        with self._lock:
            self.require_started()
            return self.rules.global_states(self._games)

    def play_one(self, action: Any, rewards: Array) -> tuple[bool, bool, int, bool]:
        """Play an action in a batch of one game, and write each seat's reward into `rewards`.

        Returns:
            Whether the action was legal, whether any seat may have had a reward, the next seat to move, and whether
            the game is over.
        """
        time_step = self.step([self._checked_action(action)])
        rewards[:] = time_step.reward[0]
        return not time_step.info["illegal"][0], True, time_step.info["seat"][0], bool(time_step.terminated[0])

    def turn_of_one(self) -> tuple[int, bool]:
        """Return `info["seat"]` of a batch of one game, and whether the game is over."""
        return int(self._seats_shown(self._games)[0]), bool(self._finished()[0])

    def observe_one(self, seat: int) -> tuple[Array, Array]:
        """Return a seat's observation and mask, in a batch of one game."""
        self.require_started()
        observations, info = self.rules.show(self._games, seat, self.rules.observation)
        return observations[0], info["action_mask"][0]

    def observations_as(self, kind: str, observations: Array, rows: Array) -> Array:
        if one_of("an agent's observation", kind, self.rules.observations) == self.rules.observation:
            return super().observations_as(kind, observations, rows)
        observations, _ = self.rules.show(self._games.take(rows), MOVER, kind)
        return observations

    def _observe(self, games: Array, rows: Array | slice, seat: int = MOVER) -> tuple[Array, Info]:
        observations, info = self.rules.show(games, seat, self.rules.observation)
        info["illegal"] = self.compute_device.full((len(games),), False, np.bool_)
        if seat == MOVER:
            info["seat"] = self.compute_device.send(self._seats_shown(self.compute_device.fetch(games)))
        return observations, info

    def _seats_shown(self, games: Array) -> Array:
        """Return `info["seat"]`: the seat that is to move, or 0 in a finished game."""
        return self.rules.movers(games).clip(min=0)

    def _checked_action(self, action: Any) -> int:
        """Check the action of a batch of one game. A plain integer in range needs no array, which is quicker."""
        if self.strict or type(action) not in (int, np.int64) or not 0 <= action < self.num_actions:
            (action,) = self._checked_actions(whole_numbers("action", action, self.num_actions, ()))
        return action

    def _checked_actions(self, actions: Any) -> Any:
        """Return one action for each row, as an array on the device. With `on_illegal="raise"` they must be legal."""
        if not self.compute_device.holds_indices(actions, self.num_envs, self.num_actions):
            on_cpu = whole_numbers("action", self.compute_device.fetch(actions), self.num_actions, (self.num_envs,))
            actions = self.compute_device.send(on_cpu)
        if self.strict:
            _, info = self.observe_all()
            is_masked = info["action_mask"][np.arange(self.num_envs), actions] == 0
            for row in np.flatnonzero(is_masked & ~self._finished()):
                reason = self.rules.why_illegal(self._games, int(row), int(actions[row]))
                raise illegal_action_error(reason, int(row), self.num_envs)
        return actions

    def _checked_states(self, states: Any) -> Array:
        """Check some states, which may also come from a `SeatBatch` of the same game."""
        return super()._checked_states(self._records_in(states) if self._is_seat_state(states) else states)

    def _is_seat_state(self, states: Any) -> bool:
        dtype = seat_state_dtype(self._games.dtype)
        # To compare two different dtypes is slow, so their sizes are compared first.
        return isinstance(states, np.ndarray) and states.itemsize == dtype.itemsize and states.dtype == dtype

    def _records_in(self, states: Array) -> Array:
        """Return a view of the games' records in the states of a `SeatBatch`."""
        return states.view(packed_seat_state_dtype(self._games.dtype))["record"].view(self._games.dtype)

    def _finished(self) -> Array:
        """Return which rows have finished their games, and so ignore their actions."""
        return self.rules.movers(self._games) == NOBODY

    def _deal(self, games: Array, options: Info) -> None:
        self.rules.deal(games, options)

    def _fault(self, games: Array) -> str | None:
        return self.rules.fault(games, self.compute_device.fetch(self._games))

    def _scene(self, row: int) -> Any:
        return self.rules.scene(self.games, row)
