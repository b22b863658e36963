"""Reading and writing files so that nothing is lost and nothing oversized is parsed."""

import json
import os
from pathlib import Path
from typing import Any

from tally_agents.errors import TallyError, first_line

MAX_DEPTH = 16  # of lists and mappings in any stored document


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace a file in one step. After a kill or on a full disk, the old one is still whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise TallyError(f"cannot write {path}: {error.strerror}") from error


def require_writable(path: Path) -> None:
    """Fail before the work whose result goes to `path`, not after it."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise TallyError(f"cannot write {path}: it must name a file in a folder that exists and is writable")


def read_limited(path: Path, limit: int) -> bytes:
    """A file's bytes, unless there are more than `limit`."""
    try:
        if not path.is_file():
            raise TallyError(f"{path}: no such file")
        if path.stat().st_size > limit:
            raise TallyError(f"{path} is larger than the limit of {limit // 1024:,} KB")
        return path.read_bytes()
    except OSError as error:
        raise TallyError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path, limit: int) -> str:
    """A file's text, in any encoding that editors and spreadsheets save."""
    from charset_normalizer import from_bytes

    text = from_bytes(read_limited(path, limit), threshold=10, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise TallyError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252")
    return str(text)


def parse_json(content: bytes | str, source: object) -> dict[str, Any]:
    """A JSON object that is no deeper than the limit."""
    try:
        document = json.loads(content)
    except RecursionError:
        raise TallyError(f"{source} is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise TallyError(f"{source} is not valid JSON: {first_line(error)}") from error
    if not isinstance(document, dict):
        raise TallyError(f"{source} must hold a JSON object")
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    if level:
        raise TallyError(f"{source} is nested more than {MAX_DEPTH} deep")
    return document
