"""Tally Fifteen's score against seconds of training. The clock stops while an agent is scored."""

import tempfile
import time

import numpy as np

import tally_agents
from tally_agents.api.configs import load_config
from timing import main

GAMES = 100_000  # unseen deals for each point
SHARES = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 1)  # of a run, at which it is scored


class Curve:
    def __init__(self, total_steps: int) -> None:
        self.due, self.points = list(total_steps * np.array(SHARES)), []
        self.started = time.perf_counter()

    def visit(self, steps: int, agent: object) -> None:
        if self.due and steps >= self.due[0]:
            seconds, self.due = time.perf_counter() - self.started, [due for due in self.due if due > steps]
            self.points.append((seconds, tally_agents.evaluate([agent, "greedy"], games=GAMES).agents[0].mean))
            self.started = time.perf_counter() - seconds


def curve_of(config: str, seed: int) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        tally_agents.train(config, f"{folder}/warm-up", changes={"total_timesteps": 1, "device": "cpu"})
        curve = Curve(load_config(config).total_timesteps)
        tally_agents.train(
            config,
            f"{folder}/run",
            changes={"seed": seed, "device": "cpu"},
            on_update=lambda row, agent: curve.visit(row["timesteps"], agent),
        )
    return curve.points


if __name__ == "__main__":
    main(curve_of)
