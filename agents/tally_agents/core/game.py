"""What the trainer, the evaluator and the browser know of a game."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from tally_agents.core.agents import Entrant
from tally_agents.core.config import Config, PolicySettings, SelfPlaySettings
from tally_agents.core.imports import REFERENCE, imported, require_arguments
from tally_agents.core.schema import Model, validated
from tally_agents.core.table import Table
from tally_agents.errors import TallyError, suggest
from tally_env.core.batch import RENDER_MODES, Batch
from tally_env.core.types import Agent, Array

if TYPE_CHECKING:
    from tally_agents.networks.network import Network


@dataclass(frozen=True)
class PolicyKind:
    network: str  # `module:Class`, so that torch is imported only when a network is built
    needs: Mapping[str, Any] = field(default_factory=dict)  # options that the game must have
    needs_masks: bool = False  # it can only score legal actions
    host_only: bool = False  # its inputs cannot be worked out on a GPU
    builds_on: PolicySettings | None = None  # another policy that `init` may be, whose weights it takes over


@dataclass(frozen=True)
class Rate:
    """A share of games that evaluations report beside the score."""

    heading: str
    happened: Callable[[Array], Array]  # from the records of finished games to a boolean for each


@dataclass(frozen=True)
class Source:
    """An agent's name or path, resolved."""

    build: Callable[["Game", int], Agent]  # from the game to play, and a seed
    made_for: "Game | None" = None  # the game and options that it was trained on or solved for
    run: Path | None = None  # its run folder
    is_policy: bool = False  # whether it has a distribution over actions, which can be sampled


class Game(Model):
    """A game with its options chosen: a subclass's fields are the options. Only `engine` has no default."""

    name: ClassVar[str]
    title: ClassVar[str]
    env_id: ClassVar[str]
    heuristics: ClassVar[Mapping[str, Callable[..., Agent]]]  # weakest first; each takes `seed`
    searches: ClassVar[tuple[str, ...]] = ()  # the slow heuristics: they take `budget`, and play only when named
    trained: ClassVar[Mapping[str, Path]] = {}  # the shipped checkpoints, weakest first
    # Searches on top of a shipped agent: its name, and the `module:Class` that takes it, `seed` and `budget`.
    trained_searches: ClassVar[Mapping[str, tuple[str, str]]] = {}
    policies: ClassVar[Mapping[str, PolicyKind]] = {"mlp": PolicyKind("tally_agents.networks.mlp:MLP")}
    rates: ClassVar[Mapping[str, Rate]] = {}
    # The environment's options that leave the rules alone, each with its choices, the default first.
    interface: ClassVar[Mapping[str, tuple[str | None, ...]]] = {
        "on_illegal": ("ignore", "raise"),
        "render_mode": (None, *RENDER_MODES),
    }
    swing: ClassVar[float] = 0  # points that one rare event can move a game's result by; see `statistics.estimate`
    always_shown: ClassVar[tuple[str, ...]] = ()  # options that a title gives even at their defaults
    yardstick: ClassVar[str] = "greedy"  # the heuristic that fills the other seats unless an agent is named

    @abstractmethod
    def engine(self, num_envs: int) -> Batch:
        """A batch in which the caller plays every seat."""

    @property
    def seats(self) -> int:
        return 1

    @property
    def optimum(self) -> float | None:
        """The mean score of perfect play, if it is known."""
        return None

    @property
    def options(self) -> dict[str, Any]:
        """The options that change the rules."""
        return self.model_dump(exclude=set(self.interface))

    @property
    def description(self) -> str:
        """The title, and the options that a reader would not assume."""
        assumed = {key: value for key, value in type(self)().options.items() if key not in self.always_shown}
        shown = (f"{key} {value}" for key, value in self.options.items() if value != assumed.get(key))
        return ", ".join([self.title, *shown])

    @classmethod
    def with_rules(cls, options: Mapping[str, Any]) -> Self:
        """The game with these rules and the default interface, which is where agents meet."""
        return validated(cls, {key: options[key] for key in options if key not in cls.interface}, cls.title)

    @classmethod
    def check_interface(cls, options: Mapping[str, Any]) -> None:
        for key, choices in cls.interface.items():
            if key in options and choices and not any(options[key] is c or str(options[key]) == c for c in choices):
                raise TallyError(f"{key}: {options[key]!r} is not a choice; {suggest(options[key], map(str, choices))}")

    @classmethod
    def with_seats(cls, seats: int) -> Self:
        """The standard game for so many players."""
        if seats != 1:
            raise TallyError(f"{cls.title} has one player")
        return cls()

    @classmethod
    def fast_heuristics(cls) -> list[str]:
        return [name for name in cls.heuristics if name not in cls.searches]

    @classmethod
    def built_in_names(cls, with_torch: bool = True) -> list[str]:
        """Weakest first."""
        return [*cls.heuristics, *cls.trained, *cls.trained_searches] if with_torch else list(cls.heuristics)

    @classmethod
    def agent_names(cls) -> list[str]:
        """Those, and any that `find_agent` knows."""
        return cls.built_in_names()

    @classmethod
    def find_agent(cls, spec: str | Path) -> Source | None:
        """An agent of a kind that only this game has, if `spec` names one."""
        return None

    # Training

    def checked_config(self, config: Config) -> Config:
        """The config with the game's options filled in, if it suits the game."""
        self._check_policy(config.policy, config.masking)
        if config.evaluation.against and self.seats == 1:
            raise TallyError(f"evaluation.against needs opponents, and {self.title} has one player")
        if config.self_play:
            self.check_self_play(config.self_play)
        return config.model_copy(update={"env": self.model_dump()})

    def _check_policy(self, policy: PolicySettings, masking: bool) -> None:
        kind = policy.kind
        if REFERENCE.fullmatch(kind):
            if policy != PolicySettings(kind=kind, args=policy.args):
                raise TallyError(f"policy.layers and policy.activation do not reach {kind}: use policy.args")
            return
        if kind not in self.policies:
            choices = suggest(kind, [*self.policies, "module:Class"])
            raise TallyError(f"policy.kind: {kind!r} is not a choice for {self.name}; {choices}")
        if policy.args:
            raise TallyError(f"policy.args are for a network of your own, and policy.kind is {kind!r}")
        if self.policies[kind].needs_masks and not masking:
            raise TallyError(f"policy.kind {kind!r} scores legal actions alone, so it needs masking; 'mlp' does not")
        for option, value in self.policies[kind].needs.items():
            if getattr(self, option) != value:
                raise TallyError(f"policy.kind {kind!r} needs env.{option} {value!r}; 'mlp' suits any game")

    def check_self_play(self, settings: SelfPlaySettings) -> None:
        raise TallyError(f"self_play needs opponents, and {self.title} has no self-play")

    def network(self, policy: PolicySettings) -> "Network":
        """This imports a user's own network, so a stored config needs permission first."""
        batch = self.engine(1)
        spaces = (batch.observation_space, batch.action_space)
        if policy.kind in self.policies:
            return resolve_name(self.policies[policy.kind].network)(*spaces, policy.layers, policy.activation)
        from tally_agents.networks.custom import CustomNetwork

        self.require_discrete(f"policy.kind {policy.kind}")
        module = imported(policy.kind)
        require_arguments(policy.kind, module, "observation_size", "num_actions", **policy.args)
        return CustomNetwork(*spaces, policy.kind, partial(module, **policy.args))

    def require_discrete(self, purpose: str) -> None:
        if self.engine(1).action_space.shape:
            raise TallyError(f"{purpose} needs actions that are single numbers: choose another env.action_mode")

    def diagnostics(self) -> Mapping[str, Callable[[Entrant], float]]:
        """More figures for each evaluation during training, by their columns in the log."""
        return {}

    def training_engine(self, num_envs: int) -> Batch:
        """A batch in which the caller plays one seat."""
        return self.engine(num_envs)

    def self_play_engine(
        self, num_envs: int, settings: SelfPlaySettings, opponents: list[tuple[str | Agent, float]], seed: int
    ) -> Batch:
        """The same, against opponents drawn by their shares. A name stands for a heuristic."""
        raise TallyError(f"{self.title} has no self-play")

    def interfaces(self) -> list[Self]:
        """These rules with each way of acting that a policy can be trained in."""
        return [self]

    def adapted(self, policy: Agent, game: Self) -> Agent:
        """A policy that was trained with these options, as an agent for the default observations of `game`."""
        return policy

    # The browser

    def spectator_table(self, seed: int, deal: int, names: list[str]) -> Table:
        raise TallyError(f"{self.title} cannot be shown in the browser")

    @classmethod
    def player_table(cls, seed: int, opponents: list[Entrant]) -> Table:
        raise TallyError(f"{cls.title} cannot be played in the browser")
