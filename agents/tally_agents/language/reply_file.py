"""A JSON Lines file of a language model's replies, so that a run that was killed does not ask for them again.

A reply is stored with its model, its prompt and its decision. The decision says which move of which game the prompt was
for. So a prompt that comes up in two games gets two replies, just as it would without the file.
"""

import hashlib
import json
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tally_agents.core.schema import Model, Version, validated
from tally_agents.errors import TallyError
from tally_agents.storage.files import parse_json, require_writable, user_path, writing

LINE_START = b'{"version": 1, "model": '
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_lock = threading.Lock()  # replies come in on several threads


class StoredReply(Model):
    """One line of the file."""

    version: Version
    model: str
    decision: str | None
    prompt: str
    reply: str | None


class ReplyFile:
    """The replies in a file, which need not exist yet. Several models may share one."""

    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path).absolute()
        require_writable(self.path)
        self.replies: dict[bytes, str | None] = {}
        self.models: set[str] = set()
        self._cut_off_at: int | None = None  # where a last line that a kill cut off begins
        self._lacks_last_newline = False
        if self.path.is_file():
            self._read()

    def _read(self) -> None:
        with self.path.open("rb") as file:
            for number, raw_line in enumerate(file, 1):
                line = raw_line.removeprefix(BYTE_ORDER_MARK).strip()
                self._lacks_last_newline = not raw_line.endswith(b"\n")
                try:
                    if line:
                        self._remember(validated(StoredReply, parse_json(line, "it")))
                except TallyError as error:
                    is_ours = line.startswith(LINE_START) or LINE_START.startswith(line)
                    if not (self._lacks_last_newline and (is_ours or self.replies)):
                        raise TallyError(f"{self.path} is not a file of replies: line {number}: {error}") from None
                    self._cut_off_at = file.tell() - len(raw_line)
                    self._lacks_last_newline = False

    def require_one_of(self, models: Collection[str]) -> None:
        """Refuse a file that has replies, but none from any of these models."""
        if self.models and self.models.isdisjoint(models):
            theirs, ours = (" and ".join(sorted(names)) for names in (self.models, models))
            raise TallyError(f"{self.path} holds the replies of {theirs}, not of {ours}: choose another file")

    @staticmethod
    def key(model: str, decision: str | None, prompt: str) -> bytes:
        """Return the key of a reply in `replies`."""
        return hashlib.sha256(json.dumps([model, decision, prompt]).encode()).digest()

    def add(self, model: str, decision: str | None, prompt: str, reply: str | None) -> None:
        """Append a reply to the file at once."""
        fields: dict[str, Any] = {"version": 1, "model": model, "decision": decision, "prompt": prompt, "reply": reply}
        with _lock, writing(self.path), self.path.open("ab") as file:
            if self._cut_off_at is not None:
                file.truncate(self._cut_off_at)
            file.write(b"\n" * self._lacks_last_newline + json.dumps(fields).encode() + b"\n")
            self._cut_off_at, self._lacks_last_newline = None, False
            self._remember(StoredReply.model_construct(**fields))

    def _remember(self, stored: StoredReply) -> None:
        self.models.add(stored.model)
        self.replies[self.key(stored.model, stored.decision, stored.prompt)] = stored.reply
