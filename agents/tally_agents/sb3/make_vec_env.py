"""`make_vec_env`, with the arguments of Stable-Baselines3's function of that name."""

import time
from pathlib import Path
from typing import Any

import gymnasium as gym
from stable_baselines3.common.monitor import ResultsWriter

from tally_agents.envs.episodes import Episodes
from tally_agents.errors import TallyError, suggest
from tally_agents.sb3.vec_env import BatchVecEnv
from tally_agents.storage.files import user_path, writing
from tally_env.adapters.vector import BatchVectorEnv
from tally_env.core.checks import whole_number

# Ends the error for an argument that only Stable-Baselines3's own function can honour.
USE_SB3_INSTEAD = "or use stable_baselines3.common.env_util.make_vec_env with an id such as 'tally_env:TallyFifteen-v0'"


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: str | Path | None = None,
    wrapper_class: None = None,
    env_kwargs: dict[str, Any] | None = None,
    vec_env_cls: None = None,
    vec_env_kwargs: None = None,
    monitor_kwargs: dict[str, Any] | None = None,
    wrapper_kwargs: None = None,
    **env_options: Any,
) -> BatchVecEnv:
    """Create a `VecEnv` that runs one of our environments on the batch engine. It suits MaskablePPO.

    Finished episodes are reported as by a `Monitor`. The batch has no separate environments or processes, so
    `wrapper_class`, `wrapper_kwargs`, `vec_env_cls` and `vec_env_kwargs` are refused.

    Args:
        env_id: Such as `TallyFifteen-v0`.
        n_envs: The number of games that are played at once.
        seed: Chooses the deals.
        start_index: The number in the name of the monitor's file.
        monitor_dir: A folder for one `monitor.csv` file with every game, which `load_results` reads.
        env_kwargs: The options of `gym.make`. They may be given as keywords too.
        monitor_kwargs: `info_keywords` and `override_existing`.
    """
    for name, value in {"wrapper_class": wrapper_class, "wrapper_kwargs": wrapper_kwargs}.items():
        if value:
            raise TallyError(
                f"{name}: a batch has no single environments. Wrap it in a VecEnvWrapper, {USE_SB3_INSTEAD}"
            )
    for name, value in {"vec_env_cls": vec_env_cls, "vec_env_kwargs": vec_env_kwargs}.items():
        if value:
            raise TallyError(
                f"{name}: the batch engine is already a VecEnv. To use more cores, give num_threads, {USE_SB3_INSTEAD}"
            )
    for key in env_options.keys() & (env_kwargs or {}).keys():
        raise TallyError(f"{key} is given twice: as a keyword, and in env_kwargs")
    if not isinstance(env_id, str):
        raise TallyError(f"env_id must be a string, not a class or a function: give one of our ids, {USE_SB3_INSTEAD}")
    options = env_options | (env_kwargs or {})
    env = _batch_vec_env(env_id, whole_number("n_envs", n_envs, 1), options)
    _set_up_monitor(env, env_id, whole_number("start_index", start_index, 0), monitor_dir, dict(monitor_kwargs or {}))
    if seed is not None:
        env.seed(seed)
    return env


def _batch_vec_env(env_id: str, n_envs: int, options: dict[str, Any]) -> BatchVecEnv:
    if "autoreset_mode" in options:
        raise TallyError("a VecEnv has no autoreset_mode: it always resets a finished game in the same step")
    if str(options.get("device", "cpu")) != "cpu":
        raise TallyError("a VecEnv works on NumPy arrays, so it has no device: use gym.make_vec")
    vector = gym.make_vec(env_id, n_envs, **options)
    if not isinstance(vector, BatchVectorEnv):
        raise TallyError(f"{env_id} is not one of tally-env's environments")
    return BatchVecEnv(Episodes(vector.batch, vector.max_episode_steps), vector.sub_envs, vector.render_mode)


def _set_up_monitor(
    env: BatchVecEnv, env_id: str, index: int, folder: str | Path | None, options: dict[str, Any]
) -> None:
    """Apply `monitor_kwargs`, and open the monitor's file if there is a folder for it."""
    env.info_keywords = tuple(options.pop("info_keywords", ()))
    override_existing = options.pop("override_existing", True)
    if options.get("allow_early_resets"):  # a batch always allows them
        del options["allow_early_resets"]
    for key in options:
        raise TallyError(f"monitor_kwargs: {key} is not supported. Leave it out, {USE_SB3_INSTEAD}")
    example_info = env.sub_envs.single_env.reset()[1] if env.sub_envs and env.info_keywords else {}
    for key in set(env.info_keywords) - example_info.keys():
        raise TallyError(f"monitor_kwargs: info has no {key!r}; {suggest(key, example_info)}")
    if folder is not None:
        path = user_path(folder) / f"{index}.monitor.csv"
        with writing(path):
            header: dict[str, Any] = {"t_start": time.time(), "env_id": env_id}
            starts_new_file = override_existing or not path.exists()
            env.monitor_file = ResultsWriter(str(path), header, tuple(env.info_keywords), starts_new_file)
