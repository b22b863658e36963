"""Finds out whether a model saw normalised observations, and finds the `VecNormalize` statistics that made them.

Stable-Baselines3 saves the statistics in a file of their own, and a model does not say that it needs them. But a model
keeps the last observations that it was shown. Those reveal whether they were normalised, and by which statistics.
"""

import pickle
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize

from tally_agents.core.game import Game
from tally_agents.envs.episodes import Episodes
from tally_agents.envs.preprocessing import RunningStatistics
from tally_agents.errors import TallyError, first_line, option
from tally_agents.sb3.vec_env import TrainingVecEnv
from tally_agents.sb3.zip_spec import NO_STATISTICS, ZipSpec
from tally_agents.storage.files import user_path
from tally_agents.user_code import look_in_working_folder
from tally_env.core.types import Array

USUAL_FILE_NAME = "vecnormalize.pkl"
HUGE_VARIANCE = 1e30  # makes `VecNormalize` give 0 for an entry
SAMPLE_DEALS = 256  # `ObservationGrid` finds the values that an entry can take from these deals' first observations
ROUNDING_ERROR = 1e-4  # the most that float32 arithmetic changes an observation
# How far statistics may have moved if their wrapper took more steps before it was saved, as in `evaluate_policy`.
LARGEST_DRIFT = 0.05  # standard deviations, as a root mean square


class LastObservations(NamedTuple):
    """The last observations that a model has kept. Loading a model with an environment clears `shown`."""

    shown: Array | None  # `_last_obs`: what the policy was given, shape (n_envs, size)
    raw: Array | None  # `_last_original_obs`: kept under `VecNormalize`, and by every off-policy algorithm
    is_off_policy: bool  # if so, `raw` is from the same step as `shown`; if not, it is from the start of training
    is_current: bool  # whether `shown` is from the last step of training; ARS keeps only the first
    timesteps: int  # that the model has trained for


class ObservationGrid:
    """The values that a game's observations can take, in the entries that differ from one deal to another.

    Those entries count cards, so their values are evenly spaced.
    """

    def __init__(self, game: Game) -> None:
        observations = game.engine(SAMPLE_DEALS).reset(0)[0]
        gaps = np.diff(np.sort(observations, axis=0), axis=0)
        smallest_gaps = np.where(gaps > 0, gaps, np.inf).min(axis=0)
        is_evenly_spaced = (np.fmod(gaps, smallest_gaps) == 0).all(axis=0)
        self.entries = np.flatnonzero(np.isfinite(smallest_gaps) & is_evenly_spaced)
        self.origins = observations[0, self.entries]
        self.spacings = smallest_gaps[self.entries]

    def nearest(self, observations: Array) -> Array:
        """Copy some observations, and round each of the grid's entries to the nearest value that it can take."""
        rounded = observations.copy()
        steps = np.rint((observations[:, self.entries] - self.origins) / self.spacings)
        rounded[:, self.entries] = self.origins + steps * self.spacings
        return rounded


def was_normalised(last: LastObservations, game: Game) -> bool | None:
    """Whether a model was trained on normalised observations. None means that this cannot be told."""
    if last.shown is None:
        return False if last.raw is None else None
    space = game.engine(1).observation_space
    if ((last.shown < space.low - ROUNDING_ERROR) | (last.shown > space.high + ROUNDING_ERROR)).any():
        return True
    if last.raw is None:
        return False
    # `VecNormalize` may have scaled only the rewards. It changed the observations if they are off the grid.
    nearest = ObservationGrid(game).nearest(last.shown)
    return not np.allclose(nearest, last.shown, rtol=0, atol=ROUNDING_ERROR)


def normalizer_of_zip(spec: ZipSpec, last: LastObservations, game: Game, allow_pickle: bool) -> VecNormalize | None:
    """Load the wrapper that a saved model must be played through. Return None if it takes raw observations."""
    path = spec.path
    is_normalised = was_normalised(last, game)
    if spec.statistics == NO_STATISTICS and not is_normalised:
        return None
    if spec.statistics not in (None, NO_STATISTICS):
        file: Path | None = user_path(spec.statistics)
    elif is_normalised is False:
        return None
    elif spec.statistics == NO_STATISTICS:  # but the model does need them
        file = None
    else:
        file = next(filter(Path.is_file, _usual_statistics_files(path)), None)
    if file is None:
        raise _missing_statistics(path, is_normalised)
    normalizer = _read_normalizer(file, game, allow_pickle)
    if not _matches(normalizer, last, game, is_normalised):
        raise TallyError(
            f"{file} does not hold the statistics that {path} was trained with: it is from another model, "
            f"or from another moment of training. Name the right file, as in {path}@statistics.pkl"
        )
    return normalizer if normalizer.norm_obs else None


def normalizer_of_model(name: str, model: Any, last: LastObservations, game: Game) -> VecNormalize | None:
    """Find the wrapper that a model in memory must be played through. Return None if it takes raw observations."""
    normalizer = model.get_vec_normalize_env()
    is_normalised = was_normalised(last, game)
    advice = "load it with env=VecNormalize.load('statistics.pkl', env)"
    if normalizer is not None and normalizer.norm_obs:
        if last.timesteps and not _has_statistics(normalizer):
            raise TallyError(f"{name} has a new VecNormalize, without the statistics of its training: {advice}")
        return normalizer
    if is_normalised:
        raise TallyError(f"{name} was trained under VecNormalize, and lacks its statistics: {advice}")
    # Only `VecNormalize` makes an on-policy model keep raw observations.
    if is_normalised is None and normalizer is None and not last.is_off_policy:
        raise TallyError(
            f"{name} was trained under VecNormalize, and lacks its statistics: {advice}. "
            "If only its rewards were normalised, give it env=VecNormalize(env, norm_obs=False)"
        )
    return None


def _usual_statistics_files(path: Path) -> list[Path]:
    """List where `CheckpointCallback`, RL Zoo and our manual put a model's statistics, the most specific name first."""
    files = [path.with_suffix("") / USUAL_FILE_NAME, path.with_name(USUAL_FILE_NAME)]
    if checkpoint := re.fullmatch(r"(.*)_(\d+_steps)", path.stem):
        files.insert(0, path.with_name(f"{checkpoint[1]}_vecnormalize_{checkpoint[2]}.pkl"))
    return files


def _missing_statistics(path: Path, is_normalised: bool | None) -> TallyError:
    advice = (
        f"save the wrapper with env.save('statistics.pkl'), name the model as {path}@statistics.pkl, "
        f"and add {option('allow_pickle', True)}"
    )
    if is_normalised:
        return TallyError(f"{path} was trained under VecNormalize, and needs its statistics: {advice}")
    return TallyError(
        f"{path} was saved again after loading, so it no longer shows whether VecNormalize changed its observations. "
        f"If it did, {advice}. If not, name the model as {path}@{NO_STATISTICS}"
    )


def _read_normalizer(file: Path, game: Game, allow_pickle: bool) -> VecNormalize:
    if not file.is_file():
        raise TallyError(f"{file}: no such file")
    if not allow_pickle:
        raise TallyError(
            f"the VecNormalize statistics in {file} have to be unpickled, which runs the file's code: "
            f"if you trust it, add {option('allow_pickle', True)}"
        )
    look_in_working_folder()
    try:
        return VecNormalize.load(str(file), TrainingVecEnv(Episodes(game.training.engine(1))))
    except Exception as error:  # a damaged pickle can raise anything
        problem = f"is cut off, damaged, or not a VecNormalize of {game.description}"
        raise TallyError(f"{file} {problem} ({first_line(error)})") from error


def _has_statistics(normalizer: Any) -> bool:
    """Whether a wrapper has seen any observations, and has a finite mean and variance of them."""
    moments = normalizer.obs_rms
    return bool(moments.count >= 1 and np.isfinite([moments.mean, moments.var]).all())


def _matches(normalizer: Any, last: LastObservations, game: Game, is_normalised: bool | None) -> bool:
    """Whether this wrapper could have made the observations that the model was last shown."""
    if not normalizer.norm_obs:
        return not is_normalised
    if not _has_statistics(normalizer):
        return False
    if last.shown is None:
        return True
    if not (is_normalised and last.is_current):
        return bool(is_normalised)
    # The wrapper counts one observation for each step of training, and one for each game at the start.
    was_stepped_after_training = round(normalizer.obs_rms.count) > last.timesteps + len(last.shown)
    grid = ObservationGrid(game)
    tolerance = LARGEST_DRIFT if was_stepped_after_training else ROUNDING_ERROR
    for mean, variance in _recent_moments(normalizer):
        deviation = np.sqrt(variance + normalizer.epsilon)
        has_raw = last.is_off_policy and last.raw is not None
        # Otherwise undo the normalisation. With the right statistics, the result lies on the grid.
        raw = last.raw if has_raw else grid.nearest(last.shown * deviation + mean)
        reproduced = np.clip((raw - mean) / deviation, -normalizer.clip_obs, normalizer.clip_obs)
        was_clipped = np.abs(last.shown) == np.float32(normalizer.clip_obs)  # so its raw value cannot be worked out
        errors = np.where(was_clipped, 0, reproduced - last.shown)[:, grid.entries]
        if not errors.size or np.sqrt(np.mean(errors**2)) <= tolerance:
            return True
    return False


def _recent_moments(normalizer: Any) -> list[tuple[Array, Array]]:
    """Return the wrapper's mean and variance, both now and before its last step.

    A callback saves a model after the wrapper has taken a step, but before the model has kept that step's observations.
    """
    moments = normalizer.obs_rms
    batch = np.asarray(getattr(normalizer, "old_obs", ()), np.float64)  # the raw observations of its last step
    earlier_count = moments.count - len(batch)
    if not len(batch) or earlier_count < 1:
        return [(moments.mean, moments.var)]
    earlier_sum = moments.count * moments.mean - batch.sum(axis=0)
    earlier_sum_of_squares = moments.count * (moments.var + moments.mean**2) - (batch**2).sum(axis=0)
    earlier_mean = earlier_sum / earlier_count
    earlier_variance = np.maximum(earlier_sum_of_squares / earlier_count - earlier_mean**2, 0)
    return [(moments.mean, moments.var), (earlier_mean, earlier_variance)]


def statistics_of(normalizer: Any) -> RunningStatistics:
    """Convert a `VecNormalize` into the statistics of `policy.normalize`, which then give the same inputs."""
    moments = normalizer.obs_rms
    statistics = RunningStatistics(len(moments.mean))
    statistics.mean[:] = moments.mean
    statistics.variance[:] = np.maximum(moments.var, np.finfo(float).tiny)  # ours would ignore an entry with none
    statistics.count[:] = moments.count
    statistics.clip[:] = normalizer.clip_obs
    statistics.epsilon[:] = normalizer.epsilon
    return statistics


def pickled_normalizer(statistics: RunningStatistics, game: Game) -> bytes:
    """Convert the statistics of `policy.normalize` into the file that `VecNormalize.load` reads."""
    env = TrainingVecEnv(Episodes(game.training.engine(1)))
    clip, epsilon = statistics.clip.item(), statistics.epsilon.item()
    normalizer: Any = VecNormalize(env, training=False, norm_reward=False, clip_obs=clip, epsilon=epsilon)
    normalizer.obs_rms.mean = statistics.mean
    normalizer.obs_rms.var = np.where(statistics.variance > 0, statistics.variance, HUGE_VARIANCE)
    normalizer.obs_rms.count = statistics.count.item()
    return pickle.dumps(normalizer)
