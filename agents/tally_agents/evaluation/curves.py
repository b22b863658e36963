"""Learning curves, beside the levels that they should pass."""

from typing import NamedTuple

from tally_agents.core.seeds import VALIDATION_SEED
from tally_agents.evaluation.yardstick import Yardstick

Curve = dict[float, float]  # evaluations, by training steps


class Curves(NamedTuple):
    label: str
    lines: dict[str, list[Curve]]  # by name, a curve for each seed
    levels: dict[str, float]

    def chart(self) -> str:
        from tally_agents.evaluation import charts

        return charts.curves(self.label, self.lines, self.levels)


def levels(yardstick: Yardstick, games: int) -> dict[str, float]:
    """The two best fast heuristics on the deals of training's evaluations, and the optimum if it is known."""
    game = yardstick.game
    means = {
        name: yardstick.measure(make(seed=0), games, VALIDATION_SEED).mean
        for name, make in game.built_ins.fast_heuristics.items()
    }
    best = dict(sorted(means.items(), key=lambda item: -item[1])[:2])
    return best | ({"optimum": game.scoring.optimum} if game.scoring.optimum else {})
