"""Card-game environments for reinforcement learning. Importing this package registers them."""

from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from tally_env.sampling import sample_actions

__all__ = ["sample_actions"]
__version__ = "0.1.0"

# The environments check their own call order and input, so Gymnasium's wrappers would only cost time.
gymnasium.register(
    "TallyFifteen-v0",
    entry_point="tally_env.fifteen.env:FifteenEnv",
    vector_entry_point="tally_env.fifteen.env:make_vector",
    order_enforce=False,
    disable_env_checker=True,
)


def __getattr__(name: str) -> Any:
    """Load the parts that need Numba on first use."""
    if name == "sample_actions":
        from tally_env.sampling import sample_actions

        globals()[name] = sample_actions
        return sample_actions
    raise AttributeError(f"module 'tally_env' has no attribute {name!r}")
