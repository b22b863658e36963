"""Where compiled kernels are kept.

Numba stamps a cached kernel with its own file alone, so it would go on running a callee or a constant that has since
changed in another file. It also writes beside the source, where pip never cleans up. So each module's kernels go to a
folder in the user's cache, named after the text of every module that they can depend on.
"""

import hashlib
import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

# Kernels import our modules in this one form, at the top of their files.
IMPORT = re.compile(r"^from (tally_\w+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imported_files(file: Path) -> list[Path]:
    found = []
    for package, submodule, names in IMPORT.findall(file.read_text(encoding="utf-8")):
        base = Path(sys.modules[package].__path__[0], *submodule.split("."))
        for module in (base, *(base / name for name in re.findall(r"\w+", names))):  # a name may be a module too
            found += [path for path in (module.with_suffix(".py"), module / "__init__.py") if path.is_file()]
    return found


def sources_of(file: Path) -> set[Path]:
    """A module's file, and those of all our modules that it imports, directly or not."""
    found, waiting = set(), [file]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported_files(path)
    return found


@cache
def cache_folder(*files: str) -> str | None:
    """The folder for the kernels that some modules make, or None if it cannot be written."""
    try:
        sources = sorted({source for file in files for source in sources_of(Path(file))})
        digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
        digest.update(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())  # Numba's own stamp leaves this out too
        folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("tally-env"), digest.hexdigest()[:16])
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return str(folder) if os.access(folder, os.W_OK) else None


class ForgivingCache:
    """One kernel's cache in Numba, wrapped so that a full disk or a damaged file costs a compile and nothing more."""

    def __init__(self, cache: Any) -> None:
        self.cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cache, name)

    def load_overload(self, *args: Any) -> Any:
        try:
            return self.cache.load_overload(*args)
        except Exception:  # to unpickle a damaged file can raise anything
            with suppress(OSError):
                self.cache.flush()  # so that the next save mends it
            return None

    def save_overload(self, *args: Any) -> None:
        with suppress(Exception):
            self.cache.save_overload(*args)


def forgiving(kernel: Any) -> Any:
    """Numba has no option for this, so its private `_cache` is replaced."""
    kernel._cache = ForgivingCache(getattr(kernel, "_cache", None))  # the CUDA simulator's kernels have none
    return kernel
