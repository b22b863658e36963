"""What a memory wins back when the deck is hidden, on five seeds. Argument: training steps a run.

Grading whole games solves the standard game, which needs about 10 GB. A very short study uses a small variant instead.
"""

import sys

import numpy as np
from scipy import stats

import tally_agents

SEEDS = range(5)
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_500_000
suits, games = (4, 10_000) if steps >= 100_000 else (2, 100)
NO_MEMORY = {"policy.kind": "mlp", "policy.layers": [128, 128]}
SETTINGS = {  # changes to fifteen-memory, each tuned on another seed
    "board": NO_MEMORY | {"ppo.gae_lambda": 0.97},
    "board, lstm": {},
    "full": NO_MEMORY | {"ppo.gae_lambda": 0.7, "env.observation": "default"},
}
shared = {"total_timesteps": steps, "env.suits": suits, "evaluation.games": games // 2}
runs = {
    f"{name} {seed}": tally_agents.train("fifteen-memory", changes=shared | changes | {"seed": seed})
    for name, changes in SETTINGS.items()
    for seed in SEEDS
}
lost = {agent.name: agent.points_lost for agent in tally_agents.grade(runs, games=games, progress=True).agents}
for name in SETTINGS:
    by_seed = [lost[f"{name} {seed}"] for seed in SEEDS]
    reach = stats.t.ppf(0.975, len(SEEDS) - 1) * stats.sem(by_seed)
    print(f"{name}: {np.mean(by_seed):.1f} ± {reach:.1f} points lost a game; by seed {np.round(by_seed, 1)}")
