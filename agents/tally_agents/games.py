"""What the trainer and the evaluator know about each game. A new game starts here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tally_agents.agent import Agent, RandomAgent
from tally_agents.errors import TallyError, suggest
from tally_agents.fifteen import heuristics as fifteen
from tally_agents.fifteen.lookahead import Lookahead
from tally_agents.schema import Model, Whole, validated
from tally_agents.tens import heuristics as tens
from tally_agents.tens.search import Search
from tally_env.batch import Batch
from tally_env.fifteen.batch import FifteenBatch, checked_variant
from tally_env.tens import TensBatch
from tally_env.tens.rules import MAX_ROUNDS, MAX_SEATS, MAX_TURNS

INTERFACE_OPTIONS = ("action_mode", "on_illegal", "opponents", "render_mode", "reward")
Players = Annotated[Whole, Field(ge=2, le=MAX_SEATS)]


class FifteenOptions(Model):
    action_mode: Literal["group", "subset", "tap"] = "group"
    board_size: Whole = 16
    suits: Whole = 4

    @model_validator(mode="after")
    def _playable(self) -> Self:
        checked_variant(self.board_size, self.suits)
        return self


class TensOptions(Model):
    num_players: Players = 4
    rounds: Annotated[Whole, Field(ge=1, le=MAX_ROUNDS)] = 10
    max_turns: Annotated[Whole, Field(ge=1, le=MAX_TURNS)] = 40
    stack_bonuses: bool = False


@dataclass(frozen=True)
class Game:
    name: str
    title: str
    env_id: str
    merit: str  # what training's evaluations measure
    options: type[Model]
    engine: Callable[..., Batch]  # a batch in which the caller plays every seat
    heuristics: Mapping[str, Callable[..., Agent]]  # each takes `seed`; a search also takes `budget`
    searches: tuple[str, ...]  # the slow heuristics, which play only when named
    trained: tuple[str, ...]  # the checkpoints in the package's `shipped` folder

    @property
    def fast_heuristics(self) -> list[str]:
        return [name for name in self.heuristics if name not in self.searches]

    def checked_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options with their defaults filled in."""
        return validated(self.options, dict(options), self.title).model_dump()

    def table_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options that change the game itself. Agents meet in the default action mode."""
        rules = {key: value for key, value in options.items() if key not in INTERFACE_OPTIONS}
        return {key: value for key, value in self.checked_options(rules).items() if key not in INTERFACE_OPTIONS}


FIFTEEN = Game(
    name="fifteen",
    title="Tally Fifteen",
    env_id="TallyFifteen-v0",
    merit="Mean score",
    options=FifteenOptions,
    engine=FifteenBatch,
    heuristics={
        "random": RandomAgent,
        "greedy": fifteen.Greedy,
        "careful": fifteen.Careful,
        "tens-first": fifteen.TensFirst,
        "lookahead": Lookahead,
    },
    searches=("lookahead",),
    trained=("ppo", "distilled"),
)
TENS = Game(
    name="tens",
    title="Tens",
    env_id="Tens-v0",
    merit="Margin over greedy",
    options=TensOptions,
    engine=TensBatch,
    heuristics={
        "random": RandomAgent,
        "greedy": tens.Greedy,
        "hoarder": tens.Hoarder,
        "expert": tens.Expert,
        "search": Search,
    },
    searches=("search",),
    trained=("ppo",),
)
GAMES = {game.name: game for game in (FIFTEEN, TENS)}


def find_game(name: str) -> Game:
    if name not in GAMES:
        raise TallyError(f"unknown game {name!r}; {suggest(name, GAMES)}")
    return GAMES[name]
