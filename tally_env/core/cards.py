"""Card ids: `13 * suit + rank - 1`, with ace = 1 to king = 13 and suits clubs, diamonds, hearts, spades."""

from typing import Any

import numpy as np

from tally_env.core.checks import InputError, whole_numbers
from tally_env.core.types import Array

RANK = np.arange(52) % 13 + 1
SUIT = np.arange(52) // 13
RANK_NAMES = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
SUIT_NAMES = "♣♦♥♠"


def checked_decks(deck: Any, num_envs: int, ids: int, packs: int = 1) -> Array:
    """One deck order for each game, shape (num_envs, cards), from one order for all or one for each."""
    size = ids * packs
    decks = whole_numbers("deck", deck, ids, (size,), (num_envs, size))
    if (np.sort(decks, axis=-1) != np.arange(size) // packs).any():
        raise InputError(f"deck must hold each card id from 0 to {ids - 1} {'once' if packs == 1 else 'twice'}")
    return np.broadcast_to(decks, (num_envs, size))
