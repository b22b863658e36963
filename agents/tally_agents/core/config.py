"""The settings of a training run, in a form that knows no particular game or algorithm."""

import reprlib
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, JsonValue

from tally_agents.core.schema import Model, Version, Whole, typed
from tally_agents.user_code import REFERENCE

Count = Annotated[Whole, Field(ge=1, le=10**12)]
Share = Annotated[float, Field(ge=0, le=1)]
NotNegative = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Arguments = Annotated[dict[str, JsonValue], BeforeValidator(typed)]  # keyword arguments for a user's class

# Two of the opponents in self-play are the policy itself: as it is now, and as it was earlier in the run.
CURRENT = "current"
SNAPSHOTS = "snapshots"
POLICY_OPPONENTS = (CURRENT, SNAPSHOTS)


class PolicySettings(Model):
    """The section `policy` of a config."""

    kind: str = "mlp"  # a key of the game's `Policies.kinds`, or a user's `module:Class`
    layers: list[Annotated[Whole, Field(ge=1, le=2048)]] = Field(default=[128, 128], min_length=1, max_length=8)
    activation: Literal["relu", "tanh", "silu"] = "relu"
    args: Arguments = Field(default={})
    normalize: bool = False  # standardise the observations by running statistics, which the checkpoint keeps
    frame_stack: Annotated[Whole, Field(ge=1, le=256)] = 1  # how many of its latest observations the network is given
    freeze: list[str] = Field(default=[])  # patterns of the names of parameters that training leaves alone

    @property
    def preprocesses(self) -> bool:
        """Whether the network is given something other than the game's own observation."""
        return self.normalize or self.frame_stack > 1

    @property
    def design(self) -> Self:
        """The network's architecture: these settings without `freeze`, which affects only training."""
        return self.model_copy(update={"freeze": []})


class EvaluationSettings(Model):
    """The section `evaluation` of a config: how the policy is evaluated while it trains."""

    every: Count = 500_000  # time steps
    games: Annotated[Count, Field(ge=2)] = 5_000
    against: str | None = None  # the agent in the other seats; by default the game's default opponent
    keep: bool = False  # whether to keep a checkpoint from every evaluation


class SelfPlaySettings(Model):
    """The section `self_play` of a config."""

    table_sizes: list[Whole] | None = Field(default=None, min_length=1)  # the game fills in its default
    # Each opponent's share of the seats. If the user gives none, the game's default opponent is added to these.
    opponents: dict[str, Positive] = Field(default={CURRENT: 1, SNAPSHOTS: 1}, min_length=1)
    snapshot_every: Count = 500_000  # time steps
    pool_size: Annotated[Whole, Field(ge=1, le=100)] = 8  # the number of snapshots that are kept
    objective: Literal["margin", "win"] = "margin"
    seats: Literal["one", "all"] = "one"  # with `all`, the learner also plays every seat that draws `current`
    shaping: bool = True  # false gives the game's own reward
    rounds: list[Whole] | None = Field(default=None, min_length=1)  # by default 1, or env.rounds to win
    max_turns: list[Whole] | None = Field(default=None, min_length=1)  # by default env.max_turns
    stack_bonuses: list[bool] | None = Field(default=None, min_length=1)  # by default env.stack_bonuses

    @property
    def fixed_opponents(self) -> list[str]:
        """The names of the opponents that are not the policy itself."""
        return [name for name in self.opponents if name not in POLICY_OPPONENTS]


def _as_wrapper(entry: Any) -> Any:
    """Give an entry of `wrappers` the form `{"module:Class": arguments}`."""
    if isinstance(entry, str):
        entry = {entry: None}
    if not (isinstance(entry, dict) and len(entry) == 1 and REFERENCE.fullmatch(str(*entry))):
        raise ValueError(f"should be module:Class, or {{module:Class: {{arguments}}}}, not {reprlib.repr(entry)}")
    return {str(name): {} if arguments is None else arguments for name, arguments in entry.items()}


class Config(Model):
    """The settings that every run has.

    `api.configs` extends this class with the default game, the default algorithm, and a section for each built-in
    algorithm. Its `load_config` is the way to get a config that has been checked and has every default filled in.
    """

    version: Version = 1
    game: str
    env: dict[str, Any] = Field(default={})  # the game's options
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    device: str = "cpu"
    threads: Annotated[Whole, Field(ge=1, le=256)] = 1
    total_timesteps: Count = 1_000_000
    n_envs: Count = 512
    init: str | None = None  # the agent whose weights a warm start begins from
    policy: PolicySettings = PolicySettings()
    masking: bool = True
    # Where an action is a vector of bits: one choice among the vectors that the mask lists, or a choice for each bit.
    # By default that follows `masking`. It is left unset for any other action space.
    action_distribution: Literal["categorical", "bernoulli"] | None = None
    illegal_penalty: NotNegative = 0.0
    algorithm: str
    algorithm_args: Arguments = Field(default={})
    wrappers: list[Annotated[dict[str, Arguments], BeforeValidator(_as_wrapper)]] = Field(default=[])  # innermost first
    evaluation: EvaluationSettings = EvaluationSettings()
    self_play: SelfPlaySettings | None = None

    @property
    def names_a_gpu(self) -> bool:
        """Whether `device` asks for one of torch's accelerators, such as `cuda` or `mps`."""
        return self.device.partition(":")[0] not in ("auto", "cpu")

    @property
    def plays_to_win(self) -> bool:
        """Whether the run maximizes its probability of winning, rather than its points."""
        return bool(self.self_play and self.self_play.objective == "win")

    @property
    def plays_every_seat(self) -> bool:
        """Whether the learner plays several seats of a game, so that its rewards have a column for each seat."""
        return bool(self.self_play and self.self_play.seats == "all")

    @property
    def algorithm_section(self) -> str:
        """The key under which the algorithm's settings are. For a user's own learner, the config has no such key."""
        return self.algorithm

    def in_use(self) -> dict[str, Any]:
        """Return the settings as they are stored: without those that are None, or that belong to another algorithm."""
        sections = type(self).model_fields.keys() - Config.model_fields.keys()
        is_built_in = self.algorithm_section in sections
        unused = sections - {self.algorithm_section} if is_built_in else set()  # a user's learner may read any section
        return self.model_dump(exclude=unused, exclude_none=True)

    def to_yaml(self) -> str:
        """Return the text of a config file that reads back as this config."""
        return yaml.dump(self.in_use(), Dumper=_Dumper, sort_keys=False)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> Any:
        """Put quotes around text that would otherwise be read back as a number or a boolean."""
        stays_text = typed(text, str) == text
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if stays_text else "'")


_Dumper.add_representer(str, _Dumper.represent_text)
