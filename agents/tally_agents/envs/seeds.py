"""The seeds of the deals for training, validation and evaluation.

Each purpose has its own range of seeds. So an agent is never tested on deals that it was trained on, and no purpose
replays the deals of a seed that a user gives to an environment.
"""

from tally_env.core.rng import seed_key

# The bits of a seed from 128 upwards say what it is for.
TRAINING_SEEDS = 1 << 128
VALIDATION_SEED = 2 << 128  # its deals choose a run's best checkpoint, and a sweep's finalists
HELD_OUT_SEED = 3 << 128  # its deals rank a sweep's finalists, and the runs of `tally compare`
REFERENCE_SEED = 4 << 128  # its games are where the reference positions for grading come from
EVALUATION_SEEDS = 5 << 128
COLLECTION_SEEDS = 6 << 128
FIRST_EVALUATION_SEED = 1 << 52
FIRST_COLLECTION_SEED = 1 << 51


def training_seed(seed: int, timesteps: int) -> int:
    """Return the seed of the deals that a run trains on from `timesteps` on. A resumed run thus gets new deals."""
    return TRAINING_SEEDS | timesteps << 64 | seed


def evaluation_seed(seed: int) -> int:
    """Return the seed of the deals that `evaluate`, `grade` and `exploit` play for the user's `seed`.

    Results and replays store this seed, and many JSON readers keep numbers as doubles, which are exact only up to
    2**53. So it is hashed to a number between 2**52 and 2**53. That is above the seeds that people choose, and below
    the other seeds in this module.
    """
    return FIRST_EVALUATION_SEED + seed_key(EVALUATION_SEEDS | seed) % FIRST_EVALUATION_SEED


def collection_seed(seed: int) -> int:
    """Return the seed of the deals that `collect` plays for the user's `seed`. It lies below every evaluation's."""
    return FIRST_COLLECTION_SEED + seed_key(COLLECTION_SEEDS | seed) % FIRST_COLLECTION_SEED
