"""The batch engine of Tens in which the caller plays every seat."""

from typing import Any

import gymnasium as gym
import numpy as np

from tally_env.backend.instructions import prefetch, scratch
from tally_env.backend.jit import inline_kernel, kernel
from tally_env.core.batch import Batch, BatchOptions, Frame
from tally_env.core.cards import RANK, checked_decks
from tally_env.core.checks import InputError, one_of, whole_number, whole_numbers
from tally_env.core.device import TakesDevice
from tally_env.core.types import Agent, Array, Info, Records
from tally_env.tens import history, rules, state
from tally_env.tens.history import OBSERVATIONS, write_history
from tally_env.tens.observation import SIZE, write_mask, write_observation
from tally_env.tens.rules import Game
from tally_env.tens.scoring import HAND, MAX_SELECTIONS, write_selections

MOVER = -1  # in place of a seat: whoever is to move
AHEAD = 2  # games whose records are fetched before their turn
WIDTHS = {"default": SIZE, "history": history.SIZE}


@inline_kernel
def _show(game: Game, seat: int, observation: Array, mask: Array, hand: Array, scores: Array) -> None:
    write_observation(game, seat, observation)
    write_mask(game, seat, mask)
    for slot in range(HAND):
        hand[slot] = game.hands[seat, slot]
    for other in range(len(scores)):
        scores[other] = game.totals[other]


@inline_kernel
def _play_for_rewards(game: Game, action: int, reward: int, rewards: Array) -> bool:
    """Play an action, write every seat's reward, and say whether the action was legal."""
    before, totals = game.round, scratch(8)
    for seat in range(rules.MAX_SEATS):
        totals[seat] = game.totals[seat]
    legal = rules.play(game, action)
    rewards[:] = 0
    if game.round != before or game.phase == rules.OVER:
        for seat in range(game.players):
            rewards[seat] = rules.earned(game, seat, reward) - rules.standing(totals, game.players, seat, reward)
    return legal


@kernel
def _show_rows(games: Records[Game], observations: Array, masks: Array, hands: Array, scores: Array, seat: int) -> None:
    for i in range(len(games)):
        _show(games[i], games[i].mover if seat == MOVER else seat, observations[i], masks[i], hands[i], scores[i])


@kernel
def _history_rows(games: Records[Game], observations: Array, seat: int) -> None:
    for i in range(len(games)):
        write_history(games[i], games[i].mover if seat == MOVER else seat, observations[i])


@kernel
def _step_rows(
    games: Records[Game],
    actions: Array,
    observations: Array,
    masks: Array,
    hands: Array,
    scores: Array,
    seats: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    illegal: Array,
    reward: int,
    plays: bool,
    deals: bool,
) -> None:
    """One pass does everything, since a large batch's records do not stay in the processor's cache for a second."""
    for i in range(len(games)):
        game = games[i]
        if i + AHEAD < len(games):
            prefetch(games[i + AHEAD])
        rewards[i][:] = 0
        illegal[i] = truncated[i] = False
        if game.phase != rules.OVER:
            illegal[i] = plays and not _play_for_rewards(game, actions[i], reward, rewards[i])
        elif deals:
            rules.deal(game)
        seats[i], terminated[i] = game.mover, game.phase == rules.OVER
        _show(game, game.mover, observations[i], masks[i], hands[i], scores[i])


@kernel
def _play_one(games: Records[Game], action: int, reward: int, rewards: Array) -> tuple[bool, bool, int, int]:
    game = games[0]
    before = game.round
    legal = _play_for_rewards(game, action, reward, rewards)
    return legal, game.round != before or game.phase == rules.OVER, game.mover, game.phase


@kernel
def _observe_one(games: Records[Game], seat: int, observation: Array, mask: Array) -> None:
    write_observation(games[0], seat, observation)
    write_mask(games[0], seat, mask)


@kernel
def _selection_rows(games: Records[Game], selections: Array, seat: int) -> None:
    for i in range(len(games)):
        write_selections(games[i].last_lay[seat], games[i].stack_bonuses, selections[i])


@kernel
def _deal_rows(games: Records[Game]) -> None:
    for i in range(len(games)):
        rules.deal(games[i])


@kernel
def _start_rows(games: Records[Game], decks: Array) -> None:
    for i in range(len(games)):
        rules.start_round(games[i], decks[i])


@kernel
def _first_illegal(games: Records[Game], actions: Array) -> int:
    for i in range(len(games)):
        if games[i].phase != rules.OVER and not rules.is_legal(games[i], actions[i]):
            return i
    return -1


class TableOptions(BatchOptions, total=False):
    max_turns: int
    stack_bonuses: bool
    reward: str
    render_view: int | str
    observation: str


class TensBatch(TakesDevice, Batch):
    """Games of Tens, each row shown from the seat that is to move, `info["seat"]`.

    `step` returns rewards of shape (num_envs, num_players). The rest of `info` is `action_mask`, `hand`, `scores`
    and `illegal`, which is about the action just played.

    Args:
        num_envs: The number of games.
        num_players: 2 to 8.
        rounds: 1 to 100.
        max_turns: A round is scored once every player has had this many turns, 1 to 250.
        stack_bonuses: A full house multiplies its doubled selections, not just its worth.
        reward: `score`, `margin` or `win`.
        on_illegal: `ignore`, which plays a pass or a keep instead, or `raise`.
        num_threads: Threads to step a large batch with. Results do not depend on it.
        render_view: Whose hand renders show: `mover`, a seat's number, or `all`.
        observation: `default`, or `history`, which adds who laid which cards and the round's latest moves.
        device: `cuda` keeps the games on the GPU, where the batch takes and returns torch tensors.
    """

    GAME = state.State.dtype()
    DEAL_OPTIONS = ("deck", "first_player")
    _viewer = MOVER

    def __init__(
        self,
        num_envs: int = 1,
        num_players: int = 4,
        rounds: int = 10,
        max_turns: int = 40,
        stack_bonuses: bool = False,
        reward: str = "score",
        on_illegal: str = "ignore",
        num_threads: int = 1,
        render_view: int | str = "mover",
        observation: str = "default",
        *,
        device: Any = None,
    ) -> None:
        self.observation = one_of("observation", observation, OBSERVATIONS)
        self.width = WIDTHS[observation]
        self.players = whole_number("num_players", num_players, 2, rules.MAX_SEATS)
        self.reward = rules.REWARDS.index(one_of("reward", reward, rules.REWARDS))
        self.render_view = one_of("render_view", render_view, ("mover", "all", *range(self.players)))
        super().__init__(num_envs, 4 * self.width + rules.NUM_ACTIONS + 160, on_illegal, num_threads)
        self._games["players"] = self.players
        self._games["rounds"] = whole_number("rounds", rounds, 1, rules.MAX_ROUNDS)
        self._games["max_turns"] = whole_number("max_turns", max_turns, 1, rules.MAX_TURNS)
        self._games["stack_bonuses"] = one_of("stack_bonuses", stack_bonuses, (False, True))
        self.observation_space = gym.spaces.Box(history.LOW[: self.width], history.HIGH[: self.width], dtype=np.float32)
        self.action_space = gym.spaces.Discrete(rules.NUM_ACTIONS)

    def _step(self, actions: Any, autoreset: bool) -> Frame:
        return self._run_step(self._read_actions(actions, (self.num_envs,)), True, autoreset)

    def _run_step(self, actions: Any, plays: bool, deals: bool) -> Frame:
        n, games, place = self.num_envs, self._games, self._place
        observations, info = self._blank_view(n, self.width)
        seats, rewards = place.empty((n,), np.int64), place.empty((n, self.players), np.float64)
        terminated, truncated, illegal = place.empty((3, n), np.bool_)
        arrays = (games, actions, observations, *info.values(), seats, rewards, terminated, truncated, illegal)
        place.run(_step_rows, arrays, self.reward, plays, deals)
        if self.width > SIZE:
            place.run(_history_rows, (games, observations), MOVER)
        return Frame(observations, rewards, terminated, truncated, info | {"illegal": illegal, "seat": seats})

    def _blank_view(self, n: int, width: int) -> tuple[Any, Info]:
        place = self._place
        masks, hands = place.empty((n, rules.NUM_ACTIONS), np.int8), place.empty((n, HAND), np.int8)
        info = {"action_mask": masks, "hand": hands, "scores": place.empty((n, self.players), np.int64)}
        return place.empty((n, width), np.float32), info

    def _view(self, games: Any, seat: int, width: int) -> tuple[Any, Info]:
        observations, info = self._blank_view(len(games), width)
        self._place.run(_show_rows, (games, observations, *info.values()), seat)
        if width > SIZE:
            self._place.run(_history_rows, (games, observations), seat)
        return observations, info

    def _abandon(self, games: Array, rows: Array) -> None:
        games["phase"][rows], games["owed"][rows] = rules.OVER, False

    def observe(self, games: Array, seat: int | None = None) -> tuple[Array, Info]:
        """Observations and info for some of this batch's states, as one seat sees them: by default the mover."""
        return self._observe(self._checked_states(games), None if seat is None else self._checked_seat(seat))

    def _play_one(self, action: Any, rewards: Array) -> tuple[bool, bool, int, int]:
        """For `TensAECEnv`: play in a batch of one game, which is quicker without the batch's axis.

        Writes each seat's reward. Returns whether the action was legal and whether it ended a round, then the new
        mover and phase.
        """
        with self._lock:
            if self.strict or type(action) not in (int, np.int64) or not 0 <= action < rules.NUM_ACTIONS:
                (action,) = self._read_actions(action, ())
            return _play_one(self._games, action, self.reward, rewards)

    def _observe_one(self, seat: int) -> tuple[Array, Array]:
        """For `TensAECEnv`: a seat's observation and mask."""
        observation, mask = np.empty(self.width, np.float32), np.empty(rules.NUM_ACTIONS, np.int8)
        with self._lock:
            self.require_started()
            _observe_one(self._games, seat, observation, mask)
            if self.width > SIZE:
                _history_rows(self._games, observation[None], seat)
        return observation, mask

    def observations_for(self, agent: Agent, observations: Array, rows: Array) -> Array:
        if (wanted := wanted_observation(agent)) == self.observation:
            return super().observations_for(agent, observations, rows)
        return self._observe(self._games.take(rows), observation=wanted)[0]

    def _observe(self, games: Array, seat: int | None = None, observation: str | None = None) -> tuple[Array, Info]:
        seat = self._viewer if seat is None else seat
        observations, info = self._view(games, seat, WIDTHS[observation or self.observation])
        info["illegal"] = np.zeros(len(games), bool)
        return observations, info | ({"seat": games["mover"].astype(np.int64)} if seat == MOVER else {})

    def _read_actions(self, actions: Any, shape: tuple[int, ...]) -> Array:
        """Well-formed actions, one a row. A strict batch also requires them to be legal."""
        actions = whole_numbers("action", actions, rules.NUM_ACTIONS, shape)
        if self.strict and (row := self._first_illegal(actions)) >= 0:
            reason = why_illegal(Game.at(self._games, row), int(actions[row]))
            raise InputError(f"illegal action{f' in row {row}' * (self.num_envs > 1)}: {reason}")
        return actions

    def _first_illegal(self, actions: Array) -> int:
        """The first row whose action is illegal, or -1."""
        return _first_illegal(self._games, actions)

    def _checked_seat(self, seat: Any) -> int:
        return whole_number("seat", seat, 0, self.players - 1)

    def selections(self, row: int, seat: int) -> list[list[int]]:
        """The card ids of each selection in a seat's latest lay."""
        self.require_started()
        return unpadded(self._selections(self._games[[self._checked_row(row)]], self._checked_seat(seat))[0])

    def _selections(self, games: Array, seat: int) -> Array:
        selections = self._place.empty((len(games), MAX_SELECTIONS, HAND), np.int8)
        self._place.run(_selection_rows, (games, selections), seat)
        return selections

    def _scene(self, row: int) -> Any:
        from tally_env.tens.render import scene

        return scene(Game.at(self._games, row), self.render_view)

    def _deal(self, games: Array, options: Info) -> None:
        _deal_rows(games)
        if options.get("first_player") is not None:
            first = whole_numbers("first_player", options["first_player"], self.players, (), (len(games),))
            games["opener"] = games["mover"] = first
        if options.get("deck") is not None:
            decks = checked_decks(options["deck"], len(games), 52, rules.packs(self.players))
            _start_rows(games, decks.astype(np.int32, order="C"))

    def _fault(self, games: Array) -> str | None:
        return state.fault(games, self._games)


def movers_views(games: Array) -> tuple[Array, Array]:
    """The default observations and masks of trusted records, whatever their options. Searches use this."""
    n = len(games)
    observations, masks = np.empty((n, SIZE), np.float32), np.empty((n, rules.NUM_ACTIONS), np.int8)
    _show_rows(games, observations, masks, np.empty((n, HAND), np.int8), np.empty((n, 0), np.int64), MOVER)
    return observations, masks


def wanted_observation(agent: Agent) -> str:
    """An agent may use the name `observation` for something else, so only text counts."""
    wanted = getattr(agent, "observation", None)
    return one_of("an agent's observation", wanted, OBSERVATIONS) if isinstance(wanted, str) else "default"


def unpadded(selections: Array) -> list[list[int]]:
    return [[card for card in cards if card >= 0] for cards in selections.tolist() if cards[0] >= 0]


def ragged(info: Info) -> Info:
    """A seat's `info` as version 0 has it."""
    hand = [card for card in info["hand"].tolist() if card >= 0]
    return info | {"hand": hand, "selections": unpadded(info["selections"])}


def why_illegal(game: Game, action: int) -> str:
    hand = game.hands[game.mover]
    size = int((hand >= 0).sum())
    if game.phase == rules.OVER:
        return "the others have ended the game, so only a pass is left"
    if game.phase == rules.EXCHANGING and action < rules.EXCHANGE:
        return f"{action} is a lay, and it is time to exchange or keep"
    if game.phase == rules.LAYING and action >= rules.EXCHANGE:
        return f"{action} is an exchange or a keep, and it is time to lay or pass"
    if action >= 2**size:
        return f"{action} uses a slot beyond the hand's {size} card(s)"
    return f"the lay is worth {sum(RANK[hand[i]] for i in range(size) if action >> i & 1)}, not a multiple of ten"
