"""Tens, for the trainer, the evaluator and the browser."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from tally_agents.core.agents import Entrant, RandomAgent
from tally_agents.core.config import SelfPlaySettings
from tally_agents.core.game import Game, PolicyKind
from tally_agents.core.schema import Whole
from tally_agents.errors import TallyError
from tally_agents.games.tens.heuristics import Expert, Greedy, Hoarder
from tally_agents.games.tens.search import Search
from tally_agents.games.tens.self_play import SelfPlayBatch
from tally_agents.games.tens.standings import BASE
from tally_agents.games.tens.table import TensTable
from tally_env.core.types import Agent
from tally_env.tens import TensBatch
from tally_env.tens.batch import TableOptions
from tally_env.tens.history import OBSERVATIONS
from tally_env.tens.opponents import BUILT_IN
from tally_env.tens.rules import MAX_ROUNDS, MAX_SEATS, MAX_TURNS, REWARDS
from tally_env.tens.seat import Opponent, SeatBatch

HERE = Path(__file__).parent
NETWORKS = "tally_agents.games.tens.networks"
DEFAULT_VIEW = {"observation": "default"}


class Tens(Game):
    observation: Literal["default", "history"] = "default"
    num_players: Annotated[Whole, Field(ge=2, le=MAX_SEATS)] = 4
    rounds: Annotated[Whole, Field(ge=1, le=MAX_ROUNDS)] = 10
    max_turns: Annotated[Whole, Field(ge=1, le=MAX_TURNS)] = 40
    stack_bonuses: bool = False

    name = "tens"
    title = "Tens"
    env_id = "Tens-v0"
    heuristics: ClassVar = {
        "random": RandomAgent,
        "greedy": Greedy,
        "hoarder": Hoarder,
        "expert": Expert,
        "search": Search,
    }
    searches = ("search",)
    trained: ClassVar = {"ppo": HERE / "ppo.safetensors", "master": HERE / "master.safetensors"}
    trained_searches: ClassVar = {"master-search": ("master", "tally_agents.games.tens.policy_search:PolicySearch")}
    policies: ClassVar = {
        **Game.policies,
        "cards": PolicyKind(f"{NETWORKS}:CardsNetwork", DEFAULT_VIEW, needs_masks=True),
        "expert-cards": PolicyKind(f"{NETWORKS}:ExpertCardsNetwork", DEFAULT_VIEW, needs_masks=True),
        "standings": PolicyKind(
            f"{NETWORKS}:StandingsNetwork", DEFAULT_VIEW, needs_masks=True, builds_on=BASE, host_only=True
        ),
    }
    interface: ClassVar = {**Game.interface, "reward": REWARDS, "opponents": (), "observation": OBSERVATIONS}
    swing = 100  # a full house made or missed, shared among the seatings of a deal
    always_shown = ("num_players",)

    @property
    def _table(self) -> TableOptions:
        return {"max_turns": self.max_turns, "stack_bonuses": self.stack_bonuses, "observation": self.observation}

    def engine(self, num_envs: int) -> TensBatch:
        return TensBatch(num_envs, self.num_players, self.rounds, **self._table)

    @property
    def seats(self) -> int:
        return self.num_players

    @classmethod
    def with_seats(cls, seats: int) -> Self:
        return cls.with_rules({"num_players": seats})

    def training_engine(self, num_envs: int) -> SeatBatch:
        return SeatBatch(num_envs, "greedy", num_players=self.num_players, rounds=self.rounds, **self._table)

    def check_self_play(self, settings: SelfPlaySettings) -> None:
        for size in settings.table_sizes:
            self.with_seats(size)
        for rounds in settings.rounds or ():
            self.with_rules({"rounds": rounds})

    def self_play_engine(
        self, num_envs: int, settings: SelfPlaySettings, opponents: list[tuple[Opponent, float]], seed: int
    ) -> SelfPlayBatch:
        def seated(opponent: Opponent) -> Opponent:
            """The engine plays the built-in opponents itself, which is quicker."""
            is_heuristic = isinstance(opponent, str) and opponent not in BUILT_IN
            return self.heuristics[str(opponent)](seed=seed) if is_heuristic else opponent

        pool = [(seated(opponent), share) for opponent, share in opponents]
        lengths = settings.rounds or [self.rounds if settings.objective == "win" else 1]
        return SelfPlayBatch(num_envs, settings, lengths, pool, **self._table)

    def interfaces(self) -> list[Self]:
        return [self.model_copy(update={"observation": observation}) for observation in OBSERVATIONS]

    def adapted(self, policy: Agent, game: Self) -> Agent:
        vars(policy)["observation"] = self.observation
        return policy

    def spectator_table(self, seed: int, deal: int, names: list[str]) -> TensTable:
        return TensTable(self.engine(1), seed, names, deal)

    @classmethod
    def player_table(cls, seed: int, opponents: list[Entrant]) -> TensTable:
        if not 1 <= len(opponents) < MAX_SEATS:
            raise TallyError(f"choose from 1 to {MAX_SEATS - 1} opponents")
        names = ["You", *(opponent.name for opponent in opponents)]
        return TensTable(cls.with_seats(len(names)).engine(1), seed, names, viewer=0)
