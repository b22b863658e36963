"""Plays a browser table's opponents without a page, which would ask for one move at a time."""


def play_until_own_turn(table, opponents):
    """Play the opponents' moves in Tens, and start new rounds, until the person is to move or the game is over."""
    while not table.over:
        view = table.view()
        if view["phase"] == "scored":
            table.decide("next", [], opponents)
        elif view["mover"] != view["viewer"]:
            table.advance(opponents)
        else:
            return


def set_persons_total(table, total):
    """Change the person's total in Tens."""
    states = table.batch.get_state()
    states["totals"][:, 0] = total
    table.batch.set_state(states)
