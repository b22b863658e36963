"""Checks and writes the output files that options such as `--csv` name, so that a mistyped name destroys nothing."""

import os
import re
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from tally_agents.errors import TallyError, option
from tally_agents.storage.files import require_writable, write_atomically, writing
from tally_agents.storage.markers import FIGURE_MARKER, REPORT_MARKER


class OutputKind(NamedTuple):
    """How the files of one kind of output are recognized."""

    suffixes: tuple[str, ...]  # those that its format can have
    # A regular expression for how such a file begins, also after a spreadsheet or an editor has saved it again.
    signature: str


FIGURE = OutputKind(
    (".pdf", ".svg", ".png"),
    rf"(%PDF|\x89PNG|<\?xml).*{FIGURE_MARKER}",  # a PDF has its marker near the end
)
# The kinds of output, by the names of their options.
OUTPUT_KINDS = {
    "csv": OutputKind((".csv",), r"\W*name\b[^\r\n]*\Wmean\W+ci95_low\W"),
    "scores": OutputKind((".csv",), r"\W*agent\W+deal\W+(score|against)\W"),
    "report": OutputKind(
        (".html", ".htm", *FIGURE.suffixes),
        rf'.{{0,1024}}<meta name="generator" content="{REPORT_MARKER}"|{FIGURE.signature}',
    ),
    "figure": FIGURE,
    "record": OutputKind((".json",), r'\W*format":\s*"tally-replay"'),
    "collect": OutputKind((".npz", ".jsonl"), r"PK.{0,99}deal_seed\.npy|\W*messages\W.{0,40}You are playing T"),
    "export": OutputKind((".zip",), r'PK.{0,99}"exported_by": "tally-env"'),
}
MAX_SIGNATURE_BYTES = 2**22  # how much of an existing file is searched for a signature
# Suffixes that promise a format. An output is refused a name that promises a format other than its own.
KNOWN_SUFFIXES = """
    .arrow .avif .bmp .bz2 .csv .db .doc .docx .eps .feather .gif .gz .h5 .htm .html .ipynb .jpeg .jpg .json .jsonl .mat
    .md .mp4 .npy .npz .ods .odt .onnx .parquet .pdf .pgf .pickle .pkl .png .pptx .ps .pt .pth .py .rtf .safetensors
    .sqlite .svg .svgz .tar .tex .tif .tiff .toml .tsv .webm .webp .xls .xlsx .xml .xz .yaml .yml .zip .zst
"""
# The names that each kind of folder keeps for its own files, even before it has written them. A folder's kind is known
# by a JSON file in it that is named after the kind, such as `run.json`.
RESERVED_NAMES = {
    "run": r"(best|latest|step-\d+)\.(safetensors|zip|vecnormalize\.pkl)"
    r"|progress\.csv|config\.yaml|run\.json|tensorboard",
    "sweep": r"(sweep|summary)\.json|curves\.svg|best\.yaml",
    "solution": r"solution\.json|moves-\d+\.npy",
}
STDOUT_DESCRIPTOR = 1


def is_figure(path: Path) -> bool:
    """Return whether a name asks for a figure rather than an HTML page."""
    return path.suffix.lower() in FIGURE.suffixes


def is_stream(path: Path) -> bool:
    """Return whether a path is a pipe, a device, or a name such as /dev/stdout for a file that is already open."""
    names_open_file = re.fullmatch(r"/dev/(std\w+|fd/\d+)|/proc/\w+/fd/\d+", path.as_posix())
    return bool(names_open_file) or (path.exists() and not path.is_file() and not path.is_dir())


def is_stdout(path: Path) -> bool:
    """Return whether a path is a stream that leads to this process's standard output."""
    try:
        return is_stream(path) and os.path.samestat(path.stat(), os.fstat(STDOUT_DESCRIPTOR))
    except OSError:  # the stream or standard output is closed
        return False


def require_outputs(outputs: Mapping[str, Path]) -> None:
    """Refuse any output that would replace anything but an earlier output of its own kind.

    Call this before the work whose results go to those files.

    Args:
        outputs: The path of each output, by its key in `OUTPUT_KINDS`.
    """
    files = {kind: path for kind, path in outputs.items() if not is_stream(path)}
    for (kind, path), (other_kind, other_path) in combinations(files.items(), 2):
        if is_same_file(path, other_path):
            raise TallyError(f"{option(kind)} and {option(other_kind)} name the same file, {path}")
    for kind, path in files.items():
        require_writable(path)
        _refuse_reserved_name(kind, path)
        _refuse_other_format(kind, path)
        _refuse_other_content(kind, path)


def write_output(path: Path, content: str | bytes) -> None:
    """Write an output. An ordinary file is replaced in one step, while streams and links are written through."""
    has_hard_links = path.exists() and path.stat().st_nlink > 1
    if not is_stream(path) and not has_hard_links:
        write_atomically(path, content)
        return
    with writing(path):
        # If standard output is a file, opening it again by name would let later printing overwrite the content.
        target = os.dup(STDOUT_DESCRIPTOR) if is_stdout(path) else path
        with open(target, "ab" if is_stream(path) else "wb") as file:  # noqa: PTH123
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def is_same_file(path: Path, other_path: Path) -> bool:
    """Return whether two paths lead to one file, which need not exist yet."""
    if os.path.realpath(path) == os.path.realpath(other_path):
        return True
    return path.exists() and other_path.exists() and path.samefile(other_path)


def _refuse_reserved_name(kind: str, path: Path) -> None:
    target = Path(os.path.realpath(path))
    for folder_kind, names in RESERVED_NAMES.items():
        if (target.parent / f"{folder_kind}.json").exists() and re.fullmatch(names, target.name):
            raise TallyError(f"{option(kind)} will not replace {path}: that name belongs to the folder's {folder_kind}")


def _refuse_other_format(kind: str, path: Path) -> None:
    suffix = path.suffix.lower()
    allowed = OUTPUT_KINDS[kind].suffixes
    if suffix in KNOWN_SUFFIXES.split() and suffix not in allowed:
        formats = " or ".join(allowed)
        raise TallyError(f"{option(kind)} writes {formats} files, not {suffix}: choose another name than {path}")


def _refuse_other_content(kind: str, path: Path) -> None:
    if not path.is_file():
        return
    with writing(path), path.open("rb") as file:
        beginning = file.read(MAX_SIGNATURE_BYTES)
    if beginning.strip() and not re.match(OUTPUT_KINDS[kind].signature.encode(), beginning, re.DOTALL):
        raise TallyError(f"{option(kind)} will not replace {path}: it holds something else. Choose another name")
