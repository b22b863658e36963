"""Where compiled kernels are kept, and how they are filed.

Numba's own cache has three properties that do not suit this package:

- It stamps a kernel with its own source file alone, so it would go on running a callee or a constant that has since
  changed in another file.
- It writes beside the source, where pip never cleans up.
- It lists a kernel's signatures in an index of numbered files, and writes the index first. After a failed save, or two
  saves at once, a number can stand for code that was compiled for other arguments or for another CPU.

So each module's kernels go to a folder in the user's cache. The folder is named after the text of every module that
they can depend on, the compiler and the CPU. Each signature has one file there, and there is no index.
"""

import errno
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core.codegen import get_host_cpu_features
from numba.core.serialize import dumps
from platformdirs import user_cache_path

# The settings in `numba.config` that change the machine code.
CODE_SETTINGS = (
    "BOUNDSCHECK",
    "CPU_FEATURES",
    "CPU_NAME",
    "DEBUG_NRT",
    "DEBUGINFO_DEFAULT",
    "DISABLE_INTEL_SVML",
    "ENABLE_AVX",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)
CHECKSUM_BYTES = hashlib.sha256().digest_size
FAILURES: set[str] = set()  # why this process could not save some kernels. It is empty if all is well.

# Kernels import our modules in this one form, at the top of their files.
IMPORT = re.compile(r"^from (tally_\w+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes()


@cache
def _files_of(package: str, submodule: str) -> list[str]:
    """Return a list with the file of a module, such as `tally_env` and `.core.rng`. It is empty if there is none."""
    module = Path(sys.modules[package].__path__[0], *submodule.split("."))
    return [str(path) for path in (module.with_suffix(".py"), module / "__init__.py") if path.is_file()]


@cache
def _imported_files(file: str) -> list[str]:
    """Return the files of this project's modules that a file imports directly."""
    found = []
    for package, submodule, names in IMPORT.findall(_source(file).decode()):
        files = _files_of(package, submodule)
        found += files
        if all(path.endswith("__init__.py") for path in files):  # a name from a package may be a module too
            for name in re.findall(r"\w+", names):
                found += _files_of(package, f"{submodule}.{name}")
    return found


def sources_of(file: str) -> set[str]:
    """Return a module's file, and the files of all this project's modules that it imports, directly or not."""
    found, unvisited = set(), [file]
    while unvisited:
        if (path := unvisited.pop()) not in found:
            found.add(path)
            unvisited += _imported_files(path)
    return found


def _code_settings() -> str:
    return repr([getattr(numba.config, name, None) for name in CODE_SETTINGS])


def _toolchain() -> str:
    """Describe everything but the source that decides a kernel's machine code: compiler, settings and CPU."""
    versions = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
    cpu = (llvm.get_process_triple(), llvm.get_host_cpu_name(), get_host_cpu_features())
    return repr((versions, cpu, _code_settings()))


def cache_root() -> Path:
    """Return the folder that holds the whole cache."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("tally-env"))


@cache
def cache_folder(*files: str) -> str | None:
    """Return the folder for the kernels that are made from these files, or None if it cannot be written."""
    try:
        sources = {source for file in files for source in sources_of(file)}
        digest = hashlib.sha256(b"".join(sorted(map(_source, sources))))
        digest.update(_toolchain().encode())
        folder = cache_root() / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        _note_failure(error)
        return None
    if not os.access(folder, os.W_OK):
        FAILURES.add(os.strerror(errno.EACCES))
        return None
    return str(folder)


def _note_failure(error: Exception) -> None:
    FAILURES.add(getattr(error, "strerror", None) or str(error))


def kernel_name(function: Callable[..., Any]) -> str:
    """Return the name with which the files of a function's kernel begin."""
    return f"{function.__module__}.{function.__name__}.{function.__code__.co_firstlineno}"


def has_saved_code(function: Callable[..., Any]) -> bool:
    """Return whether the cache holds this function's kernel, for any signature."""
    folder = cache_folder(function.__code__.co_filename)
    return folder is not None and any(Path(folder).glob(f"{kernel_name(function)}[.-]*"))


class KernelFiles:
    """The saved code of one kernel, in place of Numba's index and numbered files.

    A key is Numba's description of a signature and a target. Each file is named after its key, and holds a checksum,
    the key and the code. It appears whole or not at all.
    """

    def __init__(self, folder: str, name: str) -> None:
        self.folder, self.name = Path(folder), name

    def load(self, key: Any) -> Any:
        """Return the code that was saved for `key`, or None if its file is damaged or belongs to another key."""
        stored = self._path(key).read_bytes()
        checksum, contents = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(contents).digest():
            return None
        saved_key, code = pickle.loads(contents)
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        contents = dumps((key, code))
        partial = self.folder / f"{uuid.uuid4().hex}.partial"
        try:
            partial.write_bytes(hashlib.sha256(contents).digest() + contents)
            partial.replace(self._path(key))
        finally:
            partial.unlink(missing_ok=True)

    def flush(self) -> None:
        """Forget every signature. A kernel's `recompile` calls this."""
        for file in self.folder.glob(f"{self.name}-*.nbc"):
            file.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        """Return the file for a key.

        The name also depends on Numba's settings, because a program can change them after the folder has been chosen.
        """
        digest = hashlib.sha256(f"{key!r} {_code_settings()}".encode())
        return self.folder / f"{self.name}-{digest.hexdigest()[:16]}.nbc"


class FaultTolerantCache:
    """One kernel's cache in Numba, wrapped so that a full disk or a missing file costs a compile and nothing more."""

    def __init__(self, cache: Any) -> None:
        self.cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cache, name)

    def load_overload(self, *args: Any) -> Any:
        with suppress(Exception):  # unpickling can raise anything
            return self.cache.load_overload(*args)
        return None

    def save_overload(self, *args: Any) -> None:
        try:
            self.cache.save_overload(*args)
        except Exception as error:
            _note_failure(error)


def enable_cache(folder: str, name: str, kernel: Any) -> None:
    """Make a kernel save its code in `folder`, and load it from there.

    Numba has no option for this, so two of its private names are replaced: `_cache` and `_cache_file`.
    """
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder  # or Numba would make a folder beside the source
    try:
        kernel.enable_caching()
    except RuntimeError:  # the disk is full, or the function has no source file
        FAILURES.add("no file can be made there")
        return
    finally:
        numba.config.CACHE_DIR = usual_folder
    kernel._cache._cache_file = KernelFiles(folder, name)
    kernel._cache = FaultTolerantCache(kernel._cache)
