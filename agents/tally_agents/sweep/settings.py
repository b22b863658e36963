"""The settings of a sweep."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tally_agents.api.configs import load_config
from tally_agents.api.loading import NO_TRUST, Trust
from tally_agents.api.plans import with_init
from tally_agents.core.config import Config, Count, Share
from tally_agents.core.schema import Model, Version, Whole, validated
from tally_agents.errors import TallyError
from tally_agents.storage.files import user_path
from tally_agents.storage.settings import earlier_editions, find_settings, flattened, read_settings

Few = Annotated[Whole, Field(ge=1, le=10_000)]


class Dimension(Model):
    """A list of choices, or a range. A range is of whole numbers where the setting is."""

    choices: list[Any] = Field(default=[])
    low: float | None = None
    high: float | None = None
    log: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.choices and self.low is None and self.high is None:
            return self
        if self.choices or self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("give either choices, or a low below a high")
        if self.log and self.low <= 0:
            raise ValueError("a log range must lie above 0")
        return self


class Settings(Model):
    version: Version = 1
    base: str  # a training config: a path from this file's folder, or a shipped name
    set: dict[str, Any] = Field(default={})  # changes to it, by dotted key, in every trial
    space: dict[str, Dimension] = Field(default={})  # without one, the sweep only runs seeds
    trials: Few = 12
    grace: Annotated[Share, Field(gt=0)] = 0.25  # the share of its steps before which no trial is stopped
    finalists: Few = 3
    seeds: Few = 5
    games: Annotated[Count, Field(ge=2)] = 20_000
    gpus_per_trial: Annotated[float, Field(ge=0)] = 0


def bases(source: str | Path, settings: Settings, trust: Trust) -> Iterator[Config]:
    """The sweep's base config, and then what it was in earlier releases. Each is loaded only if it is asked for."""
    beside = find_settings(source).parent / user_path(settings.base)
    name = beside if beside.is_file() else settings.base
    for edition in (name, *earlier_editions(name)):
        yield with_init(load_config(edition, flattened(settings.set)), trust)[0]


def load_settings(source: str | Path, trust: Trust = NO_TRUST) -> tuple[Settings, Iterator[Config]]:
    """A sweep's settings and its `bases`. Every choice and both ends of every range are checked now."""
    settings = validated(Settings, read_settings(source), source)
    base = next(editions := bases(source, settings, trust))
    for key, dimension in settings.space.items():
        if key in ("seed", "game", "threads", "init", "self_play.objective") or key.split(".")[0] in (
            "env",
            "evaluation",
        ):
            raise TallyError(f"{source}: space: {key} must be the same in every trial; put it under set")
        for value in dimension.choices or (dimension.low, dimension.high):
            try:
                load_config(base.model_dump(), {key: value})
            except TallyError as error:
                raise TallyError(f"{source}: space: {str(error).removeprefix('config: ')}") from None
    if settings.gpus_per_trial and base.device.startswith("cuda:"):
        raise TallyError(f"{source}: with gpus_per_trial, Ray chooses each trial's GPU: set device to cuda")
    return settings, chain([base], editions)
