"""Describes Tens to the trainer, the evaluator and the browser: its options, built-in agents and policy kinds."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from tally_agents.core.agents import RandomAgent
from tally_agents.core.built_ins import BuiltIn, BuiltIns
from tally_agents.core.game import TurnGame
from tally_agents.core.policies import GENERAL_KINDS, Need, Policies, PolicyKind
from tally_agents.core.schema import Whole
from tally_agents.core.training import AfterstateSupport, Training
from tally_agents.games.tens.agents.heuristics import Expert, Greedy, Hoarder
from tally_agents.games.tens.cards_network.score_features import BASE
from tally_agents.games.tens.champion_network.afterstate_env import TensAfterstateEnv
from tally_agents.games.tens.champion_network.agent import WinProbabilityAgent
from tally_agents.games.tens.champion_network.policy_agent import TurnPolicyAgent
from tally_agents.games.tens.search.algorithm import Search
from tally_agents.games.tens.search.settings import CHAMPION_SEARCH, EXPERT_SEARCH, MASTER_SEARCH
from tally_agents.games.tens.self_play import TensSelfPlay
from tally_agents.games.tens.web.table import TensTable
from tally_env.tens import TensBatch
from tally_env.tens.engine import TensRules
from tally_env.tens.history import OBSERVATIONS
from tally_env.tens.rules import MAX_ROUNDS, MAX_SEATS, MAX_TURNS, REWARDS
from tally_env.tens.text import TensWording

WEIGHTS = Path(__file__).parent / "weights"
# A policy kind names its classes in strings, so that torch is imported only for training.
NETWORKS = "tally_agents.games.tens.cards_network.torch_networks"
AGENTS = "tally_agents.games.tens.cards_network.compiled_agents"
DEFAULT_OBSERVATION = Need(lambda game: game.observation == "default", "env.observation 'default'")
# The kinds that torch trains. `champion`'s kind, `afterstate`, is trained inside the engine: see `Tens.training`.
POLICY_KINDS = GENERAL_KINDS | {
    "mlp": replace(GENERAL_KINDS["mlp"], agent=f"{AGENTS}:SeatedMLPAgent"),
    "cards": PolicyKind(f"{NETWORKS}:CardsNetwork", f"{AGENTS}:CardsAgent", [DEFAULT_OBSERVATION], needs_masks=True),
    "expert-cards": PolicyKind(
        f"{NETWORKS}:ExpertCardsNetwork", f"{AGENTS}:ExpertCardsAgent", [DEFAULT_OBSERVATION], needs_masks=True
    ),
    "standings": PolicyKind(
        f"{NETWORKS}:StandingsNetwork",
        f"{AGENTS}:StandingsAgent",
        [DEFAULT_OBSERVATION],
        needs_masks=True,
        builds_on=BASE,
    ),
}
# From the weakest to the strongest. Every evaluation includes the heuristics that are not searches.
BUILT_INS = BuiltIns(
    {
        "random": BuiltIn(RandomAgent, description="Plays a legal action chosen uniformly at random."),
        "greedy": BuiltIn(Greedy, description="Goes out if it can, and otherwise lays whatever gains most now."),
        "hoarder": BuiltIn(Hoarder, description="Lays nothing until it can lay all ten cards at once."),
        "expert": BuiltIn(Expert, description="Weighs points against the chance of going out, with tuned weights."),
        "search": BuiltIn(
            partial(Search, EXPERT_SEARCH, Expert()),
            is_search=True,
            description="Rolls out expert's best actions to the end of the round, for points.",
        ),
        "ppo": BuiltIn(
            checkpoint=WEIGHTS / "ppo.safetensors", description="A network trained by PPO in self-play, for points."
        ),
        "master": BuiltIn(
            checkpoint=WEIGHTS / "master.safetensors",
            description="A network trained by PPO in self-play, to win the game.",
        ),
        "master-search": BuiltIn(
            partial(Search, MASTER_SEARCH),
            checkpoint=WEIGHTS / "master.safetensors",
            is_search=True,
            description="Rolls out master's best actions to the end of the round, to win the game.",
        ),
        "champion": BuiltIn(
            checkpoint=WEIGHTS / "champion.safetensors",
            description="A network trained by PPO in self-play, to win the game.",
        ),
        "champion-search": BuiltIn(
            partial(Search, CHAMPION_SEARCH),
            checkpoint=WEIGHTS / "champion.safetensors",
            is_search=True,
            description="Rolls out champion's best actions for one turn of every seat.",
        ),
    }
)


class Tens(TurnGame):
    """Tens with one choice of options. The fields are the keys of a config's `env` section."""

    observation: Literal["default", "history"] = "default"
    num_players: Annotated[Whole, Field(ge=2, le=MAX_SEATS)] = 4
    rounds: Annotated[Whole, Field(ge=1, le=MAX_ROUNDS)] = 10
    max_turns: Annotated[Whole, Field(ge=1, le=MAX_TURNS)] = 40
    stack_bonuses: bool = False

    name = "tens"
    title = "Tens"
    env_id = "Tens-v1"
    interface: ClassVar = {**TurnGame.interface, "reward": REWARDS, "opponents": (), "observation": OBSERVATIONS}
    always_shown = ("num_players",)
    built_ins = BUILT_INS
    table = TensTable
    wording = TensWording()

    @property
    def rules(self) -> TensRules:
        return TensRules(**self.model_dump())

    def engine(self, num_envs: int) -> TensBatch:
        return TensBatch(num_envs, **self.model_dump())

    @property
    def seats(self) -> int:
        return self.num_players

    @classmethod
    def with_seats(cls, seats: int) -> Self:
        return cls.with_rules({"num_players": seats})

    @property
    def training(self) -> Training:
        afterstates = None
        if self.observation == "default":  # the afterstates' features are computed from that observation
            afterstates = AfterstateSupport(TensAfterstateEnv, WinProbabilityAgent, TurnPolicyAgent)
        return Training(self.against_default_opponent, self_play=TensSelfPlay(self.rules), afterstates=afterstates)

    @property
    def policies(self) -> Policies:
        return Policies(POLICY_KINDS, self.observation)
