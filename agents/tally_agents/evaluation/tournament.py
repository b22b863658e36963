"""Plays every match of an evaluation, a chunk at a time, until its question is answered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, permutations

from tally_agents.console.progress import Bar, progress_bar
from tally_agents.core.agents import AgentFactory, NamedAgent
from tally_agents.evaluation.conclusions import running_estimate
from tally_agents.evaluation.matches import (
    Matches,
    Outcome,
    play_against,
    play_alone,
    play_both_sides,
)
from tally_agents.evaluation.play import Schedule
from tally_agents.evaluation.question import Question
from tally_agents.evaluation.results import Evaluation
from tally_agents.evaluation.summary import summarize

# Working out the results takes time in proportion to the games so far. So they are worked out again only once the games
# have grown by a factor: a small one if they decide when to stop, and a larger one if only the progress bar shows them.
GROWTH_BETWEEN_CHECKS = 1.03
GROWTH_BETWEEN_ESTIMATES = 1.25

Match = Callable[[slice], Matches]  # plays some deals, and returns the outcomes


@dataclass
class Tournament:
    """The matches of one evaluation. They take turns by chunk, so that all have met the same deals at any time.

    Attributes:
        agents: The agents to measure.
        opponents: Who fills the other seats of a multi-player game. With no opponents, the agents play a round robin.
        schedule: The deals.
        question: What to find out.
        sampled: For the agents that are policies, whether each one samples its actions.
        finished: The outcomes of the chunks that every match has finished.
    """

    agents: Sequence[AgentFactory]
    opponents: Sequence[AgentFactory]
    schedule: Schedule
    question: Question = field(default_factory=Question)
    sampled: Mapping[str, bool | None] = field(default_factory=dict)
    finished: list[Matches] = field(default_factory=list)

    def play(self, progress: bool = False) -> Evaluation:
        """Play until the question is answered, or until the deals run out."""
        schedule, question = self.schedule, self.question
        schedule.require_memory(len(self._match_keys))
        matches = self._create_matches()
        growth = GROWTH_BETWEEN_CHECKS if question.can_stop_early else GROWTH_BETWEEN_ESTIMATES
        next_look = 0.0
        with progress_bar("Evaluating", schedule.deals, progress) as bar:
            for deals in schedule.chunks(start_small=True):
                self._play_chunk(matches, deals, bar)
                if (progress or question.can_stop_early) and next_look <= deals.stop < schedule.deals:
                    next_look = growth * deals.stop
                    result = self.result()
                    if question.is_answered_by(result):
                        return result
                    expected_deals = question.expected_games(result, schedule.games) / schedule.seats
                    bar.status(_running_estimate(result), total=expected_deals)
        return self.result()

    def _play_chunk(self, matches: Sequence[Match], deals: slice, bar: Bar) -> None:
        outcomes: Matches = {}
        for match in matches:
            outcomes |= match(deals)
            bar.advance((deals.stop - deals.start) / len(matches))
        self.finished.append(outcomes)

    def result(self, complete: bool = True) -> Evaluation:
        """Compute the results of the finished chunks, of which there must be at least one."""
        matches = {key: Outcome.joined([chunk[key] for chunk in self.finished]) for key in self._match_keys}
        self.finished = [matches]
        return summarize(matches, self.schedule, self._against or None, self.question, self.sampled, complete)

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
            lineups = [(agent, self.opponents) for agent in self.agents]
        elif self.schedule.seats == 2:  # a pair's games are played once, and count for both
            pairs = combinations(self.agents, 2)
            return [partial(self._play_pair, first.create(), second.create()) for first, second in pairs]
        else:
            lineups = [(agent, [other]) for agent, other in permutations(self.agents, 2)]
        return [
            partial(self._play_lineup, agent.create(), [opponent.create() for opponent in opponents])
            for agent, opponents in lineups
        ]

    def _play_lineup(self, agent: NamedAgent, opponents: Sequence[NamedAgent], deals: slice) -> Matches:
        if not opponents:
            return {(agent.name, ""): play_alone(agent, self.schedule, deals)}
        against = ", ".join(opponent.name for opponent in opponents)
        return {(agent.name, against): play_against(agent, opponents, self.schedule, deals)}

    def _play_pair(self, first: NamedAgent, second: NamedAgent, deals: slice) -> Matches:
        of_first, of_second = play_both_sides(first, second, self.schedule, deals)
        return {(first.name, second.name): of_first, (second.name, first.name): of_second}


def _running_estimate(result: Evaluation) -> str:
    if result.comparison:
        return running_estimate(result.comparison, result.rules.seats)
    return f"{result.agents[0].mean:,.1f} points in {result.games:,} games"
