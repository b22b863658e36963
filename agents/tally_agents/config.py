"""The settings of a training run."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from tally_agents.errors import suggest
from tally_agents.games import GAMES, TENS, Players
from tally_agents.schema import Model, Whole, validated
from tally_agents.settings_files import read_settings, with_changes

Count = Annotated[Whole, Field(ge=1, le=10**12)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Version = Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == "1" else value)]

# The game and action mode that each structured policy is built for.
POLICY_HOMES = {
    "afterstate": ("fifteen", "group"),
    "tap": ("fifteen", "tap"),
    "cards": ("tens", "group"),
    "expert-cards": ("tens", "group"),
}


class Policy(Model):
    kind: Literal["mlp", "afterstate", "tap", "cards", "expert-cards"] = "mlp"
    layers: list[Annotated[Whole, Field(ge=1, le=2048)]] = Field(default=[128, 128], min_length=1, max_length=8)
    activation: Literal["relu", "tanh", "silu"] = "relu"


class PPO(Model):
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


class Evaluation(Model):
    every: Count = 500_000
    games: Annotated[Count, Field(ge=2)] = 5_000


class SelfPlay(Model):
    table_sizes: list[Players] = Field(default=[2, 4, 6], min_length=1)
    opponents: dict[str, Positive] = Field(default={"current": 1, "snapshots": 1, "greedy": 1}, min_length=1)
    snapshot_every: Count = 500_000
    pool_size: Annotated[Whole, Field(ge=1, le=100)] = 8

    @field_validator("opponents")
    @classmethod
    def _known_opponents(cls, shares: dict[str, float]) -> dict[str, float]:
        choices = ["current", "snapshots", *TENS.heuristics]
        for name in shares.keys() - choices:
            raise ValueError(f"{name!r} is not a choice; {suggest(name, choices)}")
        return shares


class Config(Model):
    version: Version = 1
    game: str = "fifteen"
    env: dict[str, Any] = Field(default={}, validate_default=True)
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    device: str = "auto"
    threads: Annotated[Whole, Field(ge=1, le=256)] = 1
    total_timesteps: Count = 1_000_000
    n_envs: Count = 512
    policy: Policy = Policy()
    ppo: PPO = PPO()
    evaluation: Evaluation = Evaluation()
    self_play: SelfPlay | None = None

    @field_validator("game")
    @classmethod
    def _known_game(cls, name: str) -> str:
        if name not in GAMES:
            raise ValueError(f"{name!r} is not a choice; {suggest(name, GAMES)}")
        return name

    @field_validator("env")
    @classmethod
    def _game_options(cls, env: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return validated(GAMES[info.data["game"]].options, env).model_dump() if "game" in info.data else env

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        game, mode = POLICY_HOMES.get(self.policy.kind, (self.game, self.action_mode))
        if (game, mode) != (self.game, self.action_mode):
            raise ValueError(f"policy.kind {self.policy.kind!r} is for {game} in {mode} mode; 'mlp' suits any game")
        if self.self_play and self.game != TENS.name:
            raise ValueError(f"self_play is for tens, not {self.game}")
        if (rollout := self.n_envs * self.ppo.n_steps) % self.ppo.batch_size == 1:
            raise ValueError(f"ppo.batch_size leaves one step of n_envs * ppo.n_steps = {rollout} on its own")
        return self

    @property
    def action_mode(self) -> str:
        return self.env.get("action_mode", "group")

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(exclude_none=True), sort_keys=False)


def load_config(source: str | Path | dict[str, Any], changes: dict[str, Any] | None = None) -> Config:
    """The config in a file, under a shipped name or in a dict, with some dotted keys replaced."""
    if isinstance(source, dict):
        return validated(Config, with_changes(source, changes or {}), "config")
    return validated(Config, with_changes(read_settings(source), changes or {}), source)
