"""Learning curves, beside the levels that they should pass."""

from typing import NamedTuple

from tally_agents.core.game import Game
from tally_agents.core.seeds import VALIDATION_SEED
from tally_agents.evaluation.scoring import validation_score


class Curves(NamedTuple):
    """The evaluations of some runs in one setting."""

    game: Game
    games: int  # in each evaluation
    lines: dict[str, dict[float, float]]  # by name, then by training steps

    def levels(self) -> dict[str, float]:
        """The two best fast heuristics on the same deals, and the optimum if it is known."""
        means = {
            name: validation_score(self.game.heuristics[name](seed=0), self.game, self.games, VALIDATION_SEED).mean
            for name in self.game.fast_heuristics()
        }
        best = dict(sorted(means.items(), key=lambda item: -item[1])[:2])
        return best | ({"optimum": self.game.optimum} if self.game.optimum else {})

    def chart(self, note: str = "") -> str:
        from tally_agents.evaluation import charts

        return charts.curves(self.game.merit + note, self.lines, self.levels())
