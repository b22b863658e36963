"""The run loop asks nothing of an algorithm but the `Learner` protocol."""

import numpy as np

from helpers import TINY
from tally_agents.api.configs import game_of, load_config
from tally_agents.storage.runs import Run
from tally_agents.training.loop import Session, train_in
from tally_env import sample_actions


class Counter:
    """Plays one random step an update, and only counts its updates."""

    statistics = ("updates",)

    def __init__(self, task):
        self.episodes, self.updates = task.episodes, 0

    def update(self, progress):
        self.episodes.step(sample_actions(self.episodes.masks(), 0))
        self.updates += 1
        return {"updates": self.updates}

    def state(self):
        return {"updates": np.array(self.updates)}

    def restore(self, state):
        self.updates = int(state["updates"])


def test_another_learner_is_logged_saved_and_resumed(tmp_path):
    for steps, resume in ((64, False), (128, True)):
        config = load_config(TINY, {"total_timesteps": steps})
        train_in(Run(tmp_path), config, game_of(config), Counter, Session({}, resume))
    assert [(row["timesteps"], row["updates"]) for row in Run(tmp_path).progress()] == [
        (32 * n, n) for n in (1, 2, 3, 4)
    ]
