"""A run folder: what it holds, and the rules that keep one from being overwritten."""

import platform
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from pydantic import Field

import tally_env
from tally_agents.core.config import Config
from tally_agents.core.schema import Model, Version, validated
from tally_agents.errors import TallyError, option
from tally_agents.storage.checkpoints import read_checkpoint
from tally_agents.storage.files import parse_json, printable, read_limited, write_atomically, writing
from tally_agents.storage.log import LogRow, read_log
from tally_agents.storage.settings import flattened

PACKAGES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")
# What may differ when a run is resumed. A lower learning rate is the cure for a run that diverged.
SHAPING = re.compile(r"total_timesteps|\w+\.(final_)?learning_rate")  # the steps set the pace of every schedule
CHANGEABLE = re.compile(rf"device|threads|evaluation\.(every|keep)|{SHAPING.pattern}")


class Turn(Model):
    """A setting that shapes the learning, and that a resume changed."""

    key: str
    before: Any
    timesteps: int


class Origin(Model):
    """`run.json`: how a run was started."""

    version: Version
    env_id: str
    env: dict[str, Any]
    seed: int
    command: list[str]
    changes: dict[str, Any]  # made to the config file by --set and --seed
    versions: dict[str, str]
    turns: list[Turn] = Field(default=[])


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

    def kept(self, timesteps: int) -> Path:
        return self.folder / f"step-{timesteps}.safetensors"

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

    def steps_saved(self) -> int:
        """The log may be further on, if a save failed."""
        return max(
            (read_checkpoint(path).header.timesteps for path in (self.latest, self.best) if path.exists()), default=0
        )

    def require_unused(self) -> None:
        if self.exists():
            advice = f"add {option('resume', True)} to go on, or choose another {option('out')}"
            raise TallyError(f"{self.folder} already holds a run: {advice}")
        require_empty(self.folder, but="run.json")  # a kill can come between that file and the config
        if (self.folder / "run.json").exists():
            self.origin()  # but if it is not ours, it stays

    def require_resumable(self, stored: Config, config: Config) -> None:
        """What shapes the learning must not differ from the run's own config."""
        if not self.latest.exists() and (self.best.exists() or self.progress()):
            raise TallyError(f"cannot resume {self.folder}: its {self.latest.name} is missing. Nothing was changed")
        if reason := conflict(stored, config):
            raise TallyError(f"cannot resume {self.folder}: {reason}")

    def describe(self, config: Config, env_id: str, changes: dict[str, Any], turns: Sequence[Turn] = ()) -> None:
        """Write the resolved config and the run's origin. A resumed run keeps its first command and versions."""
        if self.exists():
            first = self.origin()
            origin = first.model_copy(update={"changes": first.changes | changes, "turns": [*first.turns, *turns]})
        else:
            origin = Origin(
                version=1,
                env_id=env_id,
                env=config.env,
                seed=config.seed,
                command=[printable(word) for word in (Path(sys.argv[0]).name, *sys.argv[1:])],
                changes=changes,
                versions={"python": platform.python_version(), "tally-env": tally_env.__version__}
                | {name: version(name) for name in PACKAGES if find_spec(name.replace("-", "_"))},
            )
        write_atomically(self.folder / "run.json", origin.model_dump_json(indent=2) + "\n")
        write_atomically(self.config_file, config.to_yaml())

    def progress(self) -> list[LogRow]:
        return read_log(self.log)

    def curve(self) -> dict[float, float]:
        """The evaluations so far, by timesteps."""
        return {row["timesteps"]: row["eval_mean"] for row in self.progress() if "eval_mean" in row}


def require_empty(folder: Path, but: str = "") -> None:
    """Refuse a folder that holds anything but the hidden files of a start that got nowhere."""
    if folder.exists() and (not folder.is_dir() or any(path.name != but for path in folder.glob("[!.]*"))):
        raise TallyError(f"{folder} is not an empty folder: choose another {option('out')}")


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other trainers out of it. The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / ".lock", timeout=0).acquire()
        except Timeout:
            raise TallyError(f"another process is training in {folder}") from None
    with lock:
        yield


def _numbered(parent: str, name: str) -> Iterator[Path]:
    return (Path(parent, name if n == 1 else f"{name}-{n}") for n in count(1))


def claim_folder(parent: str, name: str) -> Path:
    """Make the first free one of `name`, `name-2` and so on. Of two processes, only one can make each."""
    with writing(Path(parent)):
        Path(parent).mkdir(exist_ok=True)
        folders = _numbered(parent, name)
        while True:
            with suppress(FileExistsError):
                (folder := next(folders)).mkdir()
                return folder


def last_folder(parent: str, name: str) -> Path:
    """The last one that was claimed."""
    return [Path(parent, name), *takewhile(Path.exists, _numbered(parent, name))][-1]


def conflict(stored: Config, config: Config) -> str | None:
    """The first setting in which a resumed run may not differ from its stored config, and does."""
    old, new = flattened(stored.model_dump()), flattened(config.model_dump())
    for key in new | old:
        if old.get(key) != new.get(key) and not CHANGEABLE.fullmatch(key):
            return f"its {key} is {old.get(key)}, not {new.get(key)}"
    return None


def turns(stored: Config, config: Config, timesteps: int) -> list[Turn]:
    """What a resume with this config changes in a run that has begun to learn."""
    old, new = flattened(stored.in_use()), flattened(config.in_use())
    changed = (key for key in old if SHAPING.fullmatch(key) and old[key] != new.get(key))
    return [Turn(key=key, before=old[key], timesteps=timesteps) for key in changed] if timesteps else []
