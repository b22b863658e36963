"""Tally Fifteen, for the trainer, the evaluator and the browser."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from tally_agents.core.agents import RandomAgent
from tally_agents.core.built_ins import BuiltIn, BuiltIns
from tally_agents.core.game import Game
from tally_agents.core.policies import STOCK_KINDS, Policies, PolicyKind
from tally_agents.core.schema import Whole
from tally_agents.core.scoring import STALLS, Rate, Scoring
from tally_agents.core.training import Training, Values
from tally_agents.errors import TallyError
from tally_agents.games.fifteen.arena import FifteenArena
from tally_agents.games.fifteen.heuristics import Careful, Greedy, TensFirst
from tally_agents.games.fifteen.lookahead import Lookahead
from tally_agents.games.fifteen.modes import SlotAgent
from tally_agents.games.fifteen.optima import OPTIMA
from tally_agents.games.fifteen.players import ValueAgent
from tally_agents.games.fifteen.reference import answers, has_reference
from tally_agents.games.fifteen.table import FifteenTable
from tally_env.core.players import Abilities
from tally_env.core.types import Agent
from tally_env.fifteen.batch import FifteenBatch, checked_variant
from tally_env.fifteen.observation import OBSERVATIONS
from tally_env.fifteen.rules import ACTION_MODES, TRUNCATED
from tally_env.fifteen.text import FifteenWording

HERE = Path(__file__).parent
NETWORKS = "tally_agents.games.fifteen.networks"
PLAYERS = "tally_agents.games.fifteen.players"
GROUP_MODE, DEFAULT_VIEW = {"action_mode": "group"}, {"observation": "default"}
KINDS = STOCK_KINDS | {
    "lstm": replace(STOCK_KINDS["lstm"], needs=GROUP_MODE),
    "afterstate": PolicyKind(
        f"{NETWORKS}:AfterstateNetwork", f"{PLAYERS}:AfterstateAgent", GROUP_MODE | DEFAULT_VIEW, needs_masks=True
    ),
    "tap": PolicyKind(f"{NETWORKS}:TapNetwork", f"{PLAYERS}:TapAgent", {"action_mode": "tap"}),
}
RATES = {
    "bonus_rate": Rate("Bonus", lambda games: games["drawn"] == games["pack"], "the deck ran out, which pays a bonus"),
    STALLS: Rate(
        "Stalled", lambda games: games["status"] == TRUNCATED, "it made 100 moves in a row that cleared nothing"
    ),
}
SWING = 600  # a game that gets stuck early loses the bonus, and the points of its last moves


class Fifteen(Game):
    action_mode: Literal["group", "subset", "tap"] = "group"
    board_size: Whole = 16
    suits: Whole = 4
    observation: Literal["default", "board"] = "default"

    name = "fifteen"
    title = "Tally Fifteen"
    env_id = "TallyFifteen-v0"
    interface: ClassVar = {**Game.interface, "action_mode": ACTION_MODES, "observation": OBSERVATIONS}
    built_ins = BuiltIns(
        {
            "random": BuiltIn(RandomAgent),
            "greedy": BuiltIn(Greedy),
            "careful": BuiltIn(Careful),
            "tens-first": BuiltIn(TensFirst),
            "lookahead": BuiltIn(Lookahead, is_search=True),
            "ppo": BuiltIn(checkpoint=HERE / "ppo.safetensors"),
            "td": BuiltIn(checkpoint=HERE / "td.safetensors"),
            "distilled": BuiltIn(checkpoint=HERE / "distilled.safetensors"),
        }
    )
    table = FifteenTable
    wording = FifteenWording()

    @model_validator(mode="after")
    def _playable(self) -> Self:
        checked_variant(self.board_size, self.suits)
        return self

    def engine(self, num_envs: int, device: str | None = None) -> FifteenBatch:
        return FifteenBatch(num_envs, self.action_mode, self.board_size, self.suits, self.observation, device=device)

    @property
    def scoring(self) -> Scoring:
        scoring = Scoring(OPTIMA.get((self.board_size, self.suits)), SWING, RATES)
        if has_reference(**self.options):
            return replace(scoring, diagnostics={"regret": lambda entrant: float(answers(entrant, self).losses.mean())})
        return replace(
            scoring, remark="no regret is logged, as this variant is slow to solve; grade the run afterwards"
        )

    @property
    def training(self) -> Training:
        gpu_engine = None if self.action_mode == "subset" else self.engine
        values = (
            Values(FifteenArena, ValueAgent) if (self.action_mode, self.observation) == ("group", "default") else None
        )
        return Training(self.engine, gpu_engine, values=values)

    @property
    def policies(self) -> Policies:
        return Policies(KINDS, self.observation, self._choosing_groups)

    def _choosing_groups(self, policy: Agent, game: Self, samples: bool) -> Agent:
        if self.action_mode == "group":
            return policy
        if game.board_size != self.board_size:
            raise TallyError(f"picks from {self.board_size} slots, not {game.board_size}")
        if Abilities.of(policy).remembers or self.observation == "board":
            reason = "sees the board alone" if self.observation == "board" else "keeps a memory"
            raise TallyError(f"{reason}, and can be played only in group mode, not in {self.action_mode} mode")
        return SlotAgent(policy.act, self.action_mode, game.board_size, game.suits, samples)
