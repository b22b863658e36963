"""Tens in Gymnasium: one player at a table of opponents."""

from collections.abc import Sequence
from typing import Any, Unpack

from tally_env.adapters.single import SingleEnv
from tally_env.adapters.vector import BatchVectorEnv
from tally_env.core.types import Array, Info
from tally_env.tens.batch import ragged
from tally_env.tens.seat import Opponent, SeatBatch, SeatBatchV1, SeatOptions


class TensOptions(SeatOptions, total=False):
    opponents: Opponent | Sequence[Opponent]


class TensEnvV1(SingleEnv[SeatBatch]):
    """One game of Tens from seat 0. It takes `SeatBatch`'s options."""

    def __init__(self, render_mode: str | None = None, **options: Unpack[TensOptions]) -> None:
        super().__init__(SeatBatchV1(1, **options), render_mode)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        frame = self.batch.step_one(action)
        if self.render_mode == "human":
            self.render()
        return frame.observation[0], frame.reward.item(), frame.terminated.item(), False, self._own(frame.info)


class TensEnv(TensEnvV1):
    """`Tens-v0`, whose `info` has lists of varying length in place of padded arrays."""

    def _own(self, info: Info) -> Info:
        return ragged(super()._own(info))


def make_vector_v1(num_envs: int = 1, **options: Any) -> BatchVectorEnv:
    """What `gym.make_vec("Tens-v1")` calls."""
    return BatchVectorEnv.of("Tens-v1", SeatBatchV1, num_envs, **options)


def make_vector(num_envs: int = 1, **options: Any) -> BatchVectorEnv:
    """The same for `Tens-v0`, whose batches have no `selections`."""
    return BatchVectorEnv.of("Tens-v0", SeatBatch, num_envs, **options)
