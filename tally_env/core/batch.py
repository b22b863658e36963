"""`Batch`, the base class of every game's batch engine. It handles seeding, resets, saved states and rendering."""

import reprlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypedDict

import gymnasium as gym
import numpy as np

from tally_env.backend.cpu import Device, copied
from tally_env.backend.devices import device_for
from tally_env.backend.memory import keep_freed_memory, require_memory
from tally_env.core import rng
from tally_env.core.checks import InputError, numbers, one_of, whole_number, whole_numbers
from tally_env.core.types import Array, Info

if TYPE_CHECKING:
    from tally_env.core.drawing import Scene

Seeds = int | Sequence[int | None] | None
EVERY_ROW = slice(None)
RENDER_MODES = ("ansi", "rgb_array", "human")
METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}


class TimeStep(NamedTuple):
    """The result of a step, with a row for each game. The batch never writes to these arrays again."""

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    info: Info


class BatchOptions(TypedDict, total=False):
    """The options that every game's engine takes."""

    on_illegal: str
    num_threads: int
    device: Any


class Batch(ABC):
    """Many games of one kind, held in an array of records and stepped by compiled kernels.

    Each game is one row. A subclass supplies the rules, and the Gymnasium, PettingZoo and Stable-Baselines3 classes
    are thin adapters over it. Only the batch writes to its records. Other code reads `games`, and changes a game
    through `set_state`, which checks the new state.

    Args:
        num_envs: The number of games.
        blank: One record that has the game's options filled in, and no deal yet.
        step_bytes: The bytes that a step returns for each game, to check that the batch fits in memory.
        on_illegal: `ignore` lets the game's rules handle an illegal action, and `raise` makes it an error.
        num_threads: The most threads that a step may use.
        device: On a GPU, the records stay there, and steps take and return tensors. Resets deal on the CPU.
    """

    MIN_ROWS_PER_THREAD: ClassVar[int] = 1024  # a thread is used only if it gets at least this many rows
    deal_options: tuple[str, ...] = ()  # the keys that `reset` takes in its options
    observation_space: gym.spaces.Box
    action_space: gym.Space[Any]

    def __init__(
        self,
        num_envs: int,
        blank: Array,
        step_bytes: int,
        on_illegal: str = "ignore",
        num_threads: int = 1,
        device: Any = None,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.strict = one_of("on_illegal", on_illegal, ("ignore", "raise")) == "raise"
        self.num_threads = whole_number("num_threads", num_threads, 1)
        self.compute_device = device_for(device, cpu=Device(self.num_envs, self.num_threads, self.MIN_ROWS_PER_THREAD))
        self.device = self.compute_device.device  # None on the CPU
        if self.strict or self.num_threads > 1:
            self.compute_device.require_cpu("on_illegal='raise'" if self.strict else "num_threads")
        purpose = f"a batch of {num_envs:,} games"
        steps_in_memory = 2  # the caller holds one step's arrays while the next step's are written
        bytes_per_game = blank.itemsize + steps_in_memory * step_bytes
        self.compute_device.require_memory(purpose, self.num_envs * bytes_per_game)
        require_memory(purpose, self.num_envs * blank.itemsize)  # the games are dealt on the CPU, whatever the device
        keep_freed_memory()
        self._games = self.compute_device.send(blank.take(np.zeros(self.num_envs, np.int64)))
        self._started = False
        self._lock = threading.RLock()  # kernels run without the GIL, so calls from several threads must take turns

    @property
    def games(self) -> Array:
        """The games' records, read-only. They may or may not show later steps, so use `get_state` to keep a copy."""
        view = self.compute_device.fetch(self._games).view()
        view.flags.writeable = False
        return view

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {key: value for key, value in vars(self).items() if key != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def reset(
        self, seed: Seeds = None, options: Info | list[Info] | None = None, rows: Array | None = None
    ) -> tuple[Array, Info]:
        """Deal a new game in every row, and return the observations and info.

        Each row has its own sequence of deals. A seed starts those sequences again, and without one they go on.

        Args:
            seed: Chooses the deals. Given a list, row i plays as a single environment with `seed[i]`.
            options: The game's options for fixing a deal, or a list with the options of each row.
            rows: With one seed, row i plays the deals that row `rows[i]` would get from that seed.
        """
        with self._lock:
            games = self.compute_device.send(self._next_games(seed, options, rows))
            self._start_games(games, np.arange(self.num_envs))
            self._games = games
            self._started = True
            return self._observe(games, EVERY_ROW)

    def reset_some(self, rows: Array, seed: Seeds = None, options: Info | None = None) -> None:
        """Do what `reset` does, but only in these rows."""
        with self._lock:
            self.require_started()
            rows = self._checked_rows(rows)
            self._install_games(self._next_games(seed, options).take(rows), rows)

    def restart(self, rows: Array) -> tuple[Array, Info]:
        """Deal the next game in some rows, and return those rows' observations and info."""
        with self._lock:
            self.require_started()
            rows = self._checked_rows(rows)
            games = self.games.take(rows)
            self._deal(games, {})
            return self._observe(self._install_games(games, rows), rows)

    def step(self, actions: Any, autoreset: bool = False) -> TimeStep:
        """Play one action in each row.

        A row whose game has finished ignores its action. With `autoreset`, that row deals its next game.
        """
        with self._lock:
            self.require_started()
            return self._step(actions, bool(autoreset))

    def step_abandoning(self, actions: Any, rows: Array) -> TimeStep:
        """Step with autoreset, treating the games in `rows` as finished. If the step fails, nothing changes."""
        with self._lock:
            before = self.get_state()
            try:
                self._abandon(self._checked_rows(rows))
                return self._step(actions, True)
            except BaseException:
                self._restore(before)
                raise

    def observe_all(self) -> tuple[Array, Info]:
        """Return the observations and info of the current games, without playing a move."""
        with self._lock:
            self.require_started()
            return self._observe(self._games, EVERY_ROW)

    def require_started(self) -> None:
        if not self._started:
            raise gym.error.ResetNeeded("call reset() first")

    def get_state(self) -> Array:
        """Return a copy of everything that decides how the games will go on, including the hidden cards."""
        return self.state_of(np.arange(self.num_envs))

    def state_of(self, rows: Array) -> Array:
        """Return what `get_state` does, but only for these rows."""
        with self._lock:
            self.require_started()
            return self.compute_device.fetch(self._games).take(rows)

    def set_state(self, state: Array) -> None:
        """Restore a state from `get_state`. Raises `ValueError` if the state is impossible."""
        if not isinstance(state, np.ndarray) or state.shape != (self.num_envs,):
            raise InputError(f"state must come from get_state() of the same game with {self.num_envs} row(s)")
        with self._lock:
            self._check_and_restore(state)

    def render(self, mode: str | None, row: int = 0) -> str | Array | None:
        """Return one game as text or as a picture. The mode `human` prints the text instead."""
        if mode is None:
            return None
        from tally_env.core.drawing import draw

        with self._lock:
            self.require_started()
            scene = self._scene(self._checked_row(row))
        return draw(scene, one_of("mode", mode, RENDER_MODES))

    def action_masks(self, info: Info) -> Array:
        """Return the masks in `info` as booleans, in the shape that MaskablePPO takes."""
        return info["action_mask"] != 0

    def observations_as(self, kind: str, observations: Array, rows: Array) -> Array:
        """Return some rows of the current observations, as the kind of observation that an agent asks for.

        A game with more than one kind of observation overrides this.
        """
        return observations.take(rows, axis=0)

    def _install_games(self, dealt: Array, rows: Array) -> Any:
        """Put newly dealt games into some rows, and return them as they are at the caller's first move."""
        games = self.compute_device.send(dealt)
        self._start_games(games, rows)
        all_games = self.compute_device.fetch(self._games)
        all_games.put(rows, self.compute_device.fetch(games))
        self._games = self.compute_device.send(all_games)
        return games

    def _check_and_restore(self, state: Array) -> None:
        """Replace the games with a state that has a record for each row, unless it is impossible."""
        self._restore(self._checked_states(state))

    def _restore(self, state: Array) -> None:
        """Replace the games with a state that has already been checked."""
        self._games = self.compute_device.send(state)
        self._started = True

    def _checked_row(self, row: Any) -> int:
        return whole_number("row", row, -self.num_envs, self.num_envs - 1) % self.num_envs

    def _checked_rows(self, rows: Any) -> Array:
        rows = numbers("rows", rows)
        return whole_numbers("rows", rows, self.num_envs, (len(rows),))

    def _checked_states(self, states: Any) -> Array:
        """Return a copy of some records. Raises `InputError` unless they are possible states of this batch."""
        if not isinstance(states, np.ndarray) or states.dtype != self._games.dtype or states.ndim != 1:
            raise InputError("a state must come from get_state() of the same game")
        states = copied(states)
        if len(states) and (fault := self._fault(states)):
            raise InputError(f"impossible state: {fault}")
        return states

    def _next_games(self, seed: Seeds, options: Info | list[Info] | None, rows: Array | None = None) -> Array:
        """Return every row's next game.

        The games are dealt into a copy of the records, so that a bad option leaves the current games unchanged.
        """
        games, n = copied(self.games), self.num_envs
        has_seed_per_row = isinstance(seed, list | tuple) or (isinstance(seed, np.ndarray) and seed.ndim == 1)
        if rows is not None and (has_seed_per_row or (seed is None and self._started)):
            raise InputError("rows needs one seed, not a list of seeds or None")
        if has_seed_per_row:
            self._seed_each_row(games, seed)
        elif seed is not None or not self._started:
            rows = np.arange(n) if rows is None else whole_numbers("rows", rows, 2**63, (n,))
            rng.fill_streams(games, rng.seed_key(seed), rows)
        if isinstance(options, list) and len(options) == n:
            for row, row_options in enumerate(options):
                self._deal(games[row : row + 1], self._checked_options(row_options))
        else:
            self._deal(games, self._checked_options(options))
        return games

    def _seed_each_row(self, games: Array, seeds: Any) -> None:
        if len(seeds) != self.num_envs:
            raise InputError(f"a list of seeds must have one for each of the {self.num_envs} rows, not {len(seeds)}")
        for row, seed in enumerate(seeds):
            if seed is not None or not self._started:
                rng.fill_streams(games[row : row + 1], rng.seed_key(seed), np.zeros(1, np.int64))

    def _checked_options(self, options: Any) -> Info:
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a dict, not {reprlib.repr(options)}")
        for key in options or {}:
            if key not in self.deal_options:
                known = " and ".join(map(repr, self.deal_options)) or "none"
                raise InputError(f"reset has no option {reprlib.repr(key)}: it takes {known}")
        return dict(options or {})

    def _scene(self, row: int) -> "Scene":
        """Describe one game for drawing."""
        raise NotImplementedError(f"{type(self).__name__} cannot be rendered")

    def _start_games(self, games: Array, rows: Array) -> None:  # noqa: B027
        """Prepare newly dealt `games`, which belong to `rows`, by playing whatever precedes the caller's first move."""

    def _abandon(self, rows: Array) -> None:
        """Mark the games in these rows as finished, so that the next step with autoreset deals new ones."""
        raise NotImplementedError(f"{type(self).__name__} cannot cut games short")

    @abstractmethod
    def _step(self, actions: Any, autoreset: bool) -> TimeStep:
        """Check the actions, and play them."""

    @abstractmethod
    def _observe(self, games: Array, rows: Array | slice) -> tuple[Array, Info]:
        """Return the observations and info of `games`, which belong to `rows`."""

    @abstractmethod
    def _deal(self, games: Array, options: Info) -> None:
        """Deal each record's next game."""

    @abstractmethod
    def _fault(self, games: Array) -> str | None:
        """Return the reason why these records cannot be states of this batch, or None if they can."""


def without_option(options: Any, key: str) -> Any:
    """Return the options of a reset without `key`, which another library adds for its own use."""
    if not isinstance(options, Mapping):
        return options
    return {name: value for name, value in options.items() if name != key}


def illegal_action_error(reason: str, row: int, num_envs: int) -> InputError:
    """Return the error for an illegal action. It names the row only if the batch has more than one."""
    where = f" in row {row}" if num_envs > 1 else ""
    return InputError(f"illegal action{where}: {reason}")
