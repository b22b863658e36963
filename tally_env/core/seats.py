"""The batch of a turn-based game in which the caller plays seat 0, and opponents play the rest."""

import warnings
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium as gym
import numpy as np

from tally_env.backend.cpu import copied
from tally_env.backend.jit import kernel
from tally_env.core import players
from tally_env.core.batch import EVERY_ROW, BatchOptions, TimeStep
from tally_env.core.checks import InputError, one_of, whole_numbers
from tally_env.core.turns import (
    DEAL,
    MOVER,
    NOBODY,
    WAIT,
    AdvanceResult,
    Rules,
    TurnBatch,
    packed_seat_state_dtype,
    seat_state_dtype,
)
from tally_env.core.types import Agent, Array, Info

Opponent = str | Agent
# Each seat's player has a number. The rules' built-in opponents are numbered from 0, and the agents follow them.
CALLER = -1  # the number of seat 0's player
NO_ID = -1  # a seat has no id until its first decision
# The status of a row. ENDED_EARLY means that the opponents ended the game before seat 0's first move. An episode cannot
# end at its reset, so the caller takes one more step, in which the only legal action is FORCED_PASS.
LIVE, ENDED_EARLY, ENDED = range(3)
FORCED_PASS = 0


@kernel
def _choose_commands(statuses: Array, actions: Array, commands: Array, autoreset: bool) -> None:
    """Write what `Rules.advance` is to do in each row: the caller's action, DEAL or WAIT."""
    for i in range(len(statuses)):
        if statuses[i] == LIVE:
            commands[i] = actions[i]
        else:
            commands[i] = DEAL if statuses[i] == ENDED and autoreset else WAIT


@kernel
def _write_rewards(
    statuses: Array,
    paid: Array,
    actions: Array,
    commands: Array,
    movers: Array,
    illegal: Array,
    earned: Array,
    rewards: Array,
    terminated: Array,
) -> None:
    """Write each row's reward, which is what seat 0 has earned since its last action, and update its status.

    A game that has just been dealt gives no reward yet.
    """
    for i in range(len(statuses)):
        is_over = movers[i] == NOBODY
        if commands[i] == DEAL:
            statuses[i] = ENDED_EARLY if is_over else LIVE
            rewards[i] = paid[i] = 0
        else:
            illegal[i] |= statuses[i] == ENDED_EARLY and actions[i] != FORCED_PASS
            statuses[i] = ENDED if is_over else LIVE
            rewards[i] = earned[i] - paid[i]
            paid[i] = earned[i]
        terminated[i] = statuses[i] == ENDED


@kernel
def _allow_forced_passes(statuses: Array, masks: Array) -> None:
    """Make FORCED_PASS legal in the games that ended before seat 0's first move."""
    for i in range(len(statuses)):
        masks[i, FORCED_PASS] |= statuses[i] == ENDED_EARLY


class SeatBatch(TurnBatch):
    """A batch of turn-based games in which the caller plays seat 0. One step also plays the opponents' replies.

    Args:
        rules: The game's rules.
        num_envs: The number of games.
        opponents: The name of one of the rules' built-in opponents, an agent, or a list with one of these for each
            other seat.
    """

    def __init__(
        self, rules: Rules, num_envs: int, opponents: Opponent | Sequence[Opponent], **options: Unpack[BatchOptions]
    ) -> None:
        super().__init__(rules, num_envs, **options)
        others = list(opponents) if isinstance(opponents, list | tuple) else [opponents] * (self.players - 1)
        if len(others) != self.players - 1:
            raise InputError(f"opponents must list one for each of {self.players - 1} other seats, not {len(others)}")
        self.agents: dict[int, Agent] = {}  # the opponents that are not built in, by their numbers
        player_numbers = [CALLER, *map(self._add_opponent, others)]
        self.seating = self.compute_device.send(np.tile(player_numbers, (self.num_envs, 1)))  # by row and seat
        self.ids: Array | None = None  # by row and seat; None until an agent with a memory has been asked to move
        self._statuses = self.compute_device.full((self.num_envs,), ENDED, np.int64)
        # The sum of the rewards that the caller has been given in each game.
        self._paid = self.compute_device.full((self.num_envs,), 0, np.float64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.ids is not None:
            players.retire_ids(self.ids)

    def _add_opponent(self, opponent: Any) -> int:
        """Register an opponent, and return the number that stands for it in `seating`."""
        built_in = self.rules.opponents
        if isinstance(opponent, str) and opponent in built_in:
            return built_in.index(opponent)
        if not callable(getattr(opponent, "act", None)):
            choices = " or ".join([*map(repr, built_in), "agents with act(observations, masks)"])
            raise InputError(f"opponents must be {choices}, not {opponent!r}; tally_agents.load knows more names")
        self.compute_device.require_cpu("agents as opponents")
        # An agent that plays several seats keeps one number, so that it is asked about all of them at once.
        known = (number for number, agent in self.agents.items() if agent is opponent)
        number = next(known, len(built_in) + len(self.agents))
        self.agents[number] = opponent
        return number

    def step_one(self, action: Any) -> TimeStep:
        """Step a batch of one game. As in Gymnasium, stepping a finished game is an error."""
        with self._lock:
            if self._statuses[0] == ENDED:
                raise gym.error.ResetNeeded("no game is in play: call reset()")
            return self._run_step(np.array([self._checked_action(action)]), False)

    def _step(self, actions: Any, autoreset: bool) -> TimeStep:
        return self._run_step(self._checked_actions(actions), autoreset)

    def _run_step(self, actions: Array, autoreset: bool) -> TimeStep:
        n, device = self.num_envs, self.compute_device
        # An agent may raise an error part-way through the step, so with agents the step is played on a copy.
        games = copied(self._games) if self.agents else self._games
        commands = device.empty((n,), np.int64)
        rewards = device.empty((n,), np.float64)
        terminated, truncated = device.full((2, n), False, np.bool_)
        device.run(_choose_commands, (self._statuses, actions, commands), autoreset)
        self._forget_where(commands, DEAL)  # a game that was truncated has not been forgotten yet
        result = self._play_to_seat_0(games, EVERY_ROW, commands)
        device.run(_write_rewards, (self._statuses, self._paid, actions, commands, *result, rewards, terminated))
        self._games = games
        self._forget_where(self._statuses, ENDED)
        observations, info = self._observe(games, EVERY_ROW)
        return TimeStep(observations, rewards, terminated, truncated, info | {"illegal": result.illegal})

    def _start_games(self, games: Array, rows: Array) -> None:
        self._forget(rows)
        self._seat_players(games, rows)
        commands = self.compute_device.full((len(rows),), WAIT, np.int64)
        is_over = self._play_to_seat_0(games, rows, commands).movers == NOBODY
        self._statuses[rows] = LIVE + (ENDED_EARLY - LIVE) * is_over  # unlike `np.where`, this works on tensors too
        self._paid[rows] = 0

    def _seat_players(self, games: Array, rows: Array) -> None:
        """Choose the opponents of newly dealt games. By default, each row keeps the opponents that it has."""

    def _play_to_seat_0(self, games: Array, rows: Array | slice, commands: Array) -> AdvanceResult:
        """Carry out the commands, and then let the opponents play until seat 0 is to move or the game is over.

        Each agent is asked about all its games in one call.
        """
        seating = self.seating[rows]
        result = self.rules.advance(games, commands, seating)
        illegal = result.illegal  # of the caller's actions; later calls of `advance` play the agents'
        # `advance` moves only the built-in opponents. `waiting` has the games in which an agent is now to move.
        while self.agents and len(waiting := self._waiting_for_agents(result.movers, seating)):
            seats = result.movers[waiting]
            numbers = seating[waiting, seats]
            batch_rows = np.arange(self.num_envs)[rows][waiting]
            actions = np.full(len(games), WAIT)
            for number in self._next_to_ask(numbers):
                if play_seats := players.Abilities.of(self.agents[number]).play_seats:
                    self.compute_device.run(play_seats, (games, seating), number)
                else:
                    is_its_turn = numbers == number
                    asked = waiting[is_its_turn]
                    actions[asked] = self._ask(number, games.take(asked), batch_rows[is_its_turn], seats[is_its_turn])
            result = self.rules.advance(games, actions, seating)
        return AdvanceResult(result.movers, illegal, result.earned)

    def _waiting_for_agents(self, movers: Array, seating: Array) -> Array:
        """Return the indices of the unfinished games in which the seat to move is not the caller's."""
        return np.flatnonzero(movers > 0)

    def _next_to_ask(self, waiting: Array) -> Array:
        """Choose which agents to ask now. `waiting` has the number of the agent that is to move in each game."""
        return np.unique(waiting)

    def _ask(self, number: int, games: Array, rows: Array, seats: Array) -> Array:
        """Return the actions of the agent with this number, in games where it is to move at these rows and seats."""
        agent = self.agents[number]
        abilities = players.Abilities.of(agent)
        kind = one_of("an agent's observation", abilities.observation, self.rules.observations)
        observations, info = self.rules.show(games, MOVER, kind)
        masks = info["action_mask"]
        ids = self._ids_of(rows, seats) if abilities.remembers else seats[:0]  # an agent with no memory needs none
        chosen = players.ask(agent, observations, masks, ids)
        actions = whole_numbers("an opponent's actions", chosen, self.num_actions, rows.shape)
        illegal = np.flatnonzero(masks[np.arange(len(rows)), actions] == 0)
        if len(illegal):
            fault = f"the opponent {type(agent).__name__} plays illegal moves"
            if self.strict:
                first = int(illegal[0])
                raise InputError(f"{fault}: {self.rules.why_illegal(games, first, int(actions[first]))}")
            warnings.warn(
                f"{fault}, which are handled like your own. To get an error instead, set on_illegal='raise'.",
                stacklevel=1,
            )
        return actions

    def _ids_of(self, rows: Array, seats: Array) -> Array:
        """Return the ids of these seats, and give a new id to each one that has none."""
        if self.ids is None:
            self.ids = np.full(self.seating.shape, NO_ID)
        is_new = self.ids[rows, seats] == NO_ID
        if is_new.any():
            self.ids[rows[is_new], seats[is_new]] = players.new_ids(is_new.sum())
        return self.ids[rows, seats]

    def _forget_where(self, column: Array, value: int) -> None:
        """Call `_forget` on the rows in which `column` has this value."""
        if self.ids is not None:
            self._forget(np.flatnonzero(column == value))

    def _forget(self, rows: Array) -> None:
        """Tell the agents that these rows' games have ended."""
        if self.ids is not None and ((ids := self.ids[rows]) != NO_ID).any():
            self.ids[rows] = NO_ID
            for number, agent in self.agents.items():
                players.forget(agent, ids[(self.seating[rows] == number) & (ids != NO_ID)])

    def _observe(self, games: Array, rows: Array | slice, seat: int = 0) -> tuple[Array, Info]:
        observations, info = super()._observe(games, rows, seat)
        self.compute_device.run(_allow_forced_passes, (self._statuses[rows], info["action_mask"]))
        return observations, info

    def _abandon(self, rows: Array) -> None:
        self._statuses[rows] = ENDED

    def _finished(self) -> Array:
        return self._statuses == ENDED

    def state_of(self, rows: Array) -> Array:
        with self._lock:
            games = super().state_of(rows)
            paid = self.compute_device.fetch(self._paid)[rows]
            owed = self.compute_device.fetch(self._statuses)[rows] == ENDED_EARLY
            return _seat_states(games, paid, owed)

    def _check_and_restore(self, state: Array) -> None:
        """A plain game record has no `paid` field, so its rewards count from where it stands."""
        games = self._checked_states(state)
        movers = self.rules.movers(games)
        if movers.max() > 0:
            raise InputError("impossible state: it is not seat 0's turn")
        if self._is_seat_state(state):
            paid, owed = state["paid"], state["owed"]
        else:
            paid, owed = self.rules.earned(games)[:, 0], np.zeros(len(games), bool)
        if (owed & (movers != NOBODY)).any() or not np.isfinite(paid).all():
            raise InputError("impossible state: `owed` is set in an unfinished game, or `paid` is not a finite number")
        self._restore_parts(games, paid, owed)
        self._forget(np.arange(self.num_envs))

    def _restore(self, state: Array) -> None:
        self._restore_parts(copied(self._records_in(state)), state["paid"], state["owed"])

    def _restore_parts(self, games: Array, paid: Array, owed: Array) -> None:
        statuses = np.where(self.rules.movers(games) == NOBODY, ENDED, LIVE)
        statuses[owed] = ENDED_EARLY
        self._statuses = self.compute_device.send(statuses)
        self._paid = self.compute_device.send(paid.copy())
        super()._restore(games)


def _seat_states(games: Array, paid: Array, owed: Array) -> Array:
    """Join games' records with their `paid` and `owed` fields. See `seat_state_dtype`."""
    states = np.zeros(len(games), packed_seat_state_dtype(games.dtype))
    states["record"] = games.view(states["record"].dtype)
    states["paid"] = paid
    states["owed"] = owed
    return states.view(seat_state_dtype(games.dtype))
