"""The schema of a sweep's YAML file, and the loading of the training config that its trials start from."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tally_agents.api.configs import algorithm_of, load_config
from tally_agents.api.plans import with_init
from tally_agents.api.trust import NO_TRUST, Trust
from tally_agents.core.config import Config, Count, Share
from tally_agents.core.schema import Model, Version, Whole, typed, validated
from tally_agents.errors import TallyError
from tally_agents.storage.config_files import find_settings, flattened, read_settings
from tally_agents.storage.files import user_path

# The keys and sections of a config that a sweep may not search over, because its trials must be comparable.
SAME_IN_EVERY_TRIAL = ("seed", "game", "threads", "init", "self_play.objective")
SECTIONS_THE_SAME_IN_EVERY_TRIAL = ("env", "evaluation")
SmallCount = Annotated[Whole, Field(ge=1, le=10_000)]
# The end of a range stays an int if it was written as one. `1e-3` and `1_000` are numbers, with or without quotes.
RangeEnd = Annotated[int | float, BeforeValidator(lambda end: typed(end, kind=str))]


class Dimension(Model):
    """The values that one setting may take in the search: a list of choices, or a range.

    `sweep.ranges` decides whether a range is of whole numbers.
    """

    choices: list[Any] = Field(default=[])
    low: RangeEnd | None = None
    high: RangeEnd | None = None
    log: bool = False  # whether the range is sampled on a logarithmic scale

    @model_validator(mode="after")
    def _check_choices_or_range(self) -> Self:
        if self.choices and self.low is None and self.high is None:
            return self
        if self.choices or self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("give either `choices`, or both `low` and `high`, with low below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range must lie above 0")
        return self


class Settings(Model):
    """The contents of a sweep's YAML file."""

    version: Version = 1
    base: str  # a training config: a path relative to the sweep file's folder, or a shipped config's name
    set: dict[str, Any] = Field(default={})  # changes to the base config in every trial, by dotted key
    space: dict[str, Dimension] = Field(default={})  # the search space; without one, the sweep only runs seeds
    trials: SmallCount = 12  # how many settings the search tries
    grace: Annotated[Share, Field(gt=0)] = 0.25  # the share of its steps that a trial runs before ASHA may stop it
    finalists: SmallCount = 3  # how many of the best settings are trained again on new seeds
    seeds: SmallCount = 5  # how many new seeds each finalist gets
    games: Annotated[Count, Field(ge=2)] = 20_000  # how many held-out games each of those runs plays
    gpus_per_trial: Annotated[float, Field(ge=0)] = 0


def load_settings(source: str | Path) -> Settings:
    """Read a sweep's settings from a file, or from the shipped sweep of that name."""
    return validated(Settings, read_settings(source), source)


def base_name(source: str | Path, settings: Settings) -> str | Path:
    """Return the base config's path if it is found from the sweep file's folder, and otherwise `settings.base`."""
    path = find_settings(source).parent / user_path(settings.base)
    return path if path.is_file() else settings.base


def load_base(source: str | Path, settings: Settings, trust: Trust = NO_TRUST) -> Config:
    """Load the config that every trial starts from, and check it with every choice and both ends of every range."""
    config = load_config(base_name(source, settings), flattened(settings.set))
    base = with_init(config, trust)[0]
    for key, dimension in settings.space.items():
        if key in SAME_IN_EVERY_TRIAL or key.partition(".")[0] in SECTIONS_THE_SAME_IN_EVERY_TRIAL:
            raise TallyError(f"{source}: space: {key} must be the same in every trial; put it in the section `set`")
        for value in dimension.choices or (dimension.low, dimension.high):
            try:
                load_config(base.model_dump(), {key: value})
            except TallyError as error:
                raise TallyError(f"{source}: space: {str(error).removeprefix('config: ')}") from None
    if not settings.gpus_per_trial:
        return base
    base = algorithm_of(base).for_a_gpu()
    if "device" not in base.model_fields_set:  # a sweep that reserves GPUs means its trials to use them
        return base.model_copy(update={"device": "auto"})
    if base.device not in ("auto", "cuda"):
        raise TallyError(f"{source}: with gpus_per_trial, Ray chooses each trial's GPU: set device to cuda")
    return base
