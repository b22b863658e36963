"""Lay a game of Tally Fifteen out for drawing."""

from tally_env.core.drawing import Pile, Row, Scene
from tally_env.fifteen import rules


def scene(game: rules.FifteenState) -> Scene:
    cards, picked = game.cards[: game.slots].tolist(), int(game.picked)
    title = f"Score {game.score}   Deck {game.pack - game.drawn}"
    if game.status != rules.LIVE:
        title += "   Game over"
    elif picked:
        title += f"   Sum {rules.worth(game, picked)}"
    rows = (Row((Pile(tuple(cards[at : at + 4]), picked=picked >> at),)) for at in range(0, len(cards), 4))
    return Scene(title, tuple(rows), columns=4)
