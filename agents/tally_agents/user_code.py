"""Imports and inspects a user's class or function, which a config or a command names as `module:name`."""

import inspect
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from tally_agents.errors import TallyError, suggest, users_code

REFERENCE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")  # `module:name`


def look_in_working_folder() -> None:
    """Let imports find modules in the working folder. `python` does so by itself, but the `tally` script does not."""
    working_folder = str(Path.cwd())
    if working_folder not in sys.path:
        sys.path.append(working_folder)


def imported(reference: str) -> Any:
    """Import and return the class or function that `module:name` refers to.

    A wrong name gets a one-line error. An exception that the module itself raises keeps its traceback.
    """
    module_name, name = reference.split(":")
    look_in_working_folder()
    try:
        with users_code(f"the module {module_name}"):
            module = import_module(module_name)
    except ModuleNotFoundError as error:
        is_module_or_its_package = f"{module_name}.".startswith(f"{error.name}.")
        if not is_module_or_its_package:  # the user's module exists, but something that it imports does not
            raise
        advice = " in the working folder or among the installed packages"
        if module_name.endswith(".py"):
            advice = f": write {module_name.removesuffix('.py')}:{name}"
        raise TallyError(f"cannot load {reference}: No module named {module_name!r}{advice}") from None
    if not callable(getattr(module, name, None)):
        if module_name == "__main__":
            advice = advice_for_class_in_script(name)
            raise TallyError(f"{name} was defined in the script that trained this run. {advice}")
        public_names = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise TallyError(f"{module_name} has no class or function {name!r}; {suggest(name, public_names)}")
    return getattr(module, name)


def advice_for_class_in_script(name: str) -> str:
    """Explain how to play a network whose class is defined in `__main__`, where no other program can import it."""
    return (
        f"Only a script that defines or imports {name} can play it, through tally_agents.load or evaluate. "
        f"For the tally command, move the class to a module, and train with policy.kind MODULE:{name}"
    )


def require_arguments(reference: str, function: Any, /, *positional: str, **keywords: Any) -> None:
    """Raise an error if a user's class or function cannot be called with these arguments. Nothing is called.

    Args:
        reference: Its `module:name`, for the message.
        function: The class or function.
        positional: The names of the positional arguments that it will be given.
        keywords: The keyword arguments that it will be given.
    """
    try:
        inspect.signature(function).bind(*positional, **keywords)
    except (TypeError, ValueError) as error:
        raise TallyError(f"cannot call {reference}({', '.join([*positional, *keywords])}): {error}") from None


def declares_whole_number(function: Any, argument: str) -> bool | None:
    """Return True if a function declares an argument as an int, False if as a float, and None if it does not say.

    Without an annotation, a default that is a float counts as a declaration. A default that is an int does not,
    because people write `gamma=1` for a float.
    """
    parameter = inspect.signature(function).parameters.get(argument)
    if parameter is None:
        return None
    is_annotated = parameter.annotation is not parameter.empty
    declared_type = parameter.annotation if is_annotated else type(parameter.default)
    type_names = set(re.findall(r"\w+", str(declared_type)))  # an annotation may be a union, or a string
    if "float" in type_names:
        return False
    return True if is_annotated and "int" in type_names else None
