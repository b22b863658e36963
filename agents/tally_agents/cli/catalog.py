"""`tally list` and `tally config`."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from tally_agents.cli import options
from tally_agents.errors import TallyError, suggest

if TYPE_CHECKING:
    from tally_agents.api.catalog import Entry

HEADINGS = {"configs": "Config", "agents": "Agent"}  # of the first column, for each kind of thing that can be listed


def list_(
    kind: Annotated[str | None, Argument(metavar="configs|agents", help="What to list. The default is both.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the shipped configs and the built-in agents."""
    from tally_agents.api.catalog import list_agents, list_configs

    listers = {"configs": list_configs, "agents": list_agents}
    if kind is not None and kind not in listers:
        raise TallyError(f"cannot list {kind!r}; {suggest(kind, listers)}")
    listings = {name: lister() for name, lister in listers.items() if kind in (None, name)}

    if as_json:
        as_dicts = {name: [entry._asdict() for entry in entries] for name, entries in listings.items()}
        print(json.dumps({"version": 1, **as_dicts}, indent=2))
    else:
        print("\n\n".join(_columns(HEADINGS[name], entries) for name, entries in listings.items()))


def _columns(heading: str, entries: "list[Entry]") -> str:
    """Lay out entries with one line for each, so that a search with grep finds the whole of an entry."""
    rows = [(heading, "Game", "Description"), *entries]
    name_width = max(len(name) for name, _, _ in rows)
    game_width = max(len(game) for _, game, _ in rows)
    return "\n".join(f"{name:{name_width}}  {game:{game_width}}  {description}" for name, game, description in rows)


def config(name: Annotated[str, Argument(metavar="NAME", help="A name from `tally list configs`.")] = "") -> None:
    """Print a shipped config, so that you can copy and edit it."""
    from tally_agents.api.catalog import config_text

    if not name:
        raise TallyError("name a config, as in `tally config fifteen-quick`; `tally list configs` shows them all")
    print(config_text(name), end="")
