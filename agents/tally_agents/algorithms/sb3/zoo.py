"""Reads the forms in which RL Zoo writes its hyperparameters, when a user has pasted them under `algorithm_args`."""

import ast
import re
from collections.abc import Collection
from typing import Any

from tally_agents.core.schema import typed
from tally_agents.errors import TallyError
from tally_agents.storage.config_files import flattened, with_changes

# The keys that RL Zoo reads itself, and the settings that they stand for here.
SETTINGS = {
    "n_envs": "n_envs",
    "n_timesteps": "total_timesteps",
    "frame_stack": "policy.frame_stack",
    "normalize": "policy.normalize",
}
WITHOUT_COUNTERPART = {
    "env_wrapper": "put vector wrappers under the config's wrappers",
    "vec_env_wrapper": "put vector wrappers under the config's wrappers",
    "callback": "pass on_update to tally_agents.train",
    "noise_type": "action noise is for continuous actions",
    "noise_std": "action noise is for continuous actions",
}
KEYS = {*SETTINGS, *WITHOUT_COUNTERPART}
PYTHON_DICT = re.compile(r"\s*(dict\(|\{)")
# The names that RL Zoo has imported for the Python in its files.
MODULES = {"nn": "torch.nn", "th": "torch", "optim": "torch.optim"}
CLASSES = {"RMSpropTFLike": "stable_baselines3.common.sb2_compat.rmsprop_tf_like:RMSpropTFLike"}
# These two are the defaults of `VecNormalize`.
DEFAULT_GAMMA = 0.99
REWARD_CLIP = 10.0


def has_zoo_forms(arguments: Any) -> bool:
    """Return whether some `algorithm_args` may need `translated`."""
    return isinstance(arguments, dict) and bool(arguments.keys() & {*KEYS, "policy_kwargs"})


def translated(settings: dict[str, Any], declared: Collection[str], may_replace: bool) -> dict[str, Any]:
    """Return a config's settings with RL Zoo's forms in our own.

    Args:
        settings: Nested, and not yet checked.
        declared: The arguments of a user's subclass. One that is named like a key of RL Zoo's is left to that class.
        may_replace: Whether a key of RL Zoo's replaces the setting that it stands for. If not, they must agree.
    """
    arguments = {key: _parsed(key, value) for key, value in settings["algorithm_args"].items()}
    zoo = {key: arguments.pop(key) for key in list(arguments) if key in KEYS and key not in declared}
    for key in zoo.keys() & WITHOUT_COUNTERPART.keys():
        raise TallyError(
            f"algorithm_args.{key} is a setting of RL Zoo that has no meaning here: {WITHOUT_COUNTERPART[key]}"
        )

    match arguments.get("policy_kwargs"):
        case {"net_arch": [dict() as actor_and_critic]}:  # the form from before Stable-Baselines3 1.8
            arguments["policy_kwargs"] = arguments["policy_kwargs"] | {"net_arch": actor_and_critic}

    changes: dict[str, Any] = {"algorithm_args": arguments}
    if "normalize" in zoo:
        zoo["normalize"], normalizes_rewards = _what_to_normalize(zoo["normalize"])
        if normalizes_rewards:
            changes |= _reward_normalization(settings, arguments.get("gamma", DEFAULT_GAMMA))
    given = flattened(settings)
    for key, value in zoo.items():
        setting = SETTINGS[key]
        if not may_replace and typed(given.get(setting, value), str) != typed(value, str):
            raise TallyError(f"{setting} and algorithm_args.{key} disagree: give only one")
        changes[setting] = value
    return with_changes(settings, changes)


def _what_to_normalize(value: Any) -> tuple[Any, bool]:
    """Return whether RL Zoo's `normalize` asks for normalised observations, and for normalised rewards."""
    options = typed(value if isinstance(value, dict) else {"norm_obs": value, "norm_reward": value}, str)
    options = {"norm_obs": True, "norm_reward": True} | options
    if len(options) > 2 or not all(isinstance(option, bool) for option in options.values()):
        raise TallyError(f"algorithm_args.normalize should be true, false, or norm_obs and norm_reward, not {value!r}")
    return options["norm_obs"], options["norm_reward"]


def _reward_normalization(settings: dict[str, Any], gamma: Any) -> dict[str, Any]:
    """Return the changes that scale the rewards as `VecNormalize` does, in place of `sb3.reward_scale`."""
    wrappers = settings.get("wrappers") or []
    added = [
        {"gymnasium.wrappers.vector:NormalizeReward": {"gamma": gamma}},
        {"gymnasium.wrappers.vector:ClipReward": {"min_reward": -REWARD_CLIP, "max_reward": REWARD_CLIP}},
    ]
    return {
        "wrappers": [*wrappers, *added] if isinstance(wrappers, list) else wrappers,  # the schema refuses any other
        "sb3.reward_scale": flattened(settings).get("sb3.reward_scale", 1),
    }


def _parsed(key: str, value: Any) -> Any:
    """Read a dict that is written in Python, such as `dict(net_arch=[64, 64])`. It is parsed, and never run."""
    may_be_python = key == "normalize" or key.endswith("_kwargs")
    if not (may_be_python and isinstance(value, str) and PYTHON_DICT.match(value)):
        return value
    try:
        return _value_of(ast.parse(value.strip(), mode="eval").body)
    except SyntaxError as error:
        raise TallyError(f"algorithm_args.{key} cannot be read as a Python dict: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        allowed = "numbers, text, lists, dicts and the names of classes"
        raise TallyError(f"algorithm_args.{key} may hold only {allowed}, not {error}") from None


def _value_of(node: ast.expr | None) -> Any:
    """Convert a node of Python's syntax into the value that YAML would give. Raises ValueError for any other node."""
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=entries) | ast.Tuple(elts=entries):
            return [_value_of(entry) for entry in entries]
        case ast.Dict(keys=keys, values=values):
            return {str(_value_of(key)): _value_of(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(entry.arg for entry in keywords):
            return {entry.arg: _value_of(entry.value) for entry in keywords}
        case ast.Name(id=name):
            return CLASSES.get(name, name)
        case ast.Attribute() if re.fullmatch(r"[\w.]+", dotted := ast.unparse(node)):
            package, *modules, name = dotted.split(".")
            return f"{'.'.join([MODULES.get(package, package), *modules])}:{name}"
    raise ValueError(ast.unparse(node) if node else "**")
