"""Play some games through Numba's CUDA simulator, which NUMBA_ENABLE_CUDASIM=1 turns on.

The simulator runs the launcher, thread by thread. It would run the rules as plain Python too, where NumPy's small
integers overflow as no compiler's do. So they are translated as for a GPU, but compiled for the CPU.
"""

import numba

import on_a_device
from tally_env.backend import cuda as backend
from tally_env.backend import places
from tally_env.backend.tensors import TensorPlace
from tally_env.backend.translation import Translator

translator = Translator(numba.njit, {})


class Simulated(TensorPlace):
    def run(self, kernel, arrays, *shared):
        def on_real_arrays(*arguments):
            translator.kernel(kernel)(*(one._item._ary if hasattr(one, "_item") else one for one in arguments))

        backend.launcher(on_real_arrays, len(arrays), len(shared))[2, 2](*self.fetch((*arrays, *shared)))


places.missing_for_cuda, places.gpu = lambda: None, lambda device: Simulated("cpu")
for kind, steps in (("group", 30), ("all seats", 80)):
    on_a_device.assert_same_games(kind, 3, steps)
print("the same games")
