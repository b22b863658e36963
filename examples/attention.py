"""An attention network for Tally Fifteen, in a file of your own. Argument: training steps.

A config names it as `policy.kind: attention:ValueAttention`.
"""

import sys

import torch
from torch import nn

import tally_agents
from tally_env.fifteen import GROUPS

VALUES = 10  # the cards are worth 1 to 10
MOST_TAKEN = 4  # cards of one value in a group


class ValueAttention(nn.Module):
    """Each card value is a token. A group's logit is the sum of each value's score for giving up that many cards."""

    def __init__(self, observation_size, num_actions, width=32, heads=2):
        super().__init__()
        self.identities = nn.Parameter(torch.randn(VALUES, width) / 2)
        self.embed = nn.Linear(3, width)
        self.attend = nn.TransformerEncoderLayer(width, heads, 2 * width, dropout=0, batch_first=True, norm_first=True)
        self.scores = nn.Linear(width, MOST_TAKEN + 1)
        self.value = nn.Linear(VALUES * width, 1)
        taken = nn.functional.one_hot(torch.tensor(GROUPS), MOST_TAKEN + 1)
        self.register_buffer("taken", taken.flatten(1).float())  # (groups, values * counts)
        nn.init.zeros_(self.scores.weight)

    def forward(self, observations, masks):
        board, deck, deck_size = observations.split([VALUES, VALUES, 1], dim=1)
        facts = torch.stack([board, deck, deck_size.expand_as(deck)], dim=2)
        tokens = self.attend(self.identities + self.embed(4 * facts))
        return self.scores(tokens).flatten(1) @ self.taken.T, self.value(tokens.flatten(1)).squeeze(1)


if __name__ == "__main__":
    config = {
        "total_timesteps": int(sys.argv[1]) if len(sys.argv) > 1 else 500_000,
        "n_envs": 256,
        "policy": {"kind": "attention:ValueAttention", "args": {"width": 32}},
        "ppo": {"batch_size": 512, "learning_rate": 3e-3},
    }
    run = tally_agents.train(config, progress=True)
    print(tally_agents.evaluate([run, "tens-first"], allow_import=True))
