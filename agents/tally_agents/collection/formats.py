"""The two formats of `tally collect`. Each chunk of games goes to a temporary file, so memory does not grow."""

import json
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO

import numpy as np

from tally_agents.collection.decisions import Decisions
from tally_agents.storage.files import replacing, writing
from tally_env.core.types import Array
from tally_env.core.wording import Wording

BYTES_PER_COPY = 2**20
FASTEST_COMPRESSION = 1


class Writer(ABC):
    """Gathers chunks of games in unnamed files beside `path`, and writes `path` from them in the end."""

    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        self.path = path
        self.cleanup = cleanup
        self.spools: dict[str, IO[bytes]] = {}
        # The bytes of each spool that belong to whole chunks. An interruption can leave a part of one after them.
        self.sizes: dict[str, int] = {}

    def add(self, decisions: Decisions, replies: Array) -> None:
        """Keep one chunk of games."""
        with writing(self.path):
            for name, content in self.encoded(decisions, replies):
                if name not in self.spools:
                    self.spools[name] = self.cleanup.enter_context(TemporaryFile(dir=self.path.parent))  # noqa: SIM115
                self.spools[name].write(content)
        self.sizes = {name: spool.tell() for name, spool in self.spools.items()}

    def finish(self) -> Path:
        """Write the file from the chunks that were added, and return its path."""
        with replacing(self.path) as file:
            self.write(file)
        return self.path

    def copy(self, name: str, target: IO[bytes]) -> None:
        """Copy a spool's whole chunks to a file."""
        spool = self.spools[name]
        spool.seek(0)
        for start in range(0, self.sizes[name], BYTES_PER_COPY):
            target.write(spool.read(min(BYTES_PER_COPY, self.sizes[name] - start)))

    @abstractmethod
    def encoded(self, decisions: Decisions, replies: Array) -> Iterator[tuple[str, Any]]:
        """Yield a chunk's bytes, each piece with the name of the spool that it goes to."""

    @abstractmethod
    def write(self, file: BinaryIO) -> None:
        """Write the finished file."""


class ArrayWriter(Writer):
    """Writes a compressed `.npz`, with an array for each field of `Decisions`, and a single value for each fact."""

    def __init__(self, path: Path, cleanup: ExitStack, facts: Mapping[str, Any]) -> None:
        super().__init__(path, cleanup)
        self.facts = facts
        self.row_types: dict[str, np.dtype[Any]] = {}

    def encoded(self, decisions: Decisions, replies: Array) -> Iterator[tuple[str, Any]]:
        for name, array in decisions._asdict().items():
            self.row_types[name] = np.dtype((array.dtype, array.shape[1:]))
            yield name, array.data

    def write(self, file: BinaryIO) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=FASTEST_COMPRESSION) as archive:
            for name, value in self.facts.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, value)
            for name, row_type in self.row_types.items():
                shape = (self.sizes[name] // row_type.itemsize, *row_type.shape)
                header = {"descr": row_type.base.str, "fortran_order": False, "shape": shape}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    self.copy(name, member)


class ConversationWriter(Writer):
    """Writes JSON Lines, with one conversation for each seat in each game, in the prompts of the text environments."""

    def __init__(self, path: Path, cleanup: ExitStack, wording: Wording, list_moves: bool) -> None:
        super().__init__(path, cleanup)
        self.wording = wording
        self.list_moves = list_moves

    def encoded(self, decisions: Decisions, replies: Array) -> Iterator[tuple[str, Any]]:
        """An illegal move is left out, since a model should not learn from it. Each prompt makes sense alone."""
        yield "lines", b""
        is_legal = decisions.masks[np.arange(len(replies)), decisions.actions] != 0
        by_seat = np.lexsort((decisions.seat, decisions.game))
        for rows in np.split(by_seat, 1 + np.flatnonzero(decisions.terminated[by_seat])):
            messages: list[dict[str, str]] = []
            for row in rows[is_legal[rows]]:
                observation, mask = decisions.observations[row], decisions.masks[row]
                prompt = self.wording.prompt(observation, mask, with_rules=not messages, list_moves=self.list_moves)
                move = self.wording.name(int(decisions.actions[row]), self.wording.view(observation))
                messages.append({"role": "user", "content": prompt})
                messages.append({"role": "assistant", "content": replies[row] or f"Move: {move}"})
            if messages:
                yield "lines", json.dumps({"messages": messages}).encode() + b"\n"

    def write(self, file: BinaryIO) -> None:
        self.copy("lines", file)
