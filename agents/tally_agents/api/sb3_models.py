"""Loads a Stable-Baselines3 model, either as an agent or as the initial weights of a training run."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tally_agents.algorithms.preprocessed import preprocessed
from tally_agents.algorithms.sb3.class_names import SB3
from tally_agents.api.configs import algorithm_of, stored_config
from tally_agents.core.config import PolicySettings
from tally_agents.core.game import Game
from tally_agents.core.learner import Weights
from tally_agents.core.sources import Source
from tally_agents.errors import TallyError, require_extra
from tally_agents.sb3.zip_spec import zip_spec
from tally_agents.training.plan import WarmStart
from tally_agents.user_code import REFERENCE
from tally_env.core.types import Agent

if TYPE_CHECKING:
    from tally_agents.sb3.models import SB3Model
    from tally_agents.sb3.training_record import Record
    from tally_agents.sb3.zips import SavedModel

ModelFor = Callable[[Game], "SB3Model"]  # loads the model, and checks that it fits the game


def names_a_zip(spec: str | Path) -> bool:
    """Return whether a spec has the form `model.zip` or `model.zip@statistics.pkl`."""
    return zip_spec(spec) is not None


def zip_source(spec: str | Path, allow_pickle: bool, sample: bool | None) -> Source:
    """Return the source of an agent that plays a saved model.

    If `sample` is None, the agent samples its actions if the model was trained without masks, and not otherwise.
    """
    saved = _read(spec, allow_pickle, "playing")
    model_for = cache(saved.model)
    if saved.record:
        return _recorded_source(saved.path, saved.record, saved.weights(), model_for, sample)
    return _unrecorded_source(saved.path, saved.policy_class(), model_for, sample)


def model_source(name: str, model: Any, sample: bool | None) -> Source:
    """Return the source of an agent that plays a model, or a model's policy, that is already in memory."""
    from tally_agents.networks.weights import weights_of
    from tally_agents.sb3.models import live_model
    from tally_agents.sb3.training_record import ATTRIBUTE, record_in

    policy = getattr(model, "policy", model)
    model_for = partial(live_model, name, model)
    if hasattr(model, ATTRIBUTE) and (record := record_in(vars(model), policy.state_dict(), name)):
        return _recorded_source(name, record, weights_of(policy), model_for, sample)
    return _unrecorded_source(name, type(policy), model_for, sample)


def zip_start(spec: str, game: Game, allow_pickle: bool) -> WarmStart:
    """Return a saved model's weights and architecture, for a run in this game whose `init` names the model."""
    saved = _read(spec, allow_pickle, "starting from")
    from tally_agents.networks.weights import weights_of
    from tally_agents.sb3.normalization import statistics_of

    model = saved.model(game)
    run_env = game.engine(1)
    model_env = model.trained_on.engine(1)
    if (run_env.observation_space, run_env.action_space) != (model_env.observation_space, model_env.action_space):
        for key, value in model.trained_on.model_dump().items():
            if value != getattr(game, key):
                raise TallyError(f"{saved.path} was trained with {key} {value!r}: set env.{key} to that")
        raise TallyError(
            f"{saved.path} picks each card independently, so a run that starts from it needs masking: false"
        )

    weights = weights_of(model.policy)
    if saved.record:
        weights = saved.record.with_statistics(weights)
    elif model.normalizer:
        weights |= statistics_of(model.normalizer).weights()
    is_normalized = bool(model.normalizer or (saved.record and saved.record.statistics))
    preprocessing = {"normalize": is_normalized, "frame_stack": saved.frame_stack}
    design = model.design
    if isinstance(design, PolicySettings):
        design = design.model_copy(update=preprocessing)
    return WarmStart(weights, design, saved.path, preprocessing)


def _read(spec: str | Path, allow_pickle: bool, purpose: str) -> "SavedModel":
    """Open the zip that a spec names. `purpose` starts the error message if the `train` extra is missing."""
    require_extra("train", f"{purpose} {spec}")
    from tally_agents.sb3.zips import SavedModel

    found = zip_spec(spec)
    assert found, "the caller has checked names_a_zip"
    return SavedModel(found, allow_pickle)


def _unrecorded_source(name: object, policy_class: type, model_for: ModelFor, sample: bool | None) -> Source:
    """Return the source for a model that was trained outside this package, and so has no record of its config.

    A maskable policy is assumed to have been trained with masks.
    """
    from tally_agents.sb3.models import has_distribution, takes_masks

    is_policy = has_distribution(policy_class)
    samples = is_policy and (not takes_masks(policy_class) if sample is None else sample)

    def build(game: Game, seed: int) -> Agent:
        model = model_for(game)
        policy = model.player(seed if samples else None)
        return _adapted(name, policy, model.trained_on, game, samples)

    return Source(build, is_policy=is_policy, samples=samples, is_quick=True)


def _recorded_source(
    name: object, record: "Record", weights: Weights, model_for: ModelFor, sample: bool | None
) -> Source:
    """Return the source for a model that this package saved, with a record of its run's config.

    The run's algorithm plays the weights, so that the zip makes the same moves as the run folder.
    """
    algorithm = algorithm_of(stored_config(record.config, name), is_sb3=record.method == SB3)
    weights = record.with_statistics(weights)
    config, trained_on = algorithm.config, algorithm.game
    samples = algorithm.samples_by_default if sample is None else sample and algorithm.has_distribution
    # Importing a module runs its code, and the zip may come from anyone. So if the record names a module, the model's
    # own policy object plays instead.
    names_a_module = any(map(REFERENCE.fullmatch, algorithm.imports_to_play()))

    def build(game: Game, seed: int) -> Agent:
        if trained_on.name != game.name:
            raise TallyError(f"{name} plays {trained_on.title}, not {game.title}")
        sampling_seed = seed if samples else None
        if names_a_module:
            network_player = model_for(trained_on)._replace(normalizer=None).player(sampling_seed, config.masking)
            policy = preprocessed(network_player, config.policy)
            policy.load_weights(weights, name)
        else:
            policy = algorithm.player(weights, name, sampling_seed)
        return _adapted(name, policy, trained_on, game, samples)

    return Source(build, trained_on, is_policy=algorithm.has_distribution, samples=samples, is_quick=True)


def _adapted(name: object, policy: Agent, trained_on: Game, game: Game, samples: bool) -> Agent:
    """Wrap a policy so that it plays from the default observations and masks of `game`."""
    try:
        return trained_on.policies.adapted(policy, game, samples)
    except TallyError as error:
        raise TallyError(f"{name} {error}") from None
