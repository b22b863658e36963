"""What an agent sees of Tally Fifteen: the observation, its decoder, and the masks."""

from typing import Any, NamedTuple

import numpy as np

from tally_env.backend.instructions import lowest_bit, unpack_bits
from tally_env.backend.jit import inline_kernel, kernel
from tally_env.core.checks import InputError, numbers, one_of
from tally_env.core.types import Array, Records
from tally_env.fifteen import rules
from tally_env.fifteen.groups import NUM_GROUPS, legal_groups
from tally_env.fifteen.rules import FifteenState

# Where each part starts. The scales are powers of two, so decoding is exact.
BOARD, DECK, DECK_SIZE, SLOTS = 0, 10, 20, 21
OBSERVATIONS = ("default", "board")
CLEARED, BOARD_SIZE = 10, 20  # in the `board` observation these take the place of the deck, and the slots follow
CLEARED_SCALE = 1 / 4
PICK_SUMMARY = 11  # the last entries in tap mode: the picked cards of each value, then their sum
PACK = np.array([4] * 9 + [16])  # cards of each value
COUNT_SCALE = np.array([1 / 4] * 9 + [1 / 16], np.float32)
DECK_SCALE, SUM_SCALE = 1 / 64, 1 / 16


def observation_size(mode: int, slots: int, kind: str = "default") -> int:
    return (SLOTS if kind == "default" else BOARD_SIZE) + (0, 10 * slots, 11 * slots + PICK_SUMMARY)[mode]


def mask_shape(mode: int, slots: int) -> tuple[int, ...]:
    return ((NUM_GROUPS,), (NUM_GROUPS, slots), (slots,))[mode]


@inline_kernel
def write_observation(game: FifteenState, mode: int, out: Array) -> None:
    for v in range(10):
        out[BOARD + v] = np.float32(game.on_board[v]) * COUNT_SCALE[v]
        out[DECK + v] = np.float32(game.in_deck[v]) * COUNT_SCALE[v]
    out[DECK_SIZE] = (game.pack - game.drawn) * DECK_SCALE
    if mode != rules.GROUP:
        _write_slots(game, out)


@kernel
def _write_slots(game: FifteenState, out: Array) -> None:
    for i in range(SLOTS, len(out)):
        out[i] = 0
    picks = SLOTS + 10 * game.slots
    for slot in range(game.slots):
        value = game.values[slot]
        if value:
            out[SLOTS + 10 * slot + value - 1] = 1
        if (game.picked >> slot) & 1:
            out[picks + slot] = 1
            out[picks + game.slots + value - 1] += 1 / 4
            out[picks + game.slots + 10] += value * SUM_SCALE


@kernel
def hide_decks(games: Records[FifteenState], observations: Array, out: Array) -> None:
    """From default observations to `board` ones."""
    for i in range(len(games)):
        for v in range(10):
            out[i, BOARD + v] = observations[i, BOARD + v]
            out[i, CLEARED + v] = rules.count_cleared(games[i].cleared, v) * CLEARED_SCALE
        for entry in range(observations.shape[1] - SLOTS):
            out[i, BOARD_SIZE + entry] = observations[i, SLOTS + entry]


@inline_kernel
def write_mask(game: FifteenState, mode: int, out: Array) -> None:
    """Fill a flattened mask. A finished game's is empty."""
    live = game.status == rules.LIVE
    if mode == rules.GROUP:
        low, high = legal_groups(game.on_board) if live else (0, 0)
        unpack_bits(out, 0, low)
        unpack_bits(out, 32, low >> 32)
        unpack_bits(out, 64, high)
        unpack_bits(out, NUM_GROUPS - 32, high >> (NUM_GROUPS - 96))
    else:
        _write_slot_masks(game, mode, live, out)


@kernel
def _write_slot_masks(game: FifteenState, mode: int, live: bool, out: Array) -> None:
    out[:] = 0
    low, high = legal_groups(game.on_board) if mode == rules.SUBSET else (1, 0)  # tap mode has just row 0
    while live and low | high:
        row = lowest_bit(low) if low else 64 + lowest_bit(high)
        low, high = (low & (low - 1), high) if low else (0, high & (high - 1))
        subset = rules.group_subset(game, row) if mode == rules.SUBSET else rules.useful_taps(game)
        while subset:
            out[row * game.slots + lowest_bit(subset)] = 1
            subset &= subset - 1


class View(NamedTuple):
    """A decoded observation, with the observation's leading dimensions."""

    board: Array  # (..., 10) cards of each value 1 to 10 on the board
    deck: Array  # (..., 10) the same for the deck
    slots: Array | None  # (..., slots) value in each slot, 0 if empty; None in group mode
    picked: Array | None  # (..., slots) booleans; None except in tap mode


class BoardView(View):
    """A decoded `board` observation: a `View` whose `deck` is None, with one more attribute."""

    cleared: Array  # (..., 10) cards of each value that the last move cleared


def decode(observation: Any, action_mode: str = "group") -> View:
    """Turn an observation of either kind, or a batch of them, back into whole numbers of cards."""
    observation = numbers("an observation", observation)
    width = observation.shape[-1]
    mode = rules.ACTION_MODES.index(one_of("action_mode", action_mode, rules.ACTION_MODES))
    sizes = range(4, rules.MAX_SLOTS + 1)
    if any(observation_size(mode, n, "board") == width for n in sizes):
        as_default = decode(np.insert(observation, DECK_SIZE, 0, axis=-1), action_mode)
        view = BoardView(*as_default._replace(deck=None))  # type: ignore[arg-type]
        view.cleared = np.rint(observation[..., CLEARED:BOARD_SIZE] / CLEARED_SCALE).astype(np.int64)
        return view
    size = next((n for n in sizes if observation_size(mode, n) == width), None)
    if size is None:
        raise InputError(f"shape {observation.shape} is not an observation of action_mode {action_mode!r}")
    board, deck = (np.rint(observation[..., at : at + 10] / COUNT_SCALE).astype(np.int64) for at in (BOARD, DECK))
    if mode == rules.GROUP:
        return View(board, deck, None, None)
    picks = SLOTS + 10 * size
    slots = observation[..., SLOTS:picks].reshape(*observation.shape[:-1], size, 10) @ np.arange(1, 11)
    picked = observation[..., picks : picks + size] > 0 if mode == rules.TAP else None
    return View(board, deck, slots.astype(np.int64), picked)


def positions(observations: Any) -> tuple[Array, Array]:
    """The boards and decks of a batch of default observations, checked so that kernels can index by them."""
    if type(observations) is not np.ndarray or observations.dtype != np.float32:
        observations = numbers("an observation", observations, np.float32)
    if observations.shape[1:] != (SLOTS,):
        raise InputError(f"observations must have shape (n, {SLOTS}), not {observations.shape}")
    boards, decks = np.empty((len(observations), 10), np.int64), np.empty((len(observations), 10), np.int64)
    if not _read_counts(np.ascontiguousarray(observations), boards, decks):
        raise InputError("these are not observations of Tally Fifteen: their counts of cards do not fit a pack")
    return boards, decks


@kernel
def _read_counts(observations: Array, boards: Array, decks: Array) -> bool:
    """Says whether they all fit a pack."""
    for i in range(len(observations)):
        for v in range(10):
            on_board, in_deck = (
                np.rint(observations[i, BOARD + v] * PACK[v]),
                np.rint(observations[i, DECK + v] * PACK[v]),
            )
            if not (on_board >= 0 and in_deck >= 0 and on_board + in_deck <= PACK[v]):
                return False
            boards[i, v], decks[i, v] = on_board, in_deck
    return True


def exact_positions(observations: Array) -> tuple[Array, Array]:
    """`positions`, for observations that must need no rounding."""
    board, deck = positions(observations)
    if not np.allclose(encode(board, deck), observations, rtol=0, atol=1e-4):
        raise InputError(
            "these are not observations of Tally Fifteen: a count is not whole, or the deck's size is wrong"
        )
    return board, deck


def encode(board: Array, deck: Array) -> Array:
    """The default observations of positions given as counts, shape (n, 10) each."""
    parts = (board * COUNT_SCALE, deck * COUNT_SCALE, deck.sum(axis=1, keepdims=True) * DECK_SCALE)
    return np.hstack(parts).astype(np.float32)
