"""Lay a table of Tens out for drawing."""

from tally_env.core.drawing import BACK, Pile, Row, Scene
from tally_env.tens import rules
from tally_env.tens.rules import TensState, table_selections
from tally_env.tens.scoring import HAND


def scene(game: TensState, view: int | str) -> Scene:
    """`view` says whose hand lies face up: a seat's number, `mover` or `all`."""
    over, rows = game.phase == rules.OVER, []
    for seat in range(game.players):
        size, moving = game.sizes[seat], seat == game.mover
        shown = view in ("all", seat) or (view == "mover" and moving)
        hand = Pile(tuple(game.hands[seat, :size].tolist()) if shown else (BACK,) * size, "hand")
        laid = (Pile(cards, f"+{score}") for cards, score in table_selections(game, seat))
        heading = f"Player {seat}   total {game.totals[seat]}   laid {game.points[seat]}"
        if moving and not over:
            heading += "   to lay or pass" if game.phase == rules.LAYING else "   to exchange or keep"
        rows.append(Row((hand, *laid), heading))
    title = f"Round {game.round + 1} of {game.rounds}   Stock {game.stock_size}   Discards {game.pile_size}"
    return Scene(title + "   Game over" * int(over), tuple(rows), columns=HAND, captions=True)
