"""The settings of a training run."""

from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, Field, JsonValue, model_validator

from tally_agents.core.schema import Model, Version, Whole, typed

Count = Annotated[Whole, Field(ge=1, le=10**12)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Arguments = Annotated[dict[str, JsonValue], AfterValidator(typed)]  # for a user's own class


class PolicySettings(Model):
    kind: str = "mlp"
    layers: list[Annotated[Whole, Field(ge=1, le=2048)]] = Field(default=[128, 128], min_length=1, max_length=8)
    activation: Literal["relu", "tanh", "silu"] = "relu"
    args: Arguments = Field(default={})


class PPOSettings(Model):
    n_steps: Count = 16
    batch_size: Annotated[Count, Field(ge=2)] = 1024
    n_epochs: Count = 2
    learning_rate: Positive = 1e-3
    final_learning_rate: Annotated[float, Field(ge=0)] = 0.0
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    clip_range: Positive = 0.2
    ent_coef: Annotated[float, Field(ge=0)] = 0.01
    final_ent_coef: Annotated[float, Field(ge=0)] = 0.0
    vf_coef: Annotated[float, Field(ge=0)] = 0.5
    max_grad_norm: Positive = 0.5
    reward_scale: Positive = 0.01
    prune_below: Annotated[float, Field(ge=0, le=0.01)] = 0.0  # an update leaves out actions with less chance


class DQNSettings(Model):
    n_steps: Count = 4  # of every game, in each update
    gradient_steps: Count = 4  # in each update
    batch_size: Count = 512
    buffer_size: Count = 100_000
    learning_rate: Positive = 1e-3
    final_learning_rate: Annotated[float, Field(ge=0)] = 0.0
    gamma: Share = 1.0
    tau: Annotated[Share, Field(gt=0)] = 0.25  # how far the target network moves to the network after each update
    exploration: Share = 0.3  # the chance of a random legal action
    final_exploration: Share = 0.02
    exploration_fraction: Annotated[Share, Field(gt=0)] = 0.5  # the share of the run over which that chance falls
    max_grad_norm: Positive = 10.0
    reward_scale: Positive = 0.01


class EvaluationSettings(Model):
    every: Count = 500_000
    games: Annotated[Count, Field(ge=2)] = 5_000
    against: str | None = None
    keep: bool = False


class SelfPlaySettings(Model):
    table_sizes: list[Whole] = Field(default=[2, 4, 6], min_length=1)
    opponents: dict[str, Positive] = Field(default={"current": 1, "snapshots": 1, "greedy": 1}, min_length=1)
    snapshot_every: Count = 500_000
    pool_size: Annotated[Whole, Field(ge=1, le=100)] = 8
    objective: Literal["margin", "win"] = "margin"
    rounds: list[Whole] | None = Field(default=None, min_length=1)  # by default 1, or env.rounds to win


class Config(Model):
    """The form of the settings. Whether they suit their game is checked by `Game.checked_config`."""

    version: Version = 1
    game: str = "fifteen"
    env: dict[str, Any] = Field(default={})
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    device: str = "auto"
    threads: Annotated[Whole, Field(ge=1, le=256)] = 1
    total_timesteps: Count = 1_000_000
    n_envs: Count = 512
    init: str | None = None
    policy: PolicySettings = PolicySettings()
    masking: bool = True
    illegal_penalty: Annotated[float, Field(ge=0)] = 0.0
    algorithm: str = "ppo"
    algorithm_args: Arguments = Field(default={})
    ppo: PPOSettings = PPOSettings()
    dqn: DQNSettings | None = None
    evaluation: EvaluationSettings = EvaluationSettings()
    self_play: SelfPlaySettings | None = None

    @model_validator(mode="after")
    def _whole_minibatches(self) -> Self:
        if (rollout := self.n_envs * self.ppo.n_steps) % self.ppo.batch_size == 1:
            raise ValueError(f"ppo.batch_size leaves one step of n_envs * ppo.n_steps = {rollout} on its own")
        return self

    def names(self) -> list[str]:
        """The settings that can name a user's module."""
        opponents = self.self_play.opponents if self.self_play else ()
        return [self.policy.kind, self.algorithm, self.evaluation.against or "", *opponents]

    def in_use(self) -> dict[str, Any]:
        """The settings, without those that are unset or belong to another algorithm."""
        return self.model_dump(exclude={"ppo"} if self.algorithm == "dqn" else set(), exclude_none=True)

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.in_use(), sort_keys=False)
