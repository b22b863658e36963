"""Tally Fifteen, for the trainer, the evaluator and the browser."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from tally_agents.core.agents import Entrant, RandomAgent
from tally_agents.core.game import Game, PolicyKind, Rate, Source
from tally_agents.core.schema import Whole
from tally_agents.errors import TallyError
from tally_agents.games.fifteen.heuristics import Careful, Greedy, TensFirst
from tally_agents.games.fifteen.lookahead import Lookahead
from tally_agents.games.fifteen.modes import SlotAgent
from tally_agents.games.fifteen.optima import OPTIMA
from tally_agents.games.fifteen.reference import regrets
from tally_agents.games.fifteen.solver import solution
from tally_agents.games.fifteen.table import FifteenTable
from tally_env.core.players import remembers
from tally_env.core.types import Agent
from tally_env.fifteen.batch import FifteenBatch, checked_variant
from tally_env.fifteen.rules import ACTION_MODES

HERE = Path(__file__).parent
NETWORKS = "tally_agents.games.fifteen.networks"


class Fifteen(Game):
    action_mode: Literal["group", "subset", "tap"] = "group"
    board_size: Whole = 16
    suits: Whole = 4

    name = "fifteen"
    title = "Tally Fifteen"
    env_id = "TallyFifteen-v0"
    heuristics: ClassVar = {
        "random": RandomAgent,
        "greedy": Greedy,
        "careful": Careful,
        "tens-first": TensFirst,
        "lookahead": Lookahead,
    }
    searches = ("lookahead",)
    trained: ClassVar = {"ppo": HERE / "ppo.safetensors", "distilled": HERE / "distilled.safetensors"}
    policies: ClassVar = {
        **Game.policies,
        "afterstate": PolicyKind(f"{NETWORKS}:AfterstateNetwork", {"action_mode": "group"}, needs_masks=True),
        "tap": PolicyKind(f"{NETWORKS}:TapNetwork", {"action_mode": "tap"}),
    }
    interface: ClassVar = {**Game.interface, "action_mode": ACTION_MODES}
    swing = 600  # a game that gets stuck early loses the bonus, and the points of its last moves
    rates: ClassVar = {"bonus_rate": Rate("Bonus", lambda games: games["drawn"] == games["pack"])}

    @model_validator(mode="after")
    def _playable(self) -> Self:
        checked_variant(self.board_size, self.suits)
        return self

    def engine(self, num_envs: int) -> FifteenBatch:
        return FifteenBatch(num_envs, self.action_mode, self.board_size, self.suits)

    @property
    def optimum(self) -> float | None:
        return OPTIMA.get((self.board_size, self.suits))

    @classmethod
    def agent_names(cls) -> list[str]:
        return [*super().agent_names(), "optimal"]

    @classmethod
    def find_agent(cls, spec: str | Path) -> Source | None:
        """`optimal`, `optimal@DIR`, or the folder of a saved solution."""
        folder = solution.folder_of(spec)
        if spec != "optimal" and folder is None:
            return None

        def build(game: Game, seed: int) -> Agent:
            if not isinstance(game, Fifteen):
                raise TallyError(f"{spec} plays {cls.title}, not {game.title}")
            variant = (game.board_size, game.suits)
            return solution.saved(folder, *variant) if folder else solution.solved_now(*variant)

        if folder is None:
            return Source(build)
        return Source(build, cls.with_rules(solution.read_manifest(folder).model_dump(include={"board_size", "suits"})))

    def diagnostics(self) -> Mapping[str, Callable[[Entrant], float]]:
        is_standard = self.options == Fifteen().options
        return {"regret": lambda entrant: float(regrets(entrant).mean())} if is_standard else {}

    def interfaces(self) -> list[Self]:
        return [self.model_copy(update={"action_mode": mode}) for mode in ACTION_MODES]

    def adapted(self, policy: Agent, game: Self) -> Agent:
        if self.action_mode == "group":
            return policy
        if game.board_size != self.board_size:
            raise TallyError(f"picks from {self.board_size} slots, not {game.board_size}")
        if remembers(policy):
            raise TallyError(f"keeps a memory, and can be played only in group mode, not in {self.action_mode} mode")
        return SlotAgent(policy.act, self.action_mode, game.board_size, game.suits)

    def spectator_table(self, seed: int, deal: int, names: list[str]) -> FifteenTable:
        return FifteenTable(self, self.engine(1), seed, deal)

    @classmethod
    def player_table(cls, seed: int, opponents: list[Entrant]) -> FifteenTable:
        return FifteenTable(cls(), cls(action_mode="tap").engine(1), seed)
