"""Plays every match of an evaluation, a chunk at a time, until its question is answered."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, permutations

from tally_agents.console.progress import progress_bar
from tally_agents.core.agents import AgentFactory, NamedAgent
from tally_agents.evaluation.conclusions import running_estimate
from tally_agents.evaluation.matches import (
    Matches,
    Outcome,
    play_against,
    play_alone,
    play_both_sides,
)
from tally_agents.evaluation.play import GRADUALLY, QUICKLY, Schedule
from tally_agents.evaluation.question import Question
from tally_agents.evaluation.results import Evaluation
from tally_agents.evaluation.summary import summarize

# Working out the results takes time in proportion to the games so far. So they are worked out again only once the games
# have grown by a factor: a small one if they decide when to stop, and a larger one if only the progress bar shows them.
GROWTH_BETWEEN_CHECKS = 1.03
GROWTH_BETWEEN_ESTIMATES = 1.25


@dataclass
class Match:
    """One match that is being played.

    Attributes:
        play: Plays some deals, and returns the outcomes.
        chunks: The deals of the chunks that are still to come.
        parts: The outcomes of the chunks that have finished.
        deals: How many deals those have.
    """

    play: Callable[[slice], Matches]
    chunks: Iterator[slice]
    parts: list[Matches] = field(default_factory=list)
    deals: int = 0

    def play_chunk(self) -> None:
        """Play the next chunk. If that fails, the match stays as it was."""
        deals = next(self.chunks)
        self.parts.append(self.play(deals))
        self.deals = deals.stop

    def outcomes(self, deals: int) -> Matches:
        """Return the outcomes of the first deals."""
        joined = {key: Outcome.joined([part[key] for part in self.parts]) for key in self.parts[0]}
        self.parts = [joined]
        return {key: outcome.first(deals) for key, outcome in joined.items()}


@dataclass
class Tournament:
    """The matches of one evaluation. They take turns by chunk, and a result counts the deals that all have finished.

    Attributes:
        agents: The agents to measure.
        opponents: Who fills the other seats of a multi-player game. With no opponents, the agents play a round robin.
        schedule: The deals.
        question: What to find out.
        sampled: For the agents that are policies, whether each one samples its actions.
    """

    agents: Sequence[AgentFactory]
    opponents: Sequence[AgentFactory]
    schedule: Schedule
    question: Question = field(default_factory=Question)
    sampled: Mapping[str, bool | None] = field(default_factory=dict)
    matches: list[Match] = field(default_factory=list, init=False)

    @property
    def finished_deals(self) -> int:
        """How many deals every match has finished."""
        return min((match.deals for match in self.matches), default=0)

    def play(self, progress: bool = False) -> Evaluation:
        """Play until the question is answered, or until the deals run out."""
        schedule, question = self.schedule, self.question
        schedule.require_memory(len(self._match_keys))
        self.matches = self._create_matches()
        growth = GROWTH_BETWEEN_CHECKS if question.can_stop_early else GROWTH_BETWEEN_ESTIMATES
        next_look = 1.0
        with progress_bar("Evaluating", schedule.deals, progress) as bar:
            while self.finished_deals < schedule.deals:
                furthest_behind = min(self.matches, key=lambda match: match.deals)
                deals_before = furthest_behind.deals
                furthest_behind.play_chunk()
                bar.advance((furthest_behind.deals - deals_before) / len(self.matches))
                if (progress or question.can_stop_early) and next_look <= self.finished_deals < schedule.deals:
                    next_look = growth * self.finished_deals
                    result = self.result()
                    if question.is_answered_by(result):
                        return result
                    expected_deals = question.expected_games(result, schedule.games) / schedule.seats
                    bar.status(_running_estimate(result), total=expected_deals)
        return self.result()

    def result(self, complete: bool = True) -> Evaluation:
        """Compute the results of the finished deals, of which there must be at least one."""
        outcomes: Matches = {}
        for match in self.matches:
            outcomes |= match.outcomes(self.finished_deals)
        in_order = {key: outcomes[key] for key in self._match_keys}
        return summarize(in_order, self.schedule, self._against or None, self.question, self.sampled, complete)

    @property
    def _against(self) -> str:
        return ", ".join(opponent.name for opponent in self.opponents)

    @property
    def _is_round_robin(self) -> bool:
        return self.schedule.seats > 1 and not self.opponents

    @property
    def _match_keys(self) -> list[tuple[str, str]]:
        """The keys of the result's `Matches`. The matches of each agent are next to each other."""
        names = [agent.name for agent in self.agents]
        return list(permutations(names, 2)) if self._is_round_robin else [(name, self._against) for name in names]

    def _create_matches(self) -> list[Match]:
        """Set up each match with its own copies of the agents, so that it does not depend on the other matches."""
        if not self._is_round_robin:
            return [self._match(self._play_lineup, agent, *self.opponents) for agent in self.agents]
        if self.schedule.seats == 2:  # a pair's games are played once, and count for both
            return [self._match(self._play_pair, *pair) for pair in combinations(self.agents, 2)]
        return [self._match(self._play_lineup, *pair) for pair in permutations(self.agents, 2)]

    def _match(self, play: Callable[..., Matches], *players: AgentFactory) -> Match:
        is_quick = all(player.is_quick for player in players) and not self.question.can_stop_early
        agents = [player.create() for player in players]
        return Match(partial(play, agents), self.schedule.chunks(QUICKLY if is_quick else GRADUALLY))

    def _play_lineup(self, agents: Sequence[NamedAgent], deals: slice) -> Matches:
        agent, *opponents = agents
        if not opponents:
            return {(agent.name, ""): play_alone(agent, self.schedule, deals)}
        against = ", ".join(opponent.name for opponent in opponents)
        return {(agent.name, against): play_against(agent, opponents, self.schedule, deals)}

    def _play_pair(self, agents: Sequence[NamedAgent], deals: slice) -> Matches:
        first, second = agents
        of_first, of_second = play_both_sides(first, second, self.schedule, deals)
        return {(first.name, second.name): of_first, (second.name, first.name): of_second}


def _running_estimate(result: Evaluation) -> str:
    if result.comparison:
        return running_estimate(result.comparison, result.rules.seats)
    return f"{result.agents[0].mean:,.1f} points in {result.games:,} games"
