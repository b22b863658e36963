"""A run folder: what it holds, and the rules that keep one from being overwritten."""

import csv
import io
import platform
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import tally_env
from tally_agents.core.config import Config
from tally_agents.core.schema import Model, Version, validated
from tally_agents.errors import TallyError
from tally_agents.storage.files import parse_json, read_limited, write_atomically
from tally_agents.storage.settings import flattened

PACKAGES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")
CHANGEABLE = ("total_timesteps", "device", "threads", "evaluation.every")  # when a run is resumed
# The log's first columns. The learner's statistics follow.
COLUMNS = ("timesteps", "seconds", "train_return", "eval_mean", "eval_low", "eval_high")


class Origin(Model):
    """`run.json`: how a run was started."""

    version: Version
    env_id: str
    env: dict[str, Any]
    seed: int
    command: list[str]
    changes: dict[str, Any]  # made to the config file by --set and --seed
    versions: dict[str, str]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def best(self) -> Path:
        return self.folder / "best.safetensors"

    @property
    def latest(self) -> Path:
        return self.folder / "latest.safetensors"

    @property
    def log(self) -> Path:
        return self.folder / "progress.csv"

    @property
    def config_file(self) -> Path:
        return self.folder / "config.yaml"

    def exists(self) -> bool:
        return (self.folder / "run.json").is_file() and self.config_file.is_file()

    def origin(self) -> Origin:
        path = self.folder / "run.json"
        return validated(Origin, parse_json(read_limited(path, 2**20), path), path)

    def checkpoint(self) -> Path:
        """The best checkpoint, or the latest if there has been no evaluation yet."""
        for path in (self.best, self.latest):
            if path.exists():
                return path
        raise TallyError(f"{self.folder} holds no checkpoint ({self.best.name} or {self.latest.name})")

    def require_unused(self) -> None:
        if self.exists():
            raise TallyError(f"{self.folder} already holds a run: add --resume to go on, or choose another --out")
        require_empty(self.folder, but="run.json")  # a kill can come between that file and the config
        if (self.folder / "run.json").exists():
            self.origin()  # but if it is not ours, it stays

    def require_resumable(self, stored: Config, config: Config) -> None:
        """What shapes the learning must not differ from the run's own config."""
        old, new = flattened(stored.model_dump()), flattened(config.model_dump())
        for key in new | old:
            if old.get(key) != new.get(key) and key not in CHANGEABLE:
                raise TallyError(f"cannot resume {self.folder}: its {key} is {old.get(key)}, not {new.get(key)}")

    def describe(self, config: Config, env_id: str, changes: dict[str, Any]) -> None:
        """Write the resolved config and the run's origin. A resumed run keeps its first command and versions."""
        if self.exists():
            origin = self.origin().model_copy(update={"changes": self.origin().changes | changes})
        else:
            origin = Origin(
                version=1,
                env_id=env_id,
                env=config.env,
                seed=config.seed,
                command=[Path(sys.argv[0]).name, *sys.argv[1:]],
                changes=changes,
                versions={"python": platform.python_version(), "tally-env": tally_env.__version__}
                | {name: version(name) for name in PACKAGES},
            )
        write_atomically(self.folder / "run.json", origin.model_dump_json(indent=2) + "\n")
        write_atomically(self.config_file, config.to_yaml())

    def progress(self) -> list[dict[str, float]]:
        """The log's whole rows, without their empty cells."""
        text = self.log.read_text(errors="replace") if self.log.is_file() else ""
        rows = csv.DictReader(text[: text.rfind("\n") + 1].splitlines())  # a kill can cut the last line short
        try:
            return [{key: float(cell) for key, cell in row.items() if cell} for row in rows]
        except (ValueError, TypeError, csv.Error) as error:
            raise TallyError(f"{self.log}, line {rows.line_num}: not a row of numbers") from error

    def curve(self) -> dict[float, float]:
        """The evaluations so far, by timesteps."""
        return {row["timesteps"]: row["eval_mean"] for row in self.progress() if "eval_mean" in row}

    def restart_log(self, columns: Sequence[str], timesteps: int) -> None:
        """Keep the log up to a checkpoint: what came after it is about to be done again."""
        rows = [row for row in self.progress() if row.get("timesteps", 0) <= timesteps]
        write_atomically(self.log, ",".join(columns) + "\n" + _lines(columns, rows))

    def append_log(self, columns: Sequence[str], row: dict[str, float]) -> None:
        with self.log.open("a") as file:
            file.write(_lines(columns, [row]))


def _lines(columns: Sequence[str], rows: list[dict[str, float]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writerows(
        {key: f"{value:.{13 if key == 'timesteps' else 7}g}" for key, value in row.items()} for row in rows
    )
    return text.getvalue()


def require_empty(folder: Path, but: str = "") -> None:
    """Refuse a folder that holds anything but the hidden files of a start that got nowhere."""
    if folder.exists() and (not folder.is_dir() or any(path.name != but for path in folder.glob("[!.]*"))):
        raise TallyError(f"{folder} is not an empty folder: choose another --out")


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other trainers out of it. The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise TallyError(f"another process is training in {folder}") from None
    with lock:
        yield


def default_folder(parent: str, name: str, resume: bool) -> Path:
    """The first free one of `name`, `name-2` and so on; to resume, the last one taken."""
    folders = (Path(parent, name if n == 1 else f"{name}-{n}") for n in count(1))
    last = Path(parent, name)
    while (folder := next(folders)).exists():
        last = folder
    return last if resume else folder
