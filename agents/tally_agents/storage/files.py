"""Reads and writes files so that nothing is lost and nothing oversized is parsed."""

import json
import math
import os
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from tally_agents.errors import TallyError, first_line

LONGEST_NAME = 255  # bytes, on the usual file systems
PARTIAL = ".partial"  # ends the name of a file that is still being written
PARTIAL_STEM_LENGTH = 40  # characters of the final name that such a file keeps, so that its own name is not too long
MAX_DEPTH = 16  # of lists and mappings in any stored document


class FileBusyError(TallyError):
    """Another program has the file open, which on Windows keeps it from being written."""


def user_path(path: object) -> Path:
    """Check a path that a user typed, and expand its `~`, which the shell leaves alone in `--out=~/runs`."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise TallyError(f"{reprlib.repr(path)} is not a path")
    found = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on a name such as ~draft)
    if any(len(os.fsencode(name)) > LONGEST_NAME for name in found.parts):
        raise TallyError(f"cannot use {reprlib.repr(str(path))}: a file's name may have {LONGEST_NAME} bytes at most")
    return found


def printable(name: object) -> str:
    """Return a name as text that any format can store. Bytes of a file's name that are not UTF-8 are escaped."""
    return str(name).encode(errors="backslashreplace").decode()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an OSError from the block into a TallyError that names the file being written."""
    try:
        yield
    except OSError as error:
        error_class = FileBusyError if isinstance(error, PermissionError) and path.is_file() else TallyError
        raise error_class(f"cannot write {path}: {error.strerror}") from error


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace a file, or the one that a link leads to, in one step. A kill or a full disk leaves the old one whole."""
    with replacing(path) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a new file, which replaces the one at `path` in one step if the block ends without an error."""
    target = Path(os.path.realpath(path))
    # The random part keeps two writers of the same file apart.
    partial = target.with_name(f".{target.name[:PARTIAL_STEM_LENGTH]}.{uuid4().hex}{PARTIAL}")
    with writing(path):
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Refuse a path that cannot be written. Call this before the work whose result goes there."""
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise TallyError(f"cannot write {path}: it must name a file in a folder that exists and is writable")


def read_limited(path: Path, limit: int) -> bytes:
    """Read a file's bytes, or refuse the file if it has more than `limit` of them."""
    try:
        if not path.is_file():
            raise TallyError(f"{path}: no such file")
        if path.stat().st_size > limit:
            raise TallyError(f"{path} is larger than the limit of {limit // 1024:,} KB")
        return path.read_bytes()
    except OSError as error:
        raise TallyError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path, limit: int) -> str:
    """Read a file in UTF-8, UTF-16 or UTF-32. Any other encoding could only be guessed, so it is refused."""
    content = read_limited(path, limit)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TallyError(
            f"{path}, line {line}: this is not {error.encoding.upper()} text; save the file as UTF-8"
        ) from None


def parse_json(content: bytes | str, source: object) -> dict[str, Any]:
    """Parse a JSON object, and refuse it if it is nested more than `MAX_DEPTH` deep."""
    try:
        document = json.loads(content)
    except RecursionError:
        raise TallyError(f"{source} is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise TallyError(f"{source} is not valid JSON: {first_line(error)}") from error
    if not isinstance(document, dict):
        raise TallyError(f"{source} must hold a JSON object")
    require_small(document, source)
    return document


def require_small(document: Any, source: object, max_size: float = math.inf) -> None:
    """Refuse a document that is too deep, or whose entries and characters come to more than `max_size`.

    The document is walked one level at a time, so that a huge one is refused before all of it has been visited.
    """
    size = 0
    level = [document]
    for _ in range(MAX_DEPTH):
        next_level: list[Any] = []
        for node in level:
            if isinstance(node, dict | list | str):
                size += len(node)
            if size > max_size:
                raise TallyError(f"{source} is larger than the limit once its aliases are expanded")
            if isinstance(node, dict):
                next_level += node.values()
            elif isinstance(node, list):
                next_level += node
        level = next_level
    if any(isinstance(node, dict | list) for node in level):
        raise TallyError(f"{source} is nested more than {MAX_DEPTH} deep")
