"""Describes Tally Fifteen to the trainer, the evaluator and the browser: its options, agents and policy kinds."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from tally_agents.core.agents import NamedAgent, RandomAgent
from tally_agents.core.built_ins import BuiltIn, BuiltIns
from tally_agents.core.game import Game
from tally_agents.core.policies import GENERAL_KINDS, Need, Policies, PolicyKind
from tally_agents.core.schema import Whole
from tally_agents.core.scoring import STALLS, Rate, Scoring
from tally_agents.core.training import AfterstateSupport, Training
from tally_agents.errors import TallyError
from tally_agents.games.fifteen.agents.heuristics import Careful, Greedy, TensFirst
from tally_agents.games.fifteen.agents.lookahead import Lookahead
from tally_agents.games.fifteen.agents.slot_agent import SlotAgent
from tally_agents.games.fifteen.grading.reference import has_quick_reference, mean_regret
from tally_agents.games.fifteen.legal_subsets import LegalSubsetsBatch
from tally_agents.games.fifteen.models.afterstate_env import FifteenAfterstateEnv
from tally_agents.games.fifteen.models.compiled_agents import AfterstateAgent, ValueAgent
from tally_agents.games.fifteen.score_limits import score_limits
from tally_agents.games.fifteen.solver.optima import OPTIMA
from tally_agents.games.fifteen.web.table import FifteenTable
from tally_env.core.players import Abilities
from tally_env.core.types import Agent
from tally_env.fifteen.batch import FifteenBatch, checked_variant
from tally_env.fifteen.observation import OBSERVATIONS
from tally_env.fifteen.rules import ACTION_MODES, TRUNCATED
from tally_env.fifteen.text import FifteenWording

WEIGHTS = Path(__file__).parent / "weights"
# A policy kind names its classes in strings, so that torch is imported only for training.
NETWORKS = "tally_agents.games.fifteen.models.torch_networks"
AGENTS = "tally_agents.games.fifteen.models.compiled_agents"
GROUP_ACTIONS = Need(lambda game: game.policy_chooses_groups, "env.action_mode 'group', or 'subset' with masking")
TAP_ACTIONS = Need(lambda game: game.action_mode == "tap", "env.action_mode 'tap'")
DEFAULT_OBSERVATION = Need(lambda game: game.observation == "default", "env.observation 'default'")
POLICY_KINDS = GENERAL_KINDS | {
    "lstm": replace(GENERAL_KINDS["lstm"], needs=[GROUP_ACTIONS]),
    "afterstate": PolicyKind(
        f"{NETWORKS}:AfterstateNetwork",
        f"{AGENTS}:AfterstateAgent",
        [GROUP_ACTIONS, DEFAULT_OBSERVATION],
        needs_masks=True,
    ),
    "tap": PolicyKind(f"{NETWORKS}:TapNetwork", f"{AGENTS}:TapAgent", [TAP_ACTIONS]),
}
# The events whose share of the games an evaluation reports.
RATES = {
    "bonus_rate": Rate("Bonus", lambda games: games["drawn"] == games["pack"], "the deck ran out, which pays a bonus"),
    STALLS: Rate(
        "Stalled", lambda games: games["status"] == TRUNCATED, "it made 100 moves in a row that cleared nothing"
    ),
}
# From the weakest to the strongest. Every evaluation includes the heuristics that are not searches.
BUILT_INS = BuiltIns(
    {
        "random": BuiltIn(RandomAgent, description="Clears a legal group chosen uniformly at random."),
        "greedy": BuiltIn(Greedy, description="Clears the biggest group."),
        "careful": BuiltIn(
            Careful, description="Clears the biggest group that leaves each ten on the board with cards worth 5."
        ),
        "tens-first": BuiltIn(
            TensFirst, description="Clears the smallest group that holds a ten, or else the smallest."
        ),
        "lookahead": BuiltIn(
            Lookahead, is_search=True, description="Plays out each legal group on 64 shuffles of the unseen cards."
        ),
        "td": BuiltIn(
            checkpoint=WEIGHTS / "td.safetensors", description="A network trained by TD learning on afterstates."
        ),
        "ppo": BuiltIn(checkpoint=WEIGHTS / "ppo.safetensors", description="A network trained by PPO."),
        "distilled": BuiltIn(
            checkpoint=WEIGHTS / "distilled.safetensors", description="A network fitted to the solver's exact values."
        ),
    }
)


class Fifteen(Game):
    """Tally Fifteen with one choice of options. The fields are the keys of a config's `env` section."""

    action_mode: Literal["group", "subset", "tap"] = "group"
    board_size: Whole = 16
    suits: Whole = 4
    observation: Literal["default", "board"] = "default"

    name = "fifteen"
    title = "Tally Fifteen"
    env_id = "TallyFifteen-v0"
    interface: ClassVar = {**Game.interface, "action_mode": ACTION_MODES, "observation": OBSERVATIONS}
    built_ins = BUILT_INS
    table = FifteenTable
    wording = FifteenWording()

    @model_validator(mode="after")
    def _check_variant(self) -> Self:
        checked_variant(self.board_size, self.suits)
        return self

    def engine(self, num_envs: int, device: str | None = None) -> FifteenBatch:
        return FifteenBatch(num_envs, self.action_mode, self.board_size, self.suits, self.observation, device=device)

    @property
    def scoring(self) -> Scoring:
        scoring = Scoring(OPTIMA.get((self.board_size, self.suits)), score_limits(self.suits), RATES)
        if has_quick_reference(**self.options):
            return replace(scoring, diagnostics={"regret": self._mean_regret})
        return replace(
            scoring, remark="no regret is logged, as this variant is slow to solve; grade the run afterwards"
        )

    def _mean_regret(self, named_agent: NamedAgent) -> float:
        """Return the mean points that an agent's moves lose against perfect play, in the reference positions."""
        return mean_regret(named_agent, self)

    @property
    def training(self) -> Training:
        gpu_engine = None if self.action_mode == "subset" else self.engine
        has_afterstates = self.policy_chooses_groups and self.observation == "default"
        afterstates = AfterstateSupport(FifteenAfterstateEnv, ValueAgent, AfterstateAgent) if has_afterstates else None
        return Training(self.engine, gpu_engine, afterstates=afterstates)

    @property
    def policies(self) -> Policies:
        return Policies(POLICY_KINDS, self.observation, self._as_group_mode_agent)

    @property
    def policy_chooses_groups(self) -> bool:
        """Whether a policy's action is one of the 115 groups, rather than a tap or a bit for each card."""
        return self.action_mode == "group"

    def with_categorical_actions(self) -> Game:
        """Return the game as a masked policy plays it. In subset mode, such a policy chooses a row of the mask."""
        return FifteenWithLegalSubsets(**self.model_dump()) if self.action_mode == "subset" else self

    def _as_group_mode_agent(self, policy: Agent, game: Self, samples: bool) -> Agent:
        """Adapt a policy that was trained with these options to play `game` in group mode, as all evaluations do."""
        if self.policy_chooses_groups:
            return policy
        if game.board_size != self.board_size:
            raise TallyError(f"picks from {self.board_size} slots, not {game.board_size}")
        if Abilities.of(policy).remembers or self.observation == "board":
            reason = "sees the board alone" if self.observation == "board" else "keeps a memory"
            raise TallyError(f"{reason}, and can be played only in group mode, not in {self.action_mode} mode")
        return SlotAgent(policy.act, self.action_mode, game.board_size, game.suits, samples)


class FifteenWithLegalSubsets(Fifteen):
    """Subset mode, for a policy that chooses among the legal subsets."""

    @classmethod
    def with_rules(cls, options: Mapping[str, Any]) -> Any:
        """Return a plain `Fifteen` with these rules, because agents are always evaluated in group mode."""
        return Fifteen.with_rules(options)

    def engine(self, num_envs: int, device: str | None = None) -> FifteenBatch:
        return LegalSubsetsBatch(num_envs, self.board_size, self.suits, self.observation)

    @property
    def policy_chooses_groups(self) -> bool:
        """Row g of the mask is the subset that group g takes, so to choose a row is to choose a group."""
        return True
