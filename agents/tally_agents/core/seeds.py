"""The families of deals. Users' seeds are below 2**64, so none of these meets another's deals."""

VALIDATION_SEED = 2 << 128  # chooses the best checkpoint, and a sweep's finalists
HELD_OUT_SEED = 3 << 128  # ranks those finalists, and the runs of `tally compare`
REFERENCE_SEED = 4 << 128  # the games that the reference positions come from


def training_seed(seed: int, timesteps: int) -> int:
    """The seed of the deals that a run meets from `timesteps` on. A resumed run gets new ones."""
    return 1 << 128 | timesteps << 64 | seed
