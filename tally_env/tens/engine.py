"""`TensRules`, which runs the kernels of Tens over many games. Every batch and environment of Tens is built on it."""

from typing import Any, TypedDict

import gymnasium as gym
import numpy as np

from tally_env.backend.jit import inline_kernel, kernel
from tally_env.core.cards import RANK, checked_decks
from tally_env.core.checks import one_of, whole_number, whole_numbers
from tally_env.core.turns import DEAL, MOVER, NOBODY, AdvanceResult, Rules
from tally_env.core.types import Array, Info, Records
from tally_env.tens import history, rules, state
from tally_env.tens.history import OBSERVATIONS, write_history
from tally_env.tens.observation import CARD_UNIT, SIZE, write_mask, write_observation
from tally_env.tens.opponents import BUILT_IN, play_built_ins
from tally_env.tens.rules import TensState
from tally_env.tens.scoring import HAND, MAX_SELECTIONS, write_selections

OBSERVATION_SIZES = {"default": SIZE, "history": history.SIZE}


@inline_kernel
def write_view(game: TensState, seat: int, observation: Array, mask: Array, hand: Array, scores: Array) -> None:
    """Write what a seat sees of one game: its default observation, its mask, its hand and every seat's total."""
    write_observation(game, seat, observation)
    write_mask(game, seat, mask)
    for slot in range(HAND):
        hand[slot] = game.hands[seat, slot]
    for other in range(len(scores)):
        scores[other] = game.totals[other]


@kernel
def _observe_rows(
    games: Records[TensState], observations: Array, masks: Array, hands: Array, scores: Array, seat: int
) -> None:
    for i in range(len(games)):
        observer = games[i].mover if seat == MOVER else seat
        write_view(games[i], observer, observations[i], masks[i], hands[i], scores[i])


@kernel
def write_history_rows(games: Records[TensState], observations: Array, seat: int) -> None:
    for i in range(len(games)):
        observer = games[i].mover if seat == MOVER else seat
        write_history(games[i], observer, observations[i])


@kernel
def _global_state_rows(games: Records[TensState], states: Array, observation_size: int) -> None:
    """Write every seat's observation, and then the stock from its top card down. A seat that is empty gets zeros."""
    stock_start = states.shape[1] - rules.MAX_STOCK
    for i in range(len(games)):
        game = games[i]
        for seat in range(game.players):
            observation = states[i][seat * observation_size : (seat + 1) * observation_size]
            write_observation(game, seat, observation)
            if observation_size > SIZE:
                write_history(game, seat, observation)
        states[i][game.players * observation_size :] = 0
        for depth in range(game.stock_size):
            states[i, stock_start + depth] = (game.stock[game.stock_size - 1 - depth] + 1) / CARD_UNIT


@kernel
def _selection_rows(games: Records[TensState], selections: Array, seat: int) -> None:
    for i in range(len(games)):
        write_selections(games[i].last_lay[seat], games[i].stack_bonuses, selections[i])


@kernel
def _deal_rows(games: Records[TensState]) -> None:
    for i in range(len(games)):
        rules.deal(games[i])


@kernel
def _start_round_rows(games: Records[TensState], decks: Array) -> None:
    for i in range(len(games)):
        rules.start_round(games[i], decks[i])


@kernel
def _earned_rows(games: Records[TensState], earned: Array, reward: int) -> None:
    for i in range(len(games)):
        for seat in range(games[i].players):
            earned[i, seat] = rules.earned(games[i], seat, reward)


@kernel
def _advance_rows(
    games: Records[TensState], actions: Array, seating: Array, movers: Array, illegal: Array, earned: Array, reward: int
) -> None:
    """Do the work of `Rules.advance`. The last three arrays receive the fields of its result."""
    for i in range(len(games)):
        game = games[i]
        illegal[i] = actions[i] >= 0 and not rules.play(game, actions[i])
        if actions[i] == DEAL:
            rules.deal(game)
        play_built_ins(game, seating[i])
        movers[i] = NOBODY if game.phase == rules.OVER else game.mover
        earned[i] = rules.earned(game, 0, reward)


class RuleOptions(TypedDict, total=False):
    max_turns: int
    stack_bonuses: bool
    reward: str
    render_view: int | str
    observation: str


class TensRules(Rules):
    """The rules of Tens with its options chosen. `TensBatch` describes the options."""

    observations = OBSERVATIONS
    opponents = BUILT_IN
    deal_options = ("deck", "first_player")

    def __init__(
        self,
        num_players: int = 4,
        rounds: int = 10,
        max_turns: int = 40,
        stack_bonuses: bool = False,
        reward: str = "score",
        render_view: int | str = "mover",
        observation: str = "default",
    ) -> None:
        self.observation = one_of("observation", observation, OBSERVATIONS)
        self.players = whole_number("num_players", num_players, 2, rules.MAX_SEATS)
        self.reward = rules.REWARDS.index(one_of("reward", reward, rules.REWARDS))
        self.render_view = one_of("render_view", render_view, ("mover", "all", *range(self.players)))
        self.blank = TensState.blank(
            players=self.players,
            rounds=whole_number("rounds", rounds, 1, rules.MAX_ROUNDS),
            max_turns=whole_number("max_turns", max_turns, 1, rules.MAX_TURNS),
            stack_bonuses=one_of("stack_bonuses", stack_bonuses, (False, True)),
        )
        size = OBSERVATION_SIZES[observation]
        self.observation_space = gym.spaces.Box(history.LOW[:size], history.HIGH[:size], dtype=np.float32)
        self.action_space = gym.spaces.Discrete(rules.NUM_ACTIONS)

    def deal(self, games: Array, options: Info) -> None:
        _deal_rows(games)
        if options.get("first_player") is not None:
            first = whole_numbers("first_player", options["first_player"], self.players, (), (len(games),))
            games["opener"] = games["mover"] = first
        if options.get("deck") is not None:
            decks = checked_decks(options["deck"], len(games), 52, rules.packs(self.players))
            _start_round_rows(games, decks.astype(np.int32, order="C"))

    def play(self, games: Array, actions: Array) -> Array:
        no_opponents = np.full((len(games), self.players), NOBODY)
        return ~self.advance(games, actions, no_opponents).illegal

    def advance(self, games: Array, actions: Array, seating: Array) -> AdvanceResult:
        empty, shape = self.compute_device.empty, (len(games),)
        result = AdvanceResult(empty(shape, np.int64), empty(shape, np.bool_), empty(shape, np.float64))
        self.compute_device.run(_advance_rows, (games, actions, seating, *result), self.reward)
        return result

    def movers(self, games: Array) -> Array:
        return np.where(games["phase"] == rules.OVER, NOBODY, games["mover"])

    def earned(self, games: Array) -> Array:
        earned = np.zeros((len(games), self.players))
        _earned_rows(games, earned, self.reward)
        return earned

    def empty_views(self, n: int, observation: str) -> tuple[Array, Info]:
        """Allocate the observations and info of `n` games. The info's arrays are in the order of `write_view`'s."""
        empty = self.compute_device.empty
        info = {
            "action_mask": empty((n, rules.NUM_ACTIONS), np.int8),
            "hand": empty((n, HAND), np.int8),
            "scores": empty((n, self.players), np.int64),
        }
        return empty((n, OBSERVATION_SIZES[observation]), np.float32), info

    def show(self, games: Array, seat: int, observation: str) -> tuple[Array, Info]:
        observations, info = self.empty_views(len(games), observation)
        self.compute_device.run(_observe_rows, (games, observations, *info.values()), seat)
        if observation == "history":
            self.compute_device.run(write_history_rows, (games, observations), seat)
        return observations, info

    def global_states(self, games: Array) -> Array:
        observation_size = OBSERVATION_SIZES[self.observation]
        states = self.compute_device.empty((len(games), self.players * observation_size + rules.MAX_STOCK), np.float32)
        self.compute_device.run(_global_state_rows, (games, states), observation_size)
        return states

    def selections(self, games: Array, seat: int) -> Array:
        """Return the card ids of each selection in a seat's latest lay, padded with -1."""
        selections = self.compute_device.empty((len(games), MAX_SELECTIONS, HAND), np.int8)
        self.compute_device.run(_selection_rows, (games, selections), seat)
        return selections

    def fault(self, games: Array, batch_games: Array) -> str | None:
        return state.fault(games, batch_games)

    def scene(self, games: Array, row: int) -> Any:
        from tally_env.tens.render import scene

        return scene(TensState.at(games, row), self.render_view)

    def why_illegal(self, games: Array, row: int, action: int) -> str:
        game = TensState.at(games, row)
        hand, size = game.hands[game.mover], int(game.sizes[game.mover])
        if game.phase == rules.OVER:
            return "the others have ended the game, so only a pass is left"
        if game.phase == rules.EXCHANGING and action < rules.EXCHANGE:
            return f"{action} is a lay, and it is time to exchange or keep"
        if game.phase == rules.LAYING and action >= rules.EXCHANGE:
            return f"{action} is an exchange or a keep, and it is time to lay or pass"
        if action >= 2**size:
            return f"{action} uses a slot beyond the hand's {size} card(s)"
        worth = sum(RANK[hand[slot]] for slot in range(size) if action >> slot & 1)
        return f"the lay is worth {worth}, not a multiple of ten"


_DEFAULT_RULES = TensRules()


def observe_movers(games: Array) -> tuple[Array, Array]:
    """Return the default observation and the mask of the seat to move in each game, whatever the games' options.

    The records are not checked. This is for a search, which has made them itself.
    """
    observations, info = _DEFAULT_RULES.show(games, MOVER, "default")
    return observations, info["action_mask"]
