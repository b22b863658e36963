"""`tally export`."""

import sys
from typing import Annotated

from typer import Argument

from tally_agents.storage.files import user_path


def export(
    agent: Annotated[str, Argument(metavar="AGENT", help="A run folder or a checkpoint, of policy.kind mlp.")],
    file: Annotated[str, Argument(metavar="FILE.zip", help="Where to write it.")],
) -> None:
    """Write an agent as a .zip that stock MaskablePPO.load opens."""
    from tally_agents.api.export import export

    path = user_path(file)
    path = path if path.suffix else path.with_name(f"{path.name}.zip")  # as the library's own `save` would
    export(agent, path)
    print(f"Saved in {path}", file=sys.stderr)
