"""Compile every kernel that a GPU would run, with the arguments that it would get, and print their names."""

from types import SimpleNamespace

import numba.cuda.dispatcher
import numpy as np
import torch
from numba import cuda
from numba.cuda.typing.typeof import typeof

import on_a_device
from tally_agents.core.config import SelfPlaySettings
from tally_agents.games.fifteen.features import afterstates
from tally_agents.games.tens import features
from tally_agents.games.tens.consequences import consequences
from tally_agents.games.tens.game import Tens
from tally_env.backend import cuda as backend
from tally_env.backend import places
from tally_env.backend.tensors import TensorPlace
from tally_env.core.device import DeviceBatch
from tally_env.core.sampling import _sample_on_device

HOPPER = (9, 0)
numba.cuda.dispatcher.get_current_device = lambda: SimpleNamespace(
    compute_capability=HOPPER
)  # there is no driver to ask
compiled = set()


class Compiling(TensorPlace):
    def run(self, kernel, arrays, *shared):
        signature = tuple(typeof(argument) for argument in self.fetch((*arrays, *shared)))
        if (kernel, signature) not in compiled:
            compiled.add((kernel, signature))
            launch = backend.launcher(backend.translator().kernel(kernel), len(arrays), len(shared))
            ptx, _ = cuda.compile_ptx(launch.py_func, signature, cc=HOPPER)
            assert ".visible .entry" in ptx and "NRT_" not in ptx
            print(kernel.py_func.__module__, kernel.py_func.__name__, flush=True)
        super().run(kernel, arrays, *shared)


place = Compiling("cpu")
places.missing_for_cuda, places.gpu = lambda: None, lambda device: place
for kind in on_a_device.MAKERS:
    on_a_device.assert_same_games(kind, 2, 1)
batch = DeviceBatch(Tens().self_play_engine(2, SelfPlaySettings(), [("greedy", 1)], 0), "cuda")
observations, info = batch.reset(0)
batch.step_and_deal(actions := _sample_on_device(info["action_mask"], np.random.default_rng(0)))
edges = torch.arange(3)
features.inputs(observations, *consequences(observations, actions, edges, place), edges, place)
afterstates(*torch.ones((2, 2, 10), dtype=torch.int64), edges[:2], edges[:2], place)
