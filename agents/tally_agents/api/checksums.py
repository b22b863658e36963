"""Checksums of the trained agents that a config names, so that resumed work never meets other weights unnoticed."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from tally_agents.core.config import Config
from tally_agents.core.game import Game
from tally_agents.core.sources import Name
from tally_agents.errors import TallyError
from tally_agents.sb3.zip_spec import zip_spec
from tally_agents.storage.checkpoints import checksum, read_checkpoint
from tally_agents.storage.files import user_path
from tally_agents.storage.runs import Run


def opponents_in(config: Config) -> list[str]:
    """List the agents that a run meets in training or in its evaluations, other than itself."""
    in_self_play = config.self_play.fixed_opponents if config.self_play else []
    return in_self_play + ([config.evaluation.against] if config.evaluation.against else [])


def weight_checksums(names: Iterable[str], game: Game) -> dict[str, str]:
    """Return a checksum for each named agent that has stored weights. Heuristics and users' own code have none."""
    checksums = {name: _checksum_of(name, game) for name in names}
    return {name: found for name, found in checksums.items() if found}


def _checksum_of(name: str, game: Game) -> str | None:
    path: Path | None = user_path(name)
    if built_in := game.built_ins.get(Name.of(name).word):
        path = built_in.checkpoint
    elif model := zip_spec(name):
        return hashlib.sha256(model.path.read_bytes()).hexdigest()
    elif user_path(name).is_dir():
        path = Run(user_path(name)).checkpoint()
    return checksum(read_checkpoint(path).section("policy")) if path and path.is_file() else None


def require_same_weights(folder: Path, before: Mapping[str, str], now: Mapping[str, str]) -> None:
    """Refuse to resume a folder if any agent's checksum differs from the one that the folder recorded."""
    for name in before:
        if now.get(name) != before[name]:
            raise TallyError(
                f"cannot resume {folder}: the weights of {name} have changed since it began. "
                "Put the earlier weights back, or start a new run with this one as its `init`"
            )
