"""What the games' batch engines share: seeding, state, and the frames they hand out."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypedDict

import gymnasium as gym
import numpy as np

from tally_env.backend.memory import Recycler, keep_freed_memory, require_memory
from tally_env.core import rng
from tally_env.core.checks import one_of, whole_number
from tally_env.core.types import Array, Info

if TYPE_CHECKING:
    from tally_env.core.drawing import Scene

RENDER_MODES = ("ansi", "rgb_array", "human")
METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}


class Frame(NamedTuple):
    """The result of a step, a row for each game, in arrays that are never written again."""

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    info: Info


class BatchOptions(TypedDict, total=False):
    """The options that every game's engine takes."""

    on_illegal: str
    num_threads: int


class Batch(ABC):
    """Many games of one kind in an array of records, stepped by compiled kernels.

    Subclasses fill in the rules. The Gymnasium, PettingZoo and Stable-Baselines3 classes only translate. Nothing but
    the batch writes to its records: others read `games`, and change a game through `set_state`, which checks it.
    """

    GAME: ClassVar[np.dtype[Any]]
    observation_space: gym.spaces.Box
    action_space: gym.Space[Any]

    def __init__(self, num_envs: int, frame_bytes: int, on_illegal: str, num_threads: int) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.strict = one_of("on_illegal", on_illegal, ("ignore", "raise")) == "raise"
        self.num_threads = whole_number("num_threads", num_threads, 1)
        # The caller still holds one frame while the next is written.
        require_memory(f"a batch of {num_envs:,} games", self.num_envs * (self.GAME.itemsize + 2 * frame_bytes))
        keep_freed_memory()
        self._empty = Recycler(self.num_envs).empty
        self._games = np.zeros(self.num_envs, self.GAME)
        self._started = False

    @property
    def games(self) -> Array:
        """The records, read-only. Later steps may or may not show in them: `get_state` gives a copy to keep."""
        view = self._games.view()
        view.flags.writeable = False
        return view

    def reset(
        self, seed: int | None = None, options: Info | None = None, rows: Array | None = None
    ) -> tuple[Array, Info]:
        """Deal every row's next game, or with a seed its first.

        Args:
            seed: Chooses the deals.
            options: The game's options for fixing a deal. Unknown keys are ignored, as checkers send some.
            rows: With a seed, whose deals each row plays. By default row i plays row i's.
        """
        games = self._games.copy()  # a bad option must leave the games in play as they are
        if seed is not None or not self._started:
            rows = np.arange(self.num_envs) if rows is None else rows
            rng.fill_streams(games, rng.seed_key(seed), rows)
        self._deal(games, options or {})
        self._open(games, np.arange(self.num_envs))
        self._games, self._started = games, True
        return self._observe(games)

    def restart(self, rows: Array) -> tuple[Array, Info]:
        """Deal the next game in some rows, and return those rows' observations and info."""
        games = self._games.take(rows)
        self._deal(games, {})
        self._open(games, rows)
        self._games.put(rows, games)
        return self._observe(games)

    def look(self) -> tuple[Array, Info]:
        """The observations and info of the games as they stand."""
        self.require_started()
        return self._observe(self._games)

    def require_started(self) -> None:
        if not self._started:
            raise gym.error.ResetNeeded("call reset() first")

    def get_state(self) -> Array:
        """A copy of everything that decides the games' futures, hidden cards included."""
        self.require_started()
        return self._games.copy()

    def set_state(self, state: Array) -> None:
        """Go back to a state from `get_state`. An impossible state is a ValueError."""
        if not isinstance(state, np.ndarray) or state.dtype != self.GAME or state.shape != self._games.shape:
            raise ValueError(f"state must come from get_state() of the same game with {self.num_envs} row(s)")
        state = state.copy()
        if fault := self._fault(state):
            raise ValueError(f"impossible state: {fault}")
        self._games, self._started = state, True

    def render(self, mode: str | None, row: int = 0) -> str | Array | None:
        """One game as text or as a picture. `human` prints the text."""
        if mode is None:
            return None
        self.require_started()
        from tally_env.core.drawing import draw

        return draw(self._scene(row), mode)

    def action_masks(self, info: Info) -> Array:
        """The masks in `info` as MaskablePPO wants them."""
        return info["action_mask"].astype(bool)

    def _scene(self, row: int) -> "Scene":
        """What to draw for one game."""
        raise NotImplementedError(f"{type(self).__name__} cannot be rendered")

    def _open(self, games: Array, rows: Array) -> None:  # noqa: B027
        """Play what comes before the caller's first move in the newly dealt `games`, which are these rows'."""

    @abstractmethod
    def step(self, actions: Any, autoreset: bool = False) -> Frame:
        """Play one action a row. A finished row ignores its action, and with `autoreset` deals its next game."""

    @abstractmethod
    def _observe(self, games: Array) -> tuple[Array, Info]:
        """Observations and info for some records of this batch."""

    @abstractmethod
    def _deal(self, games: Array, options: Info) -> None:
        """Deal each record's next game."""

    @abstractmethod
    def _fault(self, games: Array) -> str | None:
        """Why these records cannot be states of this batch, if they cannot."""


def first_fault(*checks: tuple[str, Any]) -> str | None:
    """The message of the first check that does not hold in every game."""
    return next((message for message, holds in checks if not np.all(holds)), None)
