"""A batch whose games stay on a GPU."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tally_env.backend import places
from tally_env.core.batch import Batch, Frame
from tally_env.core.checks import InputError


def is_gpu(device: Any) -> bool:
    """Whether a `device` option asks for a GPU. If it does, one must be usable."""
    if device is None or str(device) == "cpu":
        return False
    if not re.fullmatch(r"cuda(:\d+)?", str(device)):
        raise InputError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if missing := places.missing_for_cuda():
        raise InputError(f"device {str(device)!r} cannot be used: {missing}")
    return True


class TakesDevice:
    """A base for a batch that becomes a `DeviceBatch` if its `device` is a GPU.

    This is kept out of the batch's own class, where `help` would show its arguments in place of the batch's.
    """

    def __new__(cls, *args: Any, device: Any = None, **options: Any) -> Any:
        if not is_gpu(device):
            return super().__new__(cls)
        on_the_host: Any = cls(*args, **options)
        return DeviceBatch(on_the_host, device)


class DeviceBatch:
    """It takes and returns tensors. Steps run on the device; for any other call the games visit the host and return."""

    def __init__(self, batch: Batch, device: Any) -> None:
        if batch.strict or batch.num_threads > 1:
            raise InputError("on_illegal='raise' and num_threads are for the CPU: leave them out on a GPU")
        batch.require_kernels_only()
        self.host, self.place = batch, places.gpu(device)
        self.device = self.place.device
        self.twin = copy.copy(batch)  # the same batch, with its arrays on the device
        self.twin._place = self.place
        self._send()

    def step(self, actions: Any, autoreset: bool = False) -> Frame:
        with self.host._lock:
            self.host.require_started()
            return self.twin._run_step(self._checked(actions), True, bool(autoreset))

    def step_and_deal(self, actions: Any) -> tuple[Frame, Frame]:
        """For trainers: the step, then the view once finished games have been dealt again, with no wait for either.

        An action out of range is clamped, since to raise an error would mean waiting.
        """
        actions = actions.clamp(0, self.host.action_space.n - 1)  # type: ignore[attr-defined]
        return self.twin._run_step(actions, True, False), self.twin._run_step(actions, False, True)

    def action_masks(self, info: dict[str, Any]) -> Any:
        return info["action_mask"].bool() if self._is_discrete() else self.__getattr__("action_masks")(info)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "host":  # as when a copy is being made
            raise AttributeError(name)
        if name == "games":
            return self.get_state()
        if not callable(attribute := getattr(self.host, name)):
            return attribute

        def on_the_host(*args: Any, **kwargs: Any) -> Any:
            with self._visiting():
                return self.place.send(attribute(*self.place.fetch(args), **self.place.fetch(kwargs)))

        return on_the_host

    def _is_discrete(self) -> bool:
        return not self.host.action_space.shape

    def _checked(self, actions: Any) -> Any:
        """Well-formed actions on the device. The usual ones are checked there, and only the verdict comes back."""
        import torch

        is_usual = isinstance(actions, torch.Tensor) and actions.dtype == torch.int64 and self._is_discrete()
        if is_usual and actions.shape == (self.host.num_envs,) and actions.device == self.device:
            low, high = torch.stack(actions.aminmax()).tolist()
            if low >= 0 and high < self.host.action_space.n:  # type: ignore[attr-defined]
                return actions.contiguous()
        return self.place.send(self.host.kernel_actions(self.place.fetch(actions)))

    @contextmanager
    def _visiting(self) -> Iterator[None]:
        with self.host._lock:
            for name in ("_games", *self.host.ROW_ARRAYS):
                setattr(self.host, name, self.place.fetch(getattr(self.twin, name)))
            yield
            self._send()

    def _send(self) -> None:
        self.twin._games = self.place.send_records(self.host._games)
        for name in self.host.ROW_ARRAYS:
            setattr(self.twin, name, self.place.send(getattr(self.host, name)))
