"""The errors that a user can put right, and helpers for wording their one-line messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

# The modules that each of the package's optional extras installs.
EXTRAS: dict[str, tuple[str, ...]] = {
    "train": ("torch", "stable_baselines3", "sb3_contrib", "tensorboard"),
    "web": ("starlette", "uvicorn"),
    "chat": ("openai",),
}
EXTRAS["ray"] = (*EXTRAS["train"], "ray", "optuna")

# How the command line spells a Python argument, where that is not `--name-of-the-argument`.
IRREGULAR_FLAGS = {"changes": "--set", "export": "tally export", "collect": "tally collect"}
LARGEST_SOUND_WEIGHT = 1_000  # a built-in network with a larger weight has diverged
USER_CODE_NOTE = "This was raised in"  # starts the note that marks an exception as coming from a user's code
MIN_SIMILARITY = 0.5  # how close a choice must be to a misspelt word to be suggested, from 0 to 1
MAX_QUOTED_CHARACTERS = 300  # when a message quotes another library's error

_in_a_command = False  # a global rather than a context variable, because a command's other threads raise errors too


class TallyError(ValueError):
    """Bad input: a config, a checkpoint, an agent or an option. The message names the cause."""


class MissingExtraError(TallyError, ImportError):
    """An optional dependency is not installed."""


class OtherGameError(TallyError):
    """An agent was asked to play the wrong game. `agents_game` is the name of the game that it does play."""

    def __init__(self, message: str, agents_game: str = "") -> None:
        super().__init__(message)
        self.agents_game = agents_game


class SettingError(TallyError):
    """An agent that a config names could not be loaded. `reason` is the message without the key of the setting."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class ServerError(TallyError):
    """A language model's server failed, even after any retries."""


class UnwrittenError(TallyError):
    """The games were played, but an output file could not be written. `result` holds the results of the games."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class NothingToTrainWarning(UserWarning):
    """A resumed run had already reached its `total_timesteps`."""


@contextmanager
def as_a_command() -> Iterator[None]:
    """Make the messages in this block name command-line flags rather than Python arguments."""
    global _in_a_command
    _in_a_command = True
    try:
        yield
    finally:
        _in_a_command = False


def option(name: str, value: str | bool | None = None) -> str:
    """Spell an option as the user would write it: `--game tens` in a command, and `game='tens'` in Python."""
    if not _in_a_command:
        return name if value is None else f"{name}={value!r}"
    flag = IRREGULAR_FLAGS.get(name, f"--{name.replace('_', '-')}")
    return f"{flag} {value}" if isinstance(value, str) else flag


@contextmanager
def offering_the_other_game() -> Iterator[None]:
    """Add advice such as `add --game tens` to an `OtherGameError`. Use it on functions that have a `game` argument."""
    try:
        yield
    except OtherGameError as error:
        raise TallyError(f"{error}: add {option('game', error.agents_game)}") from None


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """Add a note to any exception from this block, which says that it was raised in the user's code called `name`.

    The exception keeps its type. The command line shows its whole traceback, because the user needs that to debug.
    """
    try:
        yield
    except ServerError:  # no code of the user's is at fault
        raise
    except Exception as error:
        error.add_note(f"{USER_CODE_NOTE} {name}")
        raise


def is_from_users_code(error: BaseException) -> bool:
    """Return whether an exception was raised inside a `users_code` block."""
    return any(note.startswith(USER_CODE_NOTE) for note in getattr(error, "__notes__", ()))


def has_extra(extra: str) -> bool:
    """Return whether an optional extra, such as `train`, is installed. This imports none of its modules."""
    return all(find_spec(module) for module in EXTRAS[extra])


def require_extra(extra: str, purpose: str) -> None:
    """Raise an error that says how to install an optional extra, if it is missing. `purpose` is what needs it."""
    if not has_extra(extra):
        raise MissingExtraError(f"{purpose} needs the '{extra}' extra: in a clone, run pip install '.[{extra}]'")


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return advice for a misspelt word: the closest choice, or a list of all the choices if none is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    closest = get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=MIN_SIMILARITY)
    if closest:
        return f"did you mean {by_lower_case[closest[0]]!r}?"
    return f"choose from {', '.join(by_lower_case.values())}"


def first_line(error: BaseException) -> str:
    """Return the first line of an exception's message, or the name of its type if it has no message."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0][:MAX_QUOTED_CHARACTERS]
