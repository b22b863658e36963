"""The batch engine of Tens in which the caller plays every seat."""

from typing import Any

import numpy as np

from tally_env.backend.instructions import prefetch, scratch
from tally_env.backend.jit import inline_kernel, kernel
from tally_env.core.batch import EVERY_ROW, BatchOptions, TimeStep
from tally_env.core.checks import whole_number
from tally_env.core.turns import MOVER, TurnBatch
from tally_env.core.types import Array, Info, Records
from tally_env.tens import rules
from tally_env.tens.engine import OBSERVATION_SIZES, RuleOptions, TensRules, write_history_rows, write_view
from tally_env.tens.observation import write_mask, write_observation
from tally_env.tens.rules import MAX_SEATS, TensState
from tally_env.tens.scoring import HAND, MAX_SELECTIONS, write_selections

PREFETCH_DISTANCE = 2  # how many rows ahead a step starts to load records into the processor's cache


@inline_kernel
def _play_for_rewards(game: TensState, action: int, reward: int, rewards: Array) -> bool:
    """Play an action, write every seat's reward, and return whether the action was legal."""
    round_before = game.round
    totals_before = scratch(MAX_SEATS)
    for seat in range(MAX_SEATS):
        totals_before[seat] = game.totals[seat]
    legal = rules.play(game, action)
    rewards[:] = 0
    if game.round != round_before or game.phase == rules.OVER:  # rewards come only at the end of a round
        for seat in range(game.players):
            earned_before = rules.earned_before_the_end(totals_before, game.players, seat, reward)
            rewards[seat] = rules.earned(game, seat, reward) - earned_before
    return legal


@kernel
def _step_rows(
    games: Records[TensState],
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
    autoreset: bool,
) -> None:
    """Play, deal and observe each game in one pass.

    A large batch's records would no longer be in the processor's cache for a second pass.
    """
    for i in range(len(games)):
        game = games[i]
        if i + PREFETCH_DISTANCE < len(games):
            prefetch(games[i + PREFETCH_DISTANCE])
        rewards[i][:] = 0
        illegal[i] = truncated[i] = False
        if game.phase != rules.OVER:
            illegal[i] = not _play_for_rewards(game, actions[i], reward, rewards[i])
        elif autoreset:
            rules.deal(game)
        seats[i], terminated[i] = game.mover, game.phase == rules.OVER
        write_view(game, seats[i], observations[i], masks[i], hands[i], scores[i])


@kernel
def _play_one(games: Records[TensState], action: int, reward: int, rewards: Array) -> tuple[bool, bool, int, bool]:
    """Do the work of `TurnBatch.play_one`, which describes the results."""
    game = games[0]
    round_before = game.round
    legal = _play_for_rewards(game, action, reward, rewards)
    is_over = game.phase == rules.OVER
    return legal, game.round != round_before or is_over, game.mover, is_over


@kernel
def _observe_one(games: Records[TensState], seat: int, observation: Array, mask: Array) -> None:
    write_observation(games[0], seat, observation)
    write_mask(games[0], seat, mask)


@kernel
def _write_seat_info(games: Records[TensState], seat: int, hand: Array, scores: Array, selections: Array) -> None:
    game = games[0]
    for slot in range(HAND):
        hand[slot] = game.hands[seat, slot]
    for other in range(len(scores)):
        scores[other] = game.totals[other]
    write_selections(game.last_lay[seat], game.stack_bonuses, selections)


class TensBatchOptions(RuleOptions, BatchOptions, total=False):
    """The options of `TensBatch`, apart from the numbers of games, players and rounds."""


class TensBatch(TurnBatch):
    """A batch of games of Tens in which the caller plays every seat.

    Each row's observation is that of the seat to move, which is `info["seat"]`. The info also has that seat's
    `action_mask` and `hand`, every seat's `scores`, and `illegal`, which is about the action that was just played.
    `step` returns rewards of shape (num_envs, num_players).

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

    rules: TensRules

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
        tens_rules = TensRules(num_players, rounds, max_turns, stack_bonuses, reward, render_view, observation)
        super().__init__(tens_rules, num_envs, on_illegal=on_illegal, num_threads=num_threads, device=device)

    def _step(self, actions: Any, autoreset: bool) -> TimeStep:
        actions = self._checked_actions(actions)
        n, games, device = self.num_envs, self._games, self.compute_device
        observations, info = self.rules.empty_views(n, self.rules.observation)
        seats = device.empty((n,), np.int64)
        rewards = device.empty((n, self.players), np.float64)
        terminated, truncated, illegal = device.empty((3, n), np.bool_)
        arrays = (games, actions, observations, *info.values(), seats, rewards, terminated, truncated, illegal)
        device.run(_step_rows, arrays, self.rules.reward, autoreset)
        if self.rules.observation == "history":
            device.run(write_history_rows, (games, observations), MOVER)
        return TimeStep(observations, rewards, terminated, truncated, info | {"illegal": illegal, "seat": seats})

    def observe(self, games: Array, seat: int | None = None) -> tuple[Array, Info]:
        """Return the observations and info of some states from `get_state`, as one seat sees them.

        By default, that is the seat to move in each game.
        """
        games = self.compute_device.send(self._checked_states(games))
        return self._observe(games, EVERY_ROW, MOVER if seat is None else self._checked_seat(seat))

    def selections(self, row: int, seat: int) -> list[list[int]]:
        """Return the card ids of each selection in a seat's latest lay."""
        games = self.compute_device.send(self.state_of(np.array([self._checked_row(row)])))
        (padded,) = self.compute_device.fetch(self.rules.selections(games, self._checked_seat(seat)))
        return [cards[cards >= 0].tolist() for cards in padded if cards[0] >= 0]

    def _checked_seat(self, seat: Any) -> int:
        return whole_number("seat", seat, 0, self.players - 1)

    def _seats_shown(self, games: Array) -> Array:
        return games["mover"].astype(np.int64)

    # The methods below serve the PettingZoo environment. For one game, they are quicker than the batched ones.

    def play_one(self, action: Any, rewards: Array) -> tuple[bool, bool, int, bool]:
        with self._lock:
            return _play_one(self._games, self._checked_action(action), self.rules.reward, rewards)

    def turn_of_one(self) -> tuple[int, bool]:
        return self._games["mover"].item(), self._games["phase"].item() == rules.OVER

    def observe_one(self, seat: int) -> tuple[Array, Array]:
        observation = np.empty(OBSERVATION_SIZES[self.rules.observation], np.float32)
        mask = np.empty(rules.NUM_ACTIONS, np.int8)
        with self._lock:
            self.require_started()
            _observe_one(self._games, seat, observation, mask)
            if self.rules.observation == "history":
                write_history_rows(self._games, observation[None], seat)
        return observation, mask

    def seat_info(self, seat: int) -> tuple[Array, Array, Array]:
        """Return a seat's hand, every seat's total, and the selections of that seat's latest lay."""
        hand, scores = np.empty(HAND, np.int8), np.empty(self.players, np.int64)
        selections = np.empty((MAX_SELECTIONS, HAND), np.int8)
        _write_seat_info(self._games, seat, hand, scores, selections)
        return hand, scores, selections
