"""The search itself, which is a rollout algorithm (Sutton and Barto, section 8.10) on top of a base agent.

A seat cannot see the other hands or the stock. So each rollout starts from a determinization: a whole state of the
game in which the hidden cards have been dealt at random.
"""

import math
from typing import NamedTuple

import numpy as np

from tally_agents.agent_base import batched
from tally_agents.compiled.search_budget import SAMPLES_PER_CALL
from tally_agents.games.tens import DEFAULT_SIZES
from tally_agents.games.tens.agents.in_engine import Scores, spread_out
from tally_agents.games.tens.agents.input_checks import playable
from tally_agents.games.tens.champion_network.agent import WinProbabilityAgent
from tally_agents.games.tens.champion_network.ratings import ratings_of
from tally_agents.games.tens.frozen_win_probability.champion_baseline import num_players
from tally_agents.games.tens.search.determinizations import Sampler
from tally_agents.games.tens.search.rollouts import BaseAgent, Rollouts
from tally_agents.games.tens.search.settings import SearchSettings
from tally_agents.randomness import Randomness
from tally_env.backend.jit import allocating_kernel
from tally_env.core.types import Array

HOPELESS_DEFICIT = 0.7  # after a stage, a candidate is dropped if it trails the first by this many standard errors


class Candidates(NamedTuple):
    """The actions that a search considered, with the base agent's choice first.

    Each array has shape (positions, max_candidates). A column that holds no candidate has a prior and a value of -inf.
    A candidate that was dropped after a stage also has a value of -inf.
    """

    actions: Array
    priors: Array  # the base agent's scores
    values: Array  # the priors averaged with the rollouts' returns. A lone candidate is not rolled out.

    @property
    def chosen(self) -> Array:
        """The candidate with the highest value in each position."""
        return self.actions[np.arange(len(self.actions)), self.values.argmax(axis=1)]


class Search:
    """An agent that rolls out the best few actions of a base agent, and plays the one with the highest value.

    Args:
        budget: The number of determinizations for each move, in place of the settings' default.
    """

    sizes = DEFAULT_SIZES

    def __init__(self, settings: SearchSettings, agent: BaseAgent, seed: int = 0, budget: int | None = None) -> None:
        self.settings = settings
        self.agent = agent
        self.randomness = Randomness(seed)
        self.budget = budget or settings.default_budget
        self.rating_unit = getattr(agent, "rating_unit", "points")

    @batched
    def act(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Array:
        """Return the candidate with the highest value in each position, or 0 where the mask is empty."""
        return self.search(observations, masks, random_keys).chosen

    @batched
    def rate(self, observations: Array, masks: Array) -> Array:
        """Return the base agent's ratings, with the highest for the action that the search chooses.

        If they are probabilities of winning, each candidate that was rolled out has the search's own value instead.
        """
        observations, masks = playable(observations, masks)
        candidates = self.search(observations, masks)
        if isinstance(self.agent, WinProbabilityAgent):
            estimates = self.agent.in_chunks(self.agent.estimates, observations, masks)
            rows, columns = np.nonzero(np.isfinite(candidates.values) & (candidates.values != candidates.priors))
            estimates[rows, candidates.actions[rows, columns]] = candidates.values[rows, columns]
            return ratings_of(estimates, observations, masks, candidates.chosen)

        ratings = self.agent.rate(observations, masks)
        with np.errstate(under="ignore"):  # the number after 0 is subnormal
            just_above = np.nextafter(ratings.max(axis=1), np.inf)
        ratings[np.arange(len(masks)), candidates.chosen] = just_above
        return np.where(masks, ratings, -np.inf)

    def search(self, observations: Array, masks: Array, random_keys: Array | None = None) -> Candidates:
        """Choose the candidates in a batch of positions, and estimate the value of each."""
        observations, masks = playable(observations, masks)
        settings = self.settings
        rollouts = settings.rollouts(self.agent)
        max_gaps = settings.max_gap * rollouts.score_scales(observations, masks)
        scores = self.agent.listed_scores(observations, masks)
        actions, priors, counts = _choose_candidates(scores, max_gaps, settings.max_candidates)
        values = priors.astype(float)
        rows = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)  # the positions that offer a choice
        if not len(rows):
            return Candidates(actions, priors, values)

        keys = self.randomness.keys(len(rows), None if random_keys is None else random_keys[rows])
        sampler = settings.sampler(observations[rows], keys)
        for position, row in enumerate(rows.tolist()):
            if (count := counts[row]) > 1:
                opponents = num_players(observations[row]) - 1
                samples = math.ceil(self.budget / opponents) if settings.divide_budget else self.budget
                mean_returns = self._roll_out(position, actions[row, :count], samples, sampler, rollouts)
                values[row, :count] = self._averaged(values[row, :count], mean_returns, samples)
        return Candidates(actions, priors, values)

    def _averaged(self, priors: Array, mean_returns: Array, samples: int) -> Array:
        """Return the weighted average of each candidate's prior and its returns."""
        settings = self.settings
        estimates = (samples * mean_returns + settings.prior_count * priors) / (samples + settings.prior_count)
        return settings.prior_weight * priors + (1 - settings.prior_weight) * estimates

    def _roll_out(self, position: int, actions: Array, samples: int, sampler: Sampler, rollouts: Rollouts) -> Array:
        """Return the mean return of each of one position's candidates, less the margin by which it must win.

        A candidate that is dropped after a stage gets -inf. The base agent's choice, which comes first, always stays.
        """
        settings = self.settings
        stage_size = settings.stage_size or SAMPLES_PER_CALL
        remaining = np.arange(len(actions))
        returns = np.empty((len(actions), 0))  # of the remaining candidates, by determinization
        for start in range(0, samples, stage_size):
            # Every candidate meets the same determinizations, so most of the noise cancels between them.
            states = sampler.sample(position, start, min(start + stage_size, samples))
            returns = np.concatenate([returns, rollouts.returns(states, actions[remaining])], axis=1)
            if settings.stage_size:
                gains, errors = _paired_differences(returns)
                may_be_better = gains + HOPELESS_DEFICIT * errors > 0
                may_be_better[0] = True
                remaining, returns = remaining[may_be_better], returns[may_be_better]
                if len(remaining) == 1:
                    break

        means = np.full(len(actions), -np.inf)
        means[remaining] = returns.mean(axis=1)
        if settings.required_margin:
            _, errors = _paired_differences(returns)
            means[remaining] -= settings.required_margin * errors
        return means


@allocating_kernel
def _choose_candidates(listed: Scores, max_gaps: Array, max_candidates: int) -> tuple[Array, Array, Array]:
    """Return the `actions` and `priors` of `Candidates`, and the number of candidates in each position.

    The candidates are the base agent's best actions, except those that trail the best by more than the position's gap.
    """
    scores = spread_out(listed)
    actions = np.zeros((len(scores), max_candidates), np.int64)
    priors = np.full(actions.shape, -np.inf, np.float32)
    counts = np.zeros(len(scores), np.int64)
    for i in range(len(scores)):
        for column in range(max_candidates):
            action = scores[i].argmax()
            if scores[i, action] == -np.inf or scores[i, action] < priors[i, 0] - max_gaps[i]:
                break
            actions[i, column], priors[i, column] = action, scores[i, action]
            scores[i, action] = -np.inf
            counts[i] += 1
    return actions, priors, counts


def _paired_differences(returns: Array) -> tuple[Array, Array]:
    """Return the mean of each row's differences from the first row, and the standard error of that mean."""
    differences = returns - returns[0]
    return differences.mean(axis=1), differences.std(axis=1) / np.sqrt(returns.shape[1])
