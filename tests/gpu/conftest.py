"""Two GPUs that are not there.

torch's meta and fake tensors hold no numbers, so no game could be played on them. These hold real ones, on the CPU.
Each only reports another device, and refuses what a real one would: to meet a tensor from elsewhere, or to become a
NumPy array.
"""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from tally_env.backend import cuda as backend

CPU = torch.device("cpu")
CROSS_DEVICES = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
INDEXING = {"__getitem__", "__setitem__"}  # an index may be on the CPU
WAITS = {"item", "tolist", "nonzero", "cpu", "__bool__", "__int__", "__float__"}


def device_of(tensor):
    """It is noted on the storage, so views share it."""
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "pretends", CPU)


def put_on(device, result):
    with torch._C.DisableTorchFunction():
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor):
                tensor.untyped_storage().pretends = device
    return result


class PretendGpus(torch.overrides.TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.current, self.free, self.capability = 0, 80e9, (9, 0)
        self.waits = 0  # for a GPU, by the CPU
        self.captures = []  # the GPU that was current at each capture of a graph
        self.launches = []  # of kernels, by name

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, *args)
        tensors = [one for one in tree_leaves((args[:1] if name in INDEXING else args, kwargs)) if torch.is_tensor(one)]
        devices = {device_of(one) for one in tensors if one.ndim or device_of(one) != CPU}
        self.waits += name in WAITS and devices > set() and devices != {CPU}
        if name in ("to", "cpu"):
            return self._moved(function, args, kwargs)
        if name in ("numpy", "__array__") and devices - {CPU}:
            raise TypeError("a tensor on a GPU cannot become a NumPy array")
        if len(devices) > 1 and name not in CROSS_DEVICES:
            raise RuntimeError(f"{name} was given tensors on {sorted(map(str, devices))}")
        if kwargs.get("device") is not None and name != "_parse_to":
            target, kwargs["device"] = self._named(kwargs["device"]), CPU
            made = function(*args, **kwargs)
            return made if device_of(made) == target else put_on(target, made.clone())
        result = function(*args, **kwargs)
        return put_on(devices.pop(), result) if len(devices) == 1 and name not in CROSS_DEVICES else result

    def _attribute(self, getter, tensor):
        name, device = getter.__self__.__name__, device_of(tensor)
        pretence = {"device": device, "is_cuda": device != CPU, "is_cpu": device == CPU}
        return pretence[name] if name in pretence else put_on(device, getter(tensor))

    def _named(self, device):
        device = torch.device(device)
        return torch.device("cuda", self.current) if device == torch.device("cuda") else device

    def _moved(self, function, args, kwargs):
        tensor, is_device = args[0], lambda value: isinstance(value, str | torch.device)
        named = [self._named(value) for value in (*args, *kwargs.values()) if is_device(value)]
        target = CPU if function.__name__ == "cpu" else named[0] if named else device_of(tensor)
        args, kwargs = tree_map(lambda value: CPU if is_device(value) else value, (args, kwargs))
        moved = function(*args, **kwargs)
        return put_on(target, moved if target == device_of(tensor) else moved.clone())

    @contextmanager
    def device(self, device):
        before, self.current = self.current, self._named(device).index
        yield
        self.current = before

    def run(self, gpu, kernel, arrays, *shared):
        """In place of a launch: the CPU's kernel, on the tensors' own memory."""

        def unwrapped(argument):
            if hasattr(argument, "data") and torch.is_tensor(argument.data) and not torch.is_tensor(argument):
                return unwrapped(argument.data).view(argument.dtype)
            assert not hasattr(argument, "shape") or device_of(argument) == gpu.device, kernel
            with torch._C.DisableTorchFunction():
                return argument.numpy() if torch.is_tensor(argument) else argument

        self.launches.append(kernel.__name__)
        kernel(*map(unwrapped, (*arrays, *shared)))

    def capture(self, graph, **options):
        self.captures.append(self.current)
        return nullcontext()


@pytest.fixture
def gpus(monkeypatch):
    """A captured graph's step runs once, at its capture, and a replay does nothing."""
    gpus, stream = PretendGpus(), SimpleNamespace(wait_stream=lambda other: None)
    sizes = SimpleNamespace(multi_processor_count=132, max_threads_per_multi_processor=2048)
    for name, stand_in in {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "get_device_capability": lambda device: gpus.capability,
        "get_device_properties": lambda device: sizes,
        "mem_get_info": lambda device: (gpus.free, 80e9),
        "memory_reserved": lambda device: 0,
        "memory_allocated": lambda device: 0,
        "is_current_stream_capturing": lambda: False,
        "_lazy_init": lambda: None,
        "device": gpus.device,
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "stream": nullcontext,
        "graph": gpus.capture,
        "CUDAGraph": lambda: SimpleNamespace(replay=lambda: None),
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    # In a CUDA build of torch, an optimiser would otherwise ask the real driver whether a graph is being captured.
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available=False: None)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(backend.Gpu, "run", lambda *args: gpus.run(*args))
    with gpus:
        yield gpus
