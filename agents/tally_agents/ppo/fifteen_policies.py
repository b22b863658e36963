"""Networks that know how Tally Fifteen is built."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tally_agents.ppo.distribution import Legal, LegalCategorical
from tally_agents.ppo.policy import StructuredPolicy
from tally_env.fifteen import GROUPS, decode
from tally_env.fifteen.groups import BONUS, POINTS, SIZES, legal_masks
from tally_env.fifteen.observation import SLOTS
from tally_env.jit import Array, allocating_kernel

FEATURES, WORTH = 112, 104  # how many an afterstate has, and the one for the worth of the cards in play
UNIT = 100  # points to one unit of a network's output


@allocating_kernel
def afterstates(boards: Array, decks: Array, rows: Array, groups: Array) -> tuple[Array, Array]:
    """For each (row, group): features of the position the group leaves before any refill, and its points.

    The points include the bonus while it is still to be won. Most features say whether a count exceeds some level.
    """
    features = np.zeros((len(rows), FEATURES), np.float32)
    points = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        board, deck, group, out = boards[rows[i]], decks[rows[i]], groups[i], features[i]
        in_deck = in_play = worth = 0
        for v in range(10):
            left = board[v] - GROUPS[group, v]
            both = left + deck[v]
            in_deck, in_play, worth = in_deck + deck[v], in_play + both, worth + both * (v + 1)
            step = 4 if v == 9 else 1
            out[v], out[10 + v] = left / (2 * step), both / (2 * step) - 1
            for level in range(4):
                out[20 + 8 * v + level] = left > level * (2 if v == 9 else 1)
                out[24 + 8 * v + level] = both > level * (2 if v == 9 else 1) + 4 * (v == 9)
        drawn = min(SIZES[group], in_deck)
        out[100], out[101], out[102] = drawn / 3, (in_deck - drawn) / 16, in_deck == 0
        out[103], out[WORTH] = in_play / 16 - 1, worth / 150 - 1
        for level in range(7):
            out[105 + level] = in_deck - drawn > level
        points[i] = POINTS[group] + BONUS * (in_deck > 0)
    return features, points


class AfterstatePolicy(StructuredPolicy):
    """Rates a group as its points plus a learnt value of the position it leaves.

    The critic is the mean rating under the policy, and the logits are the ratings, sharpened, plus a learnt
    correction. So the value loss, which is far less noisy than the policy gradient, also teaches the policy.
    """

    def build(self) -> None:
        self.rater = self.mlp(FEATURES, 2, gain=0.1)
        self.log_sharpness = nn.Parameter(torch.tensor(0.5))

    def rate(self, features: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Each afterstate's logit, and its rating: the points to come, in UNITs."""
        value, correction = self.rater(features).unbind(1)
        rating = points / UNIT + 6 * (features[:, WORTH] + 1) + value  # a first guess: 4 points for each 1 in play
        return rating.detach() * (3 * self.log_sharpness).exp() + correction, rating

    def _rate(self, obs: Tensor, legal: Legal) -> tuple[Tensor, Tensor]:
        view = decode(obs.cpu().numpy())
        arrays = afterstates(view.board, view.deck, legal.rows.cpu().numpy(), legal.actions.cpu().numpy())
        return self.rate(*(torch.as_tensor(array, device=obs.device) for array in arrays))

    def logits(self, obs: Tensor, legal: Legal) -> Tensor:
        return self._rate(obs, legal)[0]

    def assess(self, obs: Tensor, legal: Legal) -> tuple[LegalCategorical, Tensor]:
        logits, ratings = self._rate(obs, legal)
        distribution = LegalCategorical(logits, legal)
        return distribution, legal.total(distribution.probs.detach() * ratings)[:, None]

    def predict_values(self, obs: Any) -> Tensor:
        return self.assess(obs, Legal(legal_masks(decode(obs.cpu().numpy()).board), obs.device))[1]


class TapPolicy(StructuredPolicy):
    """Scores the ten card values and gives each slot its card's score, so no slot has to be learnt by itself."""

    def build(self) -> None:
        self.actor, self.critic = self.mlp(SLOTS + 11, 11, gain=0.01), self.mlp(SLOTS + 11, 1)

    def logits(self, obs: Tensor, legal: Legal) -> Tensor:
        slots = obs[:, SLOTS : SLOTS + 10 * legal.width].unflatten(1, (legal.width, 10))
        picked = obs[:, -11 - legal.width : -11]
        scores = self.actor(self._counts(obs))
        logits = (slots * scores[:, None, :10]).sum(2) + picked * scores[:, 10:]
        return logits.flatten().gather(0, legal.flat)

    def predict_values(self, obs: Any) -> Tensor:
        return self.critic(self._counts(obs))

    @staticmethod
    def _counts(obs: Tensor) -> Tensor:
        """The board, the deck and the pick, as counts of values."""
        return 4 * torch.cat([obs[:, :SLOTS] - 0.25, obs[:, -11:]], dim=1)
