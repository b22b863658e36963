"""The batch engine of Tens in which the caller plays every seat."""

from typing import Any

import gymnasium as gym
import numpy as np

from tally_env.batch import Batch, Frame, Info
from tally_env.cards import RANK, checked_decks
from tally_env.checks import one_of, whole_number, whole_numbers
from tally_env.jit import Array, Record, inline_kernel, kernel, scratch
from tally_env.tens import rules, state
from tally_env.tens.observation import HIGH, LOW, SIZE, write_mask, write_observation
from tally_env.tens.scoring import HAND, split
from tally_env.threads import over_rows

MOVER = -1  # in place of a seat: whoever is to move


@inline_kernel
def show(game: Record, seat: int, observation: Array, mask: Array, hand: Array, scores: Array) -> None:
    write_observation(game, seat, observation)
    write_mask(game, seat, mask)
    for slot in range(HAND):
        hand[slot] = game.hands[seat, slot]
    for other in range(len(scores)):
        scores[other] = game.totals[other]


@inline_kernel
def play_for_rewards(game: Record, action: int, reward: int, rewards: Array) -> bool:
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
def _show_rows(games: Array, observations: Array, masks: Array, hands: Array, scores: Array, seat: int) -> None:
    for i in range(len(games)):
        show(games[i], games[i].mover if seat == MOVER else seat, observations[i], masks[i], hands[i], scores[i])


@kernel
def _play_rows(games: Array, actions: Array, rewards: Array, illegal: Array, reward: int, autoreset: bool) -> None:
    for i in range(len(games)):
        if games[i].phase != rules.OVER:
            illegal[i] = not play_for_rewards(games[i], actions[i], reward, rewards[i])
        elif autoreset:
            rules.deal(games[i])


@kernel
def _deal_rows(games: Array) -> None:
    for i in range(len(games)):
        rules.deal(games[i])


@kernel
def _start_rows(games: Array, decks: Array) -> None:
    for i in range(len(games)):
        rules.start_round(games[i], decks[i])


@kernel
def _first_illegal(games: Array, actions: Array) -> int:
    for i in range(len(games)):
        game, action = games[i], actions[i]
        if (game.owed and action != rules.PASS) or (game.phase != rules.OVER and not rules.is_legal(game, action)):
            return i
    return -1


class TensBatch(Batch):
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
    """

    GAME = rules.GAME
    viewer = MOVER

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
    ) -> None:
        self.players = whole_number("num_players", num_players, 2, rules.MAX_SEATS)
        self.reward = rules.REWARDS.index(one_of("reward", reward, rules.REWARDS))
        self.render_view = one_of("render_view", render_view, ("mover", "all", *range(self.players)))
        super().__init__(num_envs, 4 * SIZE + rules.NUM_ACTIONS + 160, on_illegal, num_threads)
        self.games["players"] = self.players
        self.games["rounds"] = whole_number("rounds", rounds, 1, rules.MAX_ROUNDS)
        self.games["max_turns"] = whole_number("max_turns", max_turns, 1, rules.MAX_TURNS)
        self.games["stack_bonuses"] = one_of("stack_bonuses", stack_bonuses, (False, True))
        self.observation_space = gym.spaces.Box(LOW, HIGH, dtype=np.float32)
        self.action_space = gym.spaces.Discrete(rules.NUM_ACTIONS)

    def step(self, actions: Any, autoreset: bool = False) -> Frame:
        actions, n = self.read_actions(actions, (self.num_envs,)), self.num_envs
        rewards, illegal = np.zeros((n, self.players)), np.zeros(n, bool)
        over_rows(_play_rows, self.num_threads, (self.games, actions, rewards, illegal), self.reward, autoreset)
        observations, info = self.observe(self.games)
        return Frame(
            observations, rewards, self.games["phase"] == rules.OVER, np.zeros(n, bool), info | {"illegal": illegal}
        )

    def observe(self, games: Array, seat: int | None = None) -> tuple[Array, Info]:
        n, seat = len(games), self.viewer if seat is None else seat
        observations, masks = self.empty(n, SIZE, np.float32), self.empty(n, rules.NUM_ACTIONS, np.int8)
        hands, scores = np.empty((n, HAND), np.int8), np.empty((n, self.players), np.int64)
        over_rows(_show_rows, self.num_threads, (games, observations, masks, hands, scores), seat)
        info = {"action_mask": masks, "hand": hands, "scores": scores, "illegal": np.zeros(n, bool)}
        return observations, info | ({"seat": games["mover"].astype(np.int64)} if seat == MOVER else {})

    def read_actions(self, actions: Any, shape: tuple[int, ...]) -> Array:
        """Well-formed actions, one a row. A strict batch also requires them to be legal."""
        self.require_started()
        actions = whole_numbers("action", actions, rules.NUM_ACTIONS, shape)
        if self.strict and (row := _first_illegal(self.games, actions)) >= 0:
            reason = why_illegal(self.games[row], int(actions[row]))
            raise ValueError(f"illegal action{f' in row {row}' * (self.num_envs > 1)}: {reason}")
        return actions

    def selections(self, row: int, seat: int) -> list[list[int]]:
        """The card ids of each selection in a seat's latest lay."""
        cards, game = self.games["last_lay"][row, seat], self.games[row]
        return [list(selection.cards) for selection in split(cards[cards >= 0], game["stack_bonuses"])]

    def scene(self, row: int) -> Any:
        from tally_env.tens.render import scene

        return scene(self.games[row], self.render_view)

    def _deal(self, games: Array, options: Info) -> None:
        _deal_rows(games)
        if options.get("first_player") is not None:
            first = whole_numbers("first_player", options["first_player"], self.players, (), (len(games),))
            games["opener"] = games["mover"] = first
        if options.get("deck") is not None:
            decks = checked_decks(options["deck"], len(games), 52, rules.packs(self.players))
            _start_rows(games, decks.astype(np.int32, order="C"))

    def _fault(self, games: Array) -> str | None:
        return state.fault(games, self.games)


def why_illegal(game: Record, action: int) -> str:
    hand = game["hands"][game["mover"]]
    size = int((hand >= 0).sum())
    if game["phase"] == rules.OVER:
        return "the others have ended the game, so only a pass is left"
    if game["phase"] == rules.EXCHANGING and action < rules.EXCHANGE:
        return f"{action} is a lay, and it is time to exchange or keep"
    if game["phase"] == rules.LAYING and action >= rules.EXCHANGE:
        return f"{action} is an exchange or a keep, and it is time to lay or pass"
    if action >= 2**size:
        return f"{action} uses a slot beyond the hand's {size} card(s)"
    return f"the lay is worth {sum(RANK[hand[i]] for i in range(size) if action >> i & 1)}, not a multiple of ten"
