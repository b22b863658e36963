"""The batch engine of Tally Fifteen."""

import math
from typing import Any, Unpack

import gymnasium as gym
import numpy as np

from tally_env.backend.jit import inline_kernel, kernel
from tally_env.core.batch import Batch, BatchOptions, TimeStep, illegal_action_error
from tally_env.core.cards import checked_decks
from tally_env.core.checks import InputError, one_of, whole_number, whole_numbers
from tally_env.core.types import Array, Info, Records
from tally_env.fifteen import rules, state
from tally_env.fifteen.groups import CARD_VALUES, GROUPS, NUM_GROUPS, NUM_VALUES
from tally_env.fifteen.observation import (
    OBSERVATIONS,
    hide_decks,
    mask_shape,
    observation_size,
    write_mask,
    write_observation,
)
from tally_env.fifteen.rules import FifteenState
from tally_env.fifteen.spaces import SubsetSpace

FINISHED = -2  # returned in place of a move's points: the game was already over
BLOCK = 64  # games whose records fit in the processor's cache together
OTHER_STEP_BYTES = 48  # an allowance for what a step returns for one game, beyond its observation and mask


@inline_kernel
def _write_view(game: FifteenState, mode: int, observation: Array, mask: Array, board: Array) -> None:
    """Write what the player sees of one game: its default observation, its mask and the value in each slot."""
    write_observation(game, mode, observation)
    write_mask(game, mode, mask)
    for slot in range(len(board)):
        board[slot] = game.values[slot]


@kernel
def _observe_rows(
    games: Records[FifteenState], observations: Array, masks: Array, boards: Array, scores: Array, mode: int
) -> None:
    for i in range(len(games)):
        _write_view(games[i], mode, observations[i], masks[i], boards[i])
        scores[i] = games[i].score


@kernel
def _step_rows(
    games: Records[FifteenState],
    actions: Array,
    observations: Array,
    masks: Array,
    boards: Array,
    scores: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    illegal: Array,
    action_kind: int,
    mode: int,
    plays: bool,
    deals: bool,
) -> None:
    """Step each game, and write its results.

    `action_kind` says how to read the actions, and `mode` which observations and masks to write. They differ when group
    mode is given subsets. If `plays` is true, live games play their actions. If `deals` is true, finished games deal.

    The games are taken in blocks, so that a record is still in the processor's cache when its observation is written.
    """
    for start in range(0, len(games), BLOCK):
        end = min(start + BLOCK, len(games))
        for i in range(start, end):
            game, points = games[i], 0
            if game.status == rules.LIVE:
                points = rules.play(game, actions[i], action_kind) if plays else 0
            elif deals:
                rules.deal(game)
            rewards[i] = max(points, 0)
            illegal[i] = points == rules.ILLEGAL
            terminated[i] = game.status == rules.TERMINATED
            truncated[i] = game.status == rules.TRUNCATED
        for i in range(start, end):
            _write_view(games[i], mode, observations[i], masks[i], boards[i])
            scores[i] = games[i].score


@kernel
def _step_one(
    games: Records[FifteenState],
    action: int,
    action_kind: int,
    mode: int,
    observation: Array,
    mask: Array,
    board: Array,
) -> tuple[int, int, int]:
    """Step a batch of one game, and return the move's points, the game's status and its score."""
    game = games[0]
    points = rules.play(game, action, action_kind) if game.status == rules.LIVE else FINISHED
    _write_view(game, mode, observation, mask, board)
    return points, game.status, game.score


@kernel
def _observe_one(games: Records[FifteenState], mode: int, observation: Array, mask: Array, board: Array) -> int:
    """Observe a batch of one game, and return its score."""
    _write_view(games[0], mode, observation, mask, board)
    return games[0].score


@kernel
def _deal_rows(games: Records[FifteenState]) -> None:
    for i in range(len(games)):
        rules.deal(games[i])


@kernel
def _lay_out_rows(games: Records[FifteenState]) -> bool:
    """Start each game from the deck in its record, and return whether every board has a move."""
    playable = True
    for i in range(len(games)):
        playable &= rules.lay_out(games[i])
    return playable


@kernel
def _first_illegal(games: Records[FifteenState], actions: Array, action_kind: int) -> int:
    """Return the first row whose action is illegal, or -1 if there is none."""
    for i in range(len(games)):
        if games[i].status == rules.LIVE and not rules.is_legal(games[i], actions[i], action_kind):
            return i
    return -1


def checked_variant(board_size: int, suits: int) -> tuple[int, int]:
    """Return the board size and the number of suits as ints. Raises `InputError` unless they make a game."""
    board_size = whole_number("board_size", board_size, rules.MIN_SLOTS, rules.MAX_SLOTS)
    suits = whole_number("suits", suits, 1, 4)
    if board_size >= 13 * suits:
        raise InputError(
            f"board_size must be below the pack's {13 * suits} cards, not {board_size}: choose a smaller board"
        )
    return board_size, suits


class FifteenOptions(BatchOptions, total=False):
    action_mode: str
    board_size: int
    suits: int
    observation: str


class FifteenBatch(Batch):
    """Games of Tally Fifteen.

    Args:
        num_envs: The number of games.
        action_mode: `group`, `subset` or `tap`.
        board_size: Slots on the board, 4 to 16.
        suits: Suits in the pack, 1 to 4.
        observation: `default`, or `board`, which shows what the last move cleared in place of the deck.
        options: `on_illegal`, which is `ignore` or `raise`; `num_threads`, which changes no result; and `device`.
    """

    deal_options = ("deck",)
    MIN_ROWS_PER_THREAD = 8192

    def __init__(
        self,
        num_envs: int = 1,
        action_mode: str = "group",
        board_size: int = 16,
        suits: int = 4,
        observation: str = "default",
        **options: Unpack[BatchOptions],
    ) -> None:
        self.mode = rules.ACTION_MODES.index(one_of("action_mode", action_mode, rules.ACTION_MODES))
        self.slots, self.suits = checked_variant(board_size, suits)
        self.observation = one_of("observation", observation, OBSERVATIONS)
        self.default_size = observation_size(self.mode, self.slots)  # a `board` observation is made from a default one
        self.mask_shape = mask_shape(self.mode, self.slots)
        self.mask_size = math.prod(self.mask_shape)
        self._blank = FifteenState.blank(pack=13 * self.suits, slots=self.slots)
        step_bytes = np.dtype(np.float32).itemsize * self.default_size + self.mask_size + OTHER_STEP_BYTES
        super().__init__(num_envs, self._blank, step_bytes, **options)
        size = observation_size(self.mode, self.slots, observation)
        self.observation_space = gym.spaces.Box(0, 1, (size,), np.float32)
        is_subset_mode = self.mode == rules.SUBSET
        self.action_space = SubsetSpace(self.slots) if is_subset_mode else gym.spaces.Discrete(self.mask_size)

    def _abandon(self, rows: Array) -> None:
        self._games["status"][rows] = rules.TRUNCATED

    def _step(self, actions: Any, autoreset: bool) -> TimeStep:
        action_kind = self.mode
        if action_kind == rules.SUBSET or not self.compute_device.holds_indices(actions, self.num_envs, self.mask_size):
            actions, action_kind = self._parse_actions(self.compute_device.fetch(actions), (self.num_envs,))
            actions = self.compute_device.send(actions)
        if self.strict:
            self._require_legal(actions, action_kind)
        return self._run_step(actions, action_kind, plays=True, deals=autoreset)

    def step_and_deal(self, actions: Any) -> tuple[TimeStep, TimeStep]:
        """Step, and then deal again in the finished rows. Return the result of each. This is for a trainer on a GPU.

        An action that is out of range is clamped, because raising an error would mean waiting for the GPU.
        """
        actions = actions.clip(0, self.mask_size - 1)
        played = self._run_step(actions, self.mode, plays=True, deals=False)
        return played, self._run_step(actions, self.mode, plays=False, deals=True)

    def _run_step(self, actions: Any, action_kind: int, plays: bool, deals: bool) -> TimeStep:
        """Run the kernel `_step_rows`, which describes the arguments, and collect its results."""
        n, games, device = self.num_envs, self._games, self.compute_device
        observations, masks, boards, scores = self._empty_views(n)
        reward = device.empty((n,), np.float64)
        terminated, truncated, illegal = device.empty((3, n), np.bool_)
        arrays = (games, actions, observations, masks, boards, scores, reward, terminated, truncated, illegal)
        device.run(_step_rows, arrays, action_kind, self.mode, plays, deals)
        info = {"action_mask": masks.reshape(n, *self.mask_shape), "board": boards, "score": scores, "illegal": illegal}
        observations = self._convert_observations(self.observation, games, observations)
        return TimeStep(observations, reward, terminated, truncated, info)

    def step_one(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        """Step a batch of one game, and return what a Gymnasium environment does. This is quicker than `step`."""
        self.require_started()
        action_kind = self.mode
        is_index = type(action) in (int, np.int64) and 0 <= action < self.mask_size
        if not is_index or action_kind == rules.SUBSET:
            (action,), action_kind = self._parse_actions(action, ())
        observation = np.empty(self.default_size, np.float32)
        mask, board = np.empty(self.mask_size, np.int8), np.empty(self.slots, np.int8)
        with self._lock:
            if self.strict:
                self._require_legal(np.array([action]), action_kind)
            points, status, score = _step_one(self._games, action, action_kind, self.mode, observation, mask, board)
            if self.observation == "board":
                (observation,) = self._convert_observations("board", self._games, observation[None])
        if points == FINISHED:
            raise gym.error.ResetNeeded("the game is over: call reset()")
        if self.mode == rules.SUBSET:
            mask = mask.reshape(self.mask_shape)
        info = {"action_mask": mask, "board": board, "score": score, "illegal": points < 0}
        reward = float(points) if points > 0 else 0.0
        return observation, reward, status == rules.TERMINATED, status == rules.TRUNCATED, info

    def observe_one(self) -> tuple[Array, Info]:
        """Observe a batch of one game, as a Gymnasium environment does. This is quicker than `observe_all`."""
        self.require_started()
        observation = np.empty(self.default_size, np.float32)
        mask, board = np.empty(self.mask_size, np.int8), np.empty(self.slots, np.int8)
        with self._lock:
            score = _observe_one(self._games, self.mode, observation, mask, board)
            if self.observation == "board":
                (observation,) = self._convert_observations("board", self._games, observation[None])
        mask = mask.reshape(self.mask_shape)
        return observation, {"action_mask": mask, "board": board, "score": score, "illegal": False}

    def clear_picks(self) -> None:
        """Put back every picked card."""
        with self._lock:
            self.require_started()
            self._games["picked"] = 0

    def set_positions(self, boards: Array, decks: Array) -> None:
        """Start each row from a position: the counts of the values 1 to 10 on its board and in its deck."""
        shape = (self.num_envs, NUM_VALUES)
        boards, decks = (whole_numbers("a position", counts, rules.MAX_SLOTS + 1, shape) for counts in (boards, decks))
        if boards.sum(axis=1).max() > self.slots or decks.sum(axis=1).max() > 13 * self.suits:
            raise InputError(f"a position does not fit board_size {self.slots} with {self.suits} suits")
        games = self._blank.take(np.zeros(self.num_envs, np.int64))
        state.arrange(games, boards, decks)
        with self._lock:
            self._restore(games)

    def _observe(self, games: Array, rows: Array | slice) -> tuple[Array, Info]:
        n = len(games)
        observations, masks, boards, scores = self._empty_views(n)
        self.compute_device.run(_observe_rows, (games, observations, masks, boards, scores), self.mode)
        illegal = self.compute_device.full((n,), False, np.bool_)
        info = {"action_mask": masks.reshape(n, *self.mask_shape), "board": boards, "score": scores, "illegal": illegal}
        return self._convert_observations(self.observation, games, observations), info

    def _empty_views(self, n: int) -> tuple[Array, Array, Array, Array]:
        """Allocate the default observations, flattened masks, boards and scores of `n` games."""
        empty = self.compute_device.empty
        return (
            empty((n, self.default_size), np.float32),
            empty((n, self.mask_size), np.int8),
            empty((n, self.slots), np.int8),
            empty((n,), np.int64),
        )

    def observations_as(self, kind: str, observations: Array, rows: Array) -> Array:
        if kind != "board" or self.observation == "board":
            return super().observations_as(kind, observations, rows)
        return self._convert_observations(kind, self._games.take(rows), observations.take(rows, axis=0))

    def _convert_observations(self, kind: str, games: Array, observations: Array) -> Array:
        """Convert some games' default observations to another kind of observation."""
        if kind != "board":
            return observations
        converted = self.compute_device.empty((len(games), observation_size(self.mode, self.slots, kind)), np.float32)
        self.compute_device.run(hide_decks, (games, observations, converted))
        return converted

    def _parse_actions(self, actions: Any, shape: tuple[int, ...]) -> tuple[Array, int]:
        """Check some actions. Return one int for each, and whether those are a GROUP, a SUBSET or a TAP."""
        subsets_shape = (*shape, self.slots)
        if self.mode == rules.TAP:
            return whole_numbers("action", actions, self.slots, shape), rules.TAP
        if self.mode == rules.SUBSET or _ndim(actions) > len(shape):
            subsets = whole_numbers("a card-subset action", actions, 2, subsets_shape).reshape(-1, self.slots)
            return subsets @ (1 << np.arange(self.slots)), rules.SUBSET
        return whole_numbers("action", actions, NUM_GROUPS, shape, subsets_shape), rules.GROUP

    def _require_legal(self, actions: Array, action_kind: int) -> None:
        """Raise a ValueError that explains the first illegal action, if there is one."""
        row = _first_illegal(self._games, actions, action_kind)
        if row < 0:
            return
        action, values = int(actions[row]), self._games["values"][row, : self.slots].tolist()
        chosen = [value for slot, value in enumerate(values) if action >> slot & 1]
        if action_kind == rules.GROUP:
            cards = "+".join(map(str, np.repeat(CARD_VALUES, GROUPS[action])))
            reason = f"group {action} is {cards}, which the board {values} does not hold"
        elif action_kind == rules.TAP:
            reason = f"slot {action} is empty"
        else:
            reason = "the subset has an empty slot" if 0 in chosen else f"the subset is worth {sum(chosen)}, not 15"
        raise illegal_action_error(reason, row, self.num_envs)

    def action_masks(self, info: Info) -> Array:
        if self.mode != rules.SUBSET:
            return super().action_masks(info)
        # MaskablePPO wants an (off, on) pair for each slot. A slot may be on if some legal group uses its value.
        boards = self.compute_device.fetch(info["board"]).astype(np.int64)
        is_legal = self.compute_device.fetch(info["action_mask"]).any(axis=2)
        groups_by_value = np.pad(GROUPS, ((0, 0), (1, 0)))  # column 0 is for an empty slot
        uses_of_value = is_legal.astype(np.float32) @ groups_by_value.astype(np.float32)
        may_be_on = np.take_along_axis(uses_of_value, boards, axis=1) > 0
        pairs = np.stack([np.ones_like(may_be_on), may_be_on], axis=2)
        return self.compute_device.send(pairs.reshape(len(pairs), -1))

    def _scene(self, row: int) -> Any:
        from tally_env.fifteen.render import scene

        return scene(FifteenState.at(self.games, row))

    def _deal(self, games: Array, options: Info) -> None:
        if options.get("deck") is None:
            _deal_rows(games)
            return
        games["deck"][:, : 13 * self.suits] = checked_decks(options["deck"], len(games), 13 * self.suits)
        games["number"] += 1
        if not _lay_out_rows(games):
            raise InputError(f"the deck's opening board, its first {self.slots} cards, holds no set worth 15")

    def _fault(self, games: Array) -> str | None:
        return state.fault(games, self.slots, self.suits, self.mode)


def _ndim(actions: Any) -> int:
    """Return `np.ndim(actions)`, or 0 for a ragged list, which `whole_numbers` then refuses with a clear message."""
    try:
        return np.ndim(actions)
    except ValueError:
        return 0
