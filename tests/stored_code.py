"""The user's code that the runs in `fixtures/v1` name."""

import numpy as np
from torch import nn

from tally_env import sample_actions


class Net(nn.Module):
    def __init__(self, observation_size, num_actions, width, bias):
        super().__init__()
        hidden = nn.Linear(observation_size, width, bias), nn.BatchNorm1d(width), nn.ReLU()
        self.body = nn.Sequential(*hidden, nn.Linear(width, num_actions + 1))

    def forward(self, observations, masks):
        outputs = self.body(observations)
        return outputs[:, 1:], outputs[:, 0]


class Learner:
    """It reads the sections of both built-in algorithms, as a user's learner may."""

    statistics = ("updates",)

    def __init__(self, task, stride):
        self.episodes, self.updates, self.stride = task.episodes, 0, stride
        self.n_steps = task.config.ppo.n_steps * task.config.dqn.n_steps

    def update(self, progress):
        for _ in range(self.n_steps):
            self.episodes.step(sample_actions(self.episodes.masks(), 0))
        self.updates += self.stride
        return {"updates": self.updates}

    def state(self):
        return {"updates": np.array(self.updates)}

    def restore(self, state):
        self.updates = int(state["updates"])
