"""Compile a kernel again for another target, with everything that it calls. There is no second copy of the rules."""

from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from numba.core.registry import CPUDispatcher

from tally_env.backend import instructions, portable

LOOPS = {getattr(instructions, name): loop for name, loop in vars(portable).items() if isinstance(loop, FunctionType)}


class Translator:
    """`compile_function` takes a Python function to the target. `special` has the target's own instructions."""

    def __init__(self, compile_function: Callable[[Any], Any], special: Mapping[Any, Any]) -> None:
        self.compile = compile_function
        self.done = {id(old): compile_function(loop) for old, loop in LOOPS.items()}
        self.done |= {id(old): new for old, new in special.items()}

    def kernel(self, kernel: Any) -> Any:
        if id(kernel) not in self.done:
            function = kernel.py_func
            scope = self._translated(function.__globals__, function.__code__.co_names)
            self.done[id(kernel)] = self.compile(FunctionType(function.__code__, scope, function.__name__))
        return self.done[id(kernel)]

    def _translated(self, scope: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        """Those of the names that are in the scope. A function's `names` have its globals and their attributes."""
        found = {name: scope[name] for name in ("__name__", *names) if name in scope}
        for name, value in found.items():
            if id(value) in self.done or isinstance(value, CPUDispatcher):
                found[name] = self.kernel(value)
            elif isinstance(value, ModuleType) and value.__name__.startswith("tally_"):
                found[name] = self._stand_in(value, tuple(other for other in names if other != name))
        return found

    def _stand_in(self, module: ModuleType, attributes: tuple[str, ...]) -> ModuleType:
        """A module like this one, in which a call such as `rules.play(...)` finds the translated kernel."""
        stand_in = ModuleType(module.__name__)
        vars(stand_in).update(self._translated(vars(module), attributes))
        return stand_in
