"""The table of games, to which a new game adds one line."""

from tally_agents.core.game import Game
from tally_agents.errors import TallyError, suggest
from tally_agents.games.fifteen.game import Fifteen
from tally_agents.games.tens.game import Tens

GAMES: dict[str, type[Game]] = {
    "fifteen": Fifteen,
    "tens": Tens,
}
DEFAULT_GAME = "fifteen"


def find_game(name: str) -> type[Game]:
    if not isinstance(name, str) or name not in GAMES:
        raise TallyError(f"unknown game {name!r}; {suggest(name, GAMES)}")
    return GAMES[name]
