"""What several test modules share."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
WITH_TESTS = os.environ | {"PYTHONPATH": str(ROOT / "tests")}  # for a new interpreter
TINY = {
    "total_timesteps": 2048,
    "device": "cpu",
    "n_envs": 32,
    "policy": {"layers": [16]},
    "ppo": {"n_steps": 16, "batch_size": 256, "n_epochs": 1},
    "evaluation": {"every": 1024, "games": 16},
}


def python(*args, **options):
    """Run a new interpreter, require it to succeed, and return what it printed."""
    done = subprocess.run([sys.executable, *map(str, args)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@contextmanager
def served(*command, **options):
    """Start a server, and yield the address that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def same(a, b):
    """Equality through tuples, lists, dicts and arrays."""
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(same, a, b))
    return np.array_equal(a, b)


def deck_starting(*cards, ids=52, packs=1):
    """A whole deck that begins with these cards."""
    rest = list(range(ids)) * packs
    for card in cards:
        rest.remove(card)
    return [*cards, *rest]


def cards(text):
    """Ids from names such as "Ac Td 7s"."""
    return ["cdhs".index(name[1]) * 13 + "A23456789TJQK".index(name[0]) for name in text.split()]


def torch_network(spec, game="fifteen"):
    """The network behind a trained agent's name or a checkpoint."""
    from tally_agents.api.configs import algorithm_of, stored_config
    from tally_agents.api.games import GAMES
    from tally_agents.api.loading import checkpoint_of

    checkpoint = checkpoint_of(str(spec), GAMES[game]())
    settings = checkpoint.header.config | {"device": "cpu"}
    if "ppo" in settings:
        settings["ppo"] = settings["ppo"] | {"learner": "torch"}
    network = algorithm_of(stored_config(settings, spec)).network()
    network.load_weights(checkpoint.section("policy"), spec)
    return network


def trainer(config, checkpoint=None, allow_pickle=False):
    """The state of a PPO run, outside any run folder."""
    from tally_agents.api.plans import plan_of
    from tally_agents.api.trust import Trust
    from tally_agents.training.trainer import seeded_trainer

    with seeded_trainer(plan_of(config, Trust(allow_pickle)), checkpoint) as made:
        return made


def shares(*names):
    """Equal shares of the seats in self-play, for some of the engine's own opponents."""
    from tally_agents.envs.self_play import OpponentShare

    return {name: OpponentShare(name, 1) for name in names}
