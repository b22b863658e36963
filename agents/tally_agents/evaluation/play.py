"""Plays whole games on a fixed set of deals, with any agent in any seat.

The games are played in chunks, so that memory does not grow with their number.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tally_agents.core.agents import NamedAgent, PlayedGame
from tally_agents.core.game import Game
from tally_agents.envs.seeds import evaluation_seed
from tally_agents.errors import TallyError
from tally_agents.evaluation.chunks import GROWTH, chunks
from tally_agents.randomness import derive_each
from tally_env.backend.memory import require_memory
from tally_env.core.players import new_ids
from tally_env.core.rng import seed_key
from tally_env.core.types import Array

GAMES_PER_CHUNK = 2048
MAX_RECORDED_GAMES = 100  # of each match, in a replay
BYTES_PER_GAME = 80  # the memory that one game's results take, at the peak


class Pace(NamedTuple):
    """How the chunks grow. Small chunks take longer to play, but an interruption then loses less."""

    first: int  # games in the first chunk
    growth: float  # each later chunk is this multiple of all the chunks before it


GRADUALLY = Pace(16, GROWTH)  # for agents that may be slow, and for an evaluation that may stop early
QUICKLY = Pace(256, GAMES_PER_CHUNK)  # for the package's own agents, apart from the searches
AT_ONCE = Pace(GAMES_PER_CHUNK, 0)  # where no partial result is kept


class StepInPlay(NamedTuple):
    """What a callback is told before each step. The first four fields have an entry for each game still in play."""

    rows: Array  # of the games in the chunk, which index the last four fields
    deals: Array
    seats: Array  # that are to move
    actions: Array
    replies: dict[int, str]  # of language models, by row
    observations: Array
    masks: Array
    games: Array  # the engine's records
    scores: Array  # (rows, seats): the rewards so far


StepCallback = Callable[[StepInPlay], None]


class Chunk(NamedTuple):
    """The results of a chunk of finished games."""

    scores: Array  # (deals, seatings, seats)
    illegal: Array  # (deals, seatings, seats): how many illegal actions were played
    unreadable: Array  # (deals, seatings, seats): how many of those were a language model's reply with no move in it
    games: Array  # (deals, seatings): the engine's records
    recorded: list[PlayedGame]  # those of its games that are for a replay


@dataclass(frozen=True)
class Schedule:
    """The deals that every agent meets. Deal d is the first game of row d of a batch that is reset with `seed`."""

    game: Game
    seed: int
    deals: int
    is_recorded: bool = False  # whether the first games of each match are kept for a replay
    strict: bool = False  # whether an illegal action is an error
    chosen_seed: int = 0  # the seed that the user gave, which seeds the agents

    @classmethod
    def of(cls, game: Game, seed: int, games: int) -> "Schedule":
        """Make a schedule with enough deals for `games` games, when each deal is played once from every seat."""
        deals = (games + game.seats - 1) // game.seats
        return cls(game.with_rules(game.options), seed, deals)

    @classmethod
    def for_evaluation(cls, game: Game, seed: int, games: int) -> "Schedule":
        """Make a schedule of the deals that are kept for evaluation, among which the user's `seed` chooses."""
        return replace(cls.of(game, evaluation_seed(seed), games), chosen_seed=seed)

    @property
    def seats(self) -> int:
        """The number of players in a game."""
        return self.game.seats

    @property
    def games(self) -> int:
        """The number of games in one match."""
        return self.deals * self.seats

    def require_memory(self, matches: int = 1) -> None:
        """Raise an error if the results of every game of so many matches would not fit in memory."""
        size = self.games * matches * BYTES_PER_GAME
        require_memory(f"keeping the results of {self.games:,} games", size)

    def chunks(self, pace: Pace = AT_ONCE) -> Iterator[slice]:
        """Yield the deals of each chunk."""
        return chunks(self.deals, math.ceil(pace.first / self.seats), GAMES_PER_CHUNK // self.seats, pace.growth)

    def play(
        self, agents: Sequence[NamedAgent], seatings: Array, deals: slice, on_step: StepCallback | None = None
    ) -> Chunk:
        """Play each of some deals once in each seating.

        Args:
            agents: The agents that take part.
            seatings: Shape (seatings, seats). Each entry is the index in `agents` of the agent in that seat.
            deals: The deals of one chunk.
            on_step: A function that is told of every step.
        """
        return _ChunkPlayer(self, agents, seatings, deals).play(on_step)


class _ChunkPlayer:
    """Plays one chunk of games side by side, in a batch that has a row for each pair of a deal and a seating."""

    def __init__(self, schedule: Schedule, agents: Sequence[NamedAgent], seatings: Array, deals: slice) -> None:
        self.schedule = schedule
        self.agents = agents
        self.seats = schedule.seats
        self.shape = (deals.stop - deals.start, len(seatings), self.seats)

        game_numbers = np.arange(deals.start * len(seatings), deals.stop * len(seatings))
        self.deal_of_row, seating_of_row = np.divmod(game_numbers, len(seatings))
        rows = len(game_numbers)
        self.batch = schedule.game.engine(rows)
        self.actions = np.zeros(rows, np.int64)
        # The random key of each game's next decision. It depends on the game and the step, and not on the chunk.
        self.random_keys = derive_each(seed_key(schedule.chosen_seed), game_numbers)

        # These all have the shape (rows, seats).
        self.agent_indices = seatings[seating_of_row]
        self.ids = new_ids(rows, self.seats)  # by which an agent with a memory tells its games apart
        self.scores = np.zeros((rows, self.seats))
        self.illegal = np.zeros((rows, self.seats), np.int32)
        self.unreadable = np.zeros((rows, self.seats), np.int32)

        # For a replay, the first games keep their actions and any language model's replies.
        self.recorded_rows = np.count_nonzero(game_numbers < MAX_RECORDED_GAMES) if schedule.is_recorded else 0
        self.recorded_actions: list[list[int]] = [[] for _ in range(self.recorded_rows)]
        self.recorded_replies: list[dict[int, str]] = [{} for _ in range(self.recorded_rows)]

    def play(self, on_step: StepCallback | None) -> Chunk:
        """Play until every game is over. The rules also end a game of illegal moves, so no agent can hang this."""
        observations, info = self.batch.reset(self.schedule.seed, rows=self.deal_of_row)
        live = np.arange(len(self.actions))  # the rows whose games are still in play
        while len(live):
            seats_to_move = info["seat"][live] if self.seats > 1 else np.zeros_like(live)
            masks = info["action_mask"]
            replies = self._choose_actions(live, seats_to_move, observations, masks)
            for row in live[live < self.recorded_rows] if self.recorded_rows else ():
                if row in replies:
                    self.recorded_replies[row][len(self.recorded_actions[row])] = replies[row]
                self.recorded_actions[row].append(int(self.actions[row]))
            if on_step:
                in_play = (live, self.deal_of_row[live], seats_to_move, self.actions[live])
                on_step(StepInPlay(*in_play, replies, observations, masks, self.batch.games, self.scores))

            observations, rewards, terminated, truncated, info = self.batch.step(self.actions)
            self.random_keys += 1
            self.scores += rewards.reshape(self.scores.shape)
            if info["illegal"].any():
                self._count_illegal(live, seats_to_move, info["illegal"][live])
            is_over = (terminated | truncated)[live]
            if is_over.any():
                self._forget_games(live[is_over])
                live = live[~is_over]

        return Chunk(
            scores=self.scores.reshape(self.shape),
            illegal=self.illegal.reshape(self.shape),
            unreadable=self.unreadable.reshape(self.shape),
            games=self.batch.games.reshape(self.shape[:2]),
            recorded=[self._played_game(row) for row in range(self.recorded_rows)],
        )

    def _choose_actions(self, live: Array, seats_to_move: Array, observations: Any, masks: Array) -> dict[int, str]:
        """Fill in `actions`, by asking each agent once about all the games in which it is to move.

        Returns:
            The replies of any language models, by row.
        """
        replies = {}
        movers = self.agent_indices[live, seats_to_move]
        for index, agent in enumerate(self.agents):
            is_mover = movers == index
            rows = live[is_mover]
            if len(rows) == 0:
                continue
            seats = seats_to_move[is_mover]
            own_observations = self.batch.observations_as(agent.abilities.observation, observations, rows)
            own_masks = masks.take(rows, axis=0)
            self.actions[rows] = agent.ask(own_observations, own_masks, self.ids[rows, seats], self.random_keys[rows])
            if not agent.abilities.last_replies:  # only a language model has any
                continue
            for reply, row, seat in zip(agent.replies(), rows, seats, strict=False):
                self.unreadable[row, seat] += reply.unreadable
                replies[int(row)] = reply.text
        return replies

    def _count_illegal(self, live: Array, seats_that_moved: Array, is_illegal: Array) -> None:
        """Count the illegal actions of a step, or raise an error if the schedule is strict."""
        self.illegal[live, seats_that_moved] += is_illegal
        if self.schedule.strict:
            first = is_illegal.argmax()
            row = live[first]
            name = self.agents[self.agent_indices[row, seats_that_moved[first]]].name
            deal = self.deal_of_row[row]
            raise TallyError(f"agent {name} played the illegal action {self.actions[row]} in deal {deal}")

    def _forget_games(self, ended_rows: Array) -> None:
        """Tell the agents which games are over, so that those with a memory can free it."""
        for index, agent in enumerate(self.agents):
            if agent.abilities.forget:
                is_own_seat = self.agent_indices[ended_rows] == index
                agent.forget(self.ids[ended_rows][is_own_seat])

    def _played_game(self, row: int) -> PlayedGame:
        return PlayedGame(
            deal=int(self.deal_of_row[row]),
            agents=[self.agents[index].name for index in self.agent_indices[row]],
            scores=self.scores[row].astype(int).tolist(),
            actions=self.recorded_actions[row],
            replies=self.recorded_replies[row],
        )
