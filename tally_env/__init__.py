"""Card-game environments for reinforcement learning. Importing this package registers them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from tally_env import fifteen, tens, tens_v0
    from tally_env.sampling import sample_actions

__all__ = ["fifteen", "sample_actions", "tens", "tens_v0"]
__version__ = "0.1.0"

# The environments check their own call order and input, so Gymnasium's wrappers would only cost time.
for _id, _game, _class in (("TallyFifteen-v0", "fifteen", "FifteenEnv"), ("Tens-v0", "tens", "TensEnv")):
    gymnasium.register(
        _id,
        entry_point=f"tally_env.{_game}.env:{_class}",
        vector_entry_point=f"tally_env.{_game}.env:make_vector",
        order_enforce=False,
        disable_env_checker=True,
    )
pettingzoo.register("aec", "Tens-v0", entry_point="tally_env.tens_v0:env")


def __getattr__(name: str) -> Any:
    """Load the parts that need Numba on first use."""
    if name == "sample_actions":
        from tally_env.sampling import sample_actions

        globals()[name] = sample_actions
        return sample_actions
    if name in __all__:
        return import_module(f"tally_env.{name}")
    raise AttributeError(f"module 'tally_env' has no attribute {name!r}")
