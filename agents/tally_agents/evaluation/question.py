"""What an evaluation is to find out, and when it has played enough games for that."""

from collections.abc import Sequence
from dataclasses import dataclass

from tally_agents.evaluation.results import Evaluation


@dataclass(frozen=True)
class Question:
    """What an evaluation is to find out.

    Attributes:
        contenders: The verdict is between the best two of these agents. By default they are all the agents.
        baselines: The agents that may be the baseline. The best of them is chosen.
        is_baseline_chosen: Whether the user named the baseline.
        is_baseline_a_contender: Whether the baseline joins the contenders.
        precision: Stop once no interval has a longer side than this.
        until_decided: Stop once there is a verdict.
    """

    contenders: Sequence[str] = ()
    baselines: Sequence[str] = ()
    is_baseline_chosen: bool = False
    is_baseline_a_contender: bool = False
    precision: float | None = None
    until_decided: bool = False

    @property
    def can_stop_early(self) -> bool:
        """Whether the schedule's number of games is only a limit."""
        return self.until_decided or self.precision is not None

    def is_answered_by(self, result: Evaluation) -> bool:
        """Return whether no more games are needed."""
        is_decided = self.until_decided and result.verdict is not None
        return is_decided or (self.precision is not None and result.half_width <= self.precision)

    def expected_games(self, result: Evaluation, limit: int) -> float:
        """Guess how many games each match will have in the end, for the progress bar."""
        guesses = [float(limit)]
        if self.precision is not None:
            guesses.append(result.games * (result.half_width / self.precision) ** 2)
        if self.until_decided and result.comparison and result.comparison.games_needed:
            guesses.append(result.comparison.games_needed)
        return min(guesses)
