"""An algorithm is one module and one line in a table, and needs no torch."""

from helpers import python

MODULE = """
import numpy as np

from tally_agents.core.config import Positive
from tally_agents.core.learner import Algorithm
from tally_agents.core.schema import Model
from tally_agents.errors import TallyError


class Settings(Model):
    rate: Positive = 0.1


class Preferences:
    def __init__(self):
        self.points = np.zeros(115)
    def weights(self):
        return {"points": self.points.copy()}
    def load_weights(self, weights, source):
        self.points = weights["points"].copy()
    def has_diverged(self):
        return False
    def act(self, observations, masks):
        return np.where(masks, -self.points, -np.inf).argmax(axis=1)


class Learner:
    statistics = ()
    def __init__(self, task, rate):
        self.task, self.rate = task, rate
    def update(self, progress):
        table, episodes = self.task.network, self.task.episodes
        actions = table.act(episodes.observations, episodes.masks())
        table.points[actions] += self.rate * (episodes.step(actions).frame.reward - table.points[actions])
        return {}
    def state(self):
        return {}
    def restore(self, state):
        pass


class Thrifty(Algorithm):
    "It learns to take the fewest points, and so the smallest sets."
    section = Settings
    def check(self):
        if self.settings.rate > 1:
            raise TallyError("thrifty.rate overshoots")
    def network(self):
        return Preferences()
    def player(self, weights, source, sampling_seed=None):
        (player := Preferences()).load_weights(weights, source)
        return player
    def start(self, network, engine, seed):
        task = self.task(network, engine, seed)
        return Learner(task, self.settings.rate), task.episodes
"""
SCRIPT = """
import sys, pytest, tally_agents, thrifty
from tally_agents.api.configs import ALGORITHMS

ALGORITHMS["thrifty"] = thrifty.Thrifty
config = {"algorithm": "thrifty", "thrifty": {"rate": 1}, "n_envs": 64, "evaluation": {"games": 200}}
for resume, steps in ((False, 6400), (True, 12800)):
    run = tally_agents.train(config, "run", resume=resume, changes={"total_timesteps": steps})
assert tally_agents.evaluate(run, games=500).agents[0].mean > 1350  # random play scores 1,023
assert "ppo" not in (run / "config.yaml").read_text()
for key, message in {"thrifty.rate": "overshoots", "dqn.n_steps": "no effect", "thriftyrate": "thrifty.rate"}.items():
    with pytest.raises(tally_agents.TallyError, match=message):
        tally_agents.train(config, "other", changes={key: 2})
print("torch" in sys.modules)
"""


def test_it_trains_resumes_and_plays_with_its_own_settings_and_checks(tmp_path):
    (tmp_path / "thrifty.py").write_text(MODULE)
    assert python("-c", SCRIPT, cwd=tmp_path).strip() == "False"
