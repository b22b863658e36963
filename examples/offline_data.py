"""Learn from a fixed data set of random play, labelled by the oracle. Argument: the number of positions."""

import sys

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import tally_agents
from tally_env import sample_actions

VARIANT = {"board_size": 8, "suits": 2}  # small enough to solve in a second
TEMPERATURE = 10  # points: the targets are a softmax of the exact values
ENVS, EPOCHS, BATCH_SIZE = 256, 20, 256
size = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000

envs, rng, seen = gym.make_vec("tally_env:TallyFifteen-v0", ENVS, **VARIANT), np.random.default_rng(0), []
observations, info = envs.reset(seed=1)
while len(seen) < size:
    seen.extend(observations[info["action_mask"].any(axis=1)])
    observations, _, _, _, info = envs.step(sample_actions(info["action_mask"], rng))
positions = np.array(seen[:size])
values = tally_agents.action_values(positions, **VARIANT)  # -inf for an illegal group
np.savez_compressed("labelled.npz", observations=positions, values=values)

torch.manual_seed(0)
network = nn.Sequential(nn.Linear(21, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 115))
optimizer = torch.optim.Adam(network.parameters(), 3e-3)


def logits(observations, masks):
    return network(4 * torch.as_tensor(observations)).masked_fill(torch.as_tensor(masks) == 0, -1e4)


def student(observations, masks):
    return logits(observations, masks).argmax(dim=1).numpy()


for _ in range(EPOCHS):
    for rows in np.array_split(rng.permutation(size), size // BATCH_SIZE):
        targets = torch.as_tensor(values[rows] / TEMPERATURE).softmax(dim=1)
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits(positions[rows], np.isfinite(values[rows])), targets).backward()
        optimizer.step()
print(tally_agents.grade([student, "tens-first", "random"], **VARIANT))
