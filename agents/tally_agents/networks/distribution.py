"""A categorical distribution that holds only the legal actions.

sb3-contrib's `MaskableCategorical` sets illegal logits to -1e8 and normalises the whole row, more than once. Tens has
1,035 actions, of which few are legal, so that would take most of the training time.
"""

from functools import cached_property
from typing import Any, Protocol

import torch
from torch import Tensor

from tally_agents.networks.legal_actions import MASKED_LOGIT, LegalActions
from tally_env.core.types import Array

# exp() is many times slower where its result is subnormal, and a probability of exp(-60) is as good as zero.
LOWEST_SHIFTED_LOGIT = -60


class Distribution(Protocol):
    """What learners and agents need from a policy's distribution. sb3-contrib's distributions have this too."""

    def log_prob(self, actions: Tensor) -> Tensor: ...
    def entropy(self) -> Any: ...
    def sample(self) -> Tensor: ...
    def mode(self) -> Tensor: ...


class LegalCategorical:
    """A softmax over each row's legal actions.

    Args:
        logits: One for each pair of `legal`.
        legal: The legal (row, action) pairs.

    Attributes:
        shifted_logits: Each pair's logit, less the largest logit in its row.
        weights: The exponentials of the shifted logits, which are the probabilities before they are normalised.
        totals: The sum of the weights in each row.
    """

    def __init__(self, logits: Tensor, legal: LegalActions) -> None:
        self.legal = legal
        logits = legal.add_bias(logits)
        row_maxima = logits.new_full((legal.num_rows,), -torch.inf)
        row_maxima = row_maxima.scatter_reduce(0, legal.rows, logits.detach(), "amax")
        self.shifted_logits = logits - legal.repeat_for_pairs(row_maxima)
        self.weights = self.shifted_logits.clamp(min=LOWEST_SHIFTED_LOGIT).exp()
        self.totals = legal.sum_by_row(self.weights)

    @cached_property
    def probs(self) -> Tensor:
        """The probability of each pair."""
        return self.weights / self.legal.repeat_for_pairs(self.totals)

    def log_prob(self, actions: Tensor) -> Tensor:
        """Return the log-probability of one action in each row, or MASKED_LOGIT if that action is illegal."""
        pairs = self.legal.index_of(actions)
        log_probs = self.shifted_logits.gather(0, pairs) - self.totals.log()
        is_legal = self.legal.actions[pairs] == actions
        return torch.where(is_legal, log_probs, MASKED_LOGIT)

    def entropy(self) -> Tensor:
        """Return each row's entropy.

        After PPO has pruned unlikely actions, a pair with a bias stands for several actions. Each of them has the
        probability that the pair would have without its bias, so the bias is taken out of the logarithm.
        """
        bias = self.legal.bias
        unbiased_logits = self.shifted_logits if bias is None else self.shifted_logits - bias
        return self.totals.log() - self.legal.sum_by_row(self.weights * unbiased_logits) / self.totals

    def sample(self) -> Tensor:
        return self.legal.sample(self.weights.detach(), self.totals.detach())

    def mode(self) -> Tensor:
        """Return each row's most probable action. A tie goes to the action with the lowest number."""
        legal = self.legal
        legal.require_finite(self.totals, "the network's logits are not finite: its training has diverged")
        no_action = legal.num_actions  # larger than any action, so it never is a row's minimum
        best_actions = torch.where(self.shifted_logits == 0, legal.actions, no_action)
        return best_actions.new_full((legal.num_rows,), no_action).scatter_reduce(0, legal.rows, best_actions, "amin")


def logits_of(distribution: Any) -> Array:
    """Return the logits of one of our distributions or of Stable-Baselines3's, in the form of `Randomness.sample`.

    The shape is (rows, actions). Where an action is a vector of bits it is (rows, bits, 2), for off and on.
    """
    if isinstance(distribution, LegalCategorical):
        logits = distribution.legal.to_dense(distribution.shifted_logits, -torch.inf)
    elif hasattr(distribution, "distributions"):  # MaskablePPO has a categorical distribution for each bit
        logits = torch.stack([bit.logits for bit in distribution.distributions], dim=1)
    else:
        logits = distribution.distribution.logits
        if isinstance(distribution.distribution, torch.distributions.Bernoulli):
            logits = torch.stack([torch.zeros_like(logits), logits], dim=2)
    return logits.detach().cpu().numpy()
