"""`tally export`."""

import sys
from typing import Annotated

from typer import Argument

from tally_agents.storage.files import user_path


def export(
    agent: Annotated[str, Argument(metavar="AGENT", help="A run folder or a checkpoint whose policy.kind is mlp.")],
    file: Annotated[str, Argument(metavar="FILE.zip", help="The file to write.")],
) -> None:
    """Write an agent as a .zip for sb3-contrib's MaskablePPO."""
    from tally_agents.api.export import export

    path = user_path(file)
    if not path.suffix:  # Stable-Baselines3's `save` adds the suffix too
        path = path.with_name(f"{path.name}.zip")
    export(agent, path)
    print(f"Saved in {path}", file=sys.stderr)
