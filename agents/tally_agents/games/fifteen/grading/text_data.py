"""A dataset of prompts and a reward function with exact values, for training language models."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tally_agents.errors import TallyError
from tally_agents.games.fifteen.grading import reference
from tally_agents.games.fifteen.grading.losses import points_lost
from tally_agents.language.chat_messages import reply_in
from tally_env.backend.memory import require_memory
from tally_env.core.checks import one_of, whole_number
from tally_env.core.replies.errors import BadReplyError
from tally_env.fifteen.batch import checked_variant
from tally_env.fifteen.text import GROUP_NAMES, FifteenWording

WORDING = FifteenWording()
BYTES_PER_ROW = 4000
REWARD_COLUMNS = ("observation", "moves", "move_values")  # the columns of the dataset that the reward is computed from


def text_dataset(
    split: str, list_moves: bool = False, board_size: int = 16, suits: int = 4, size: int | None = None
) -> list[dict[str, Any]]:
    """Return positions of Tally Fifteen, each as a dict of plain values.

    Each dict has a `prompt`, the numeric `observation`, the legal `moves`, and their exact `move_values`. A move's
    value is the points that are still to come if that move is played and perfect play follows.

    Args:
        split: `test` has the positions of `grade(quick=True)`, in their order. `train` shares none of them.
        list_moves: Put the legal moves in every prompt.
        board_size: The game's number of slots.
        suits: The game's number of suits. With fewer than four, the variant is solved now, which takes seconds.
        size: How many positions to return, all distinct. The default is 24,000, or fewer in a very small variant.
    """
    one_of("split", split, reference.FILES)
    one_of("list_moves", list_moves, (False, True))
    size = None if size is None else whole_number("size", size, 1)
    require_memory("a dataset of that size", BYTES_PER_ROW * (size or 0))
    observations, masks, values = reference.positions_in(split, *checked_variant(board_size, suits), size)
    if size and len(masks) < size:
        raise TallyError(f"size is {size:,}, but this variant has only {len(masks):,} positions for {split!r}")
    return [
        {
            "prompt": WORDING.prompt(observation, mask, list_moves=list_moves),
            "observation": observation.tolist(),
            "moves": GROUP_NAMES[mask].tolist(),
            "move_values": action_values[mask].tolist(),
        }
        for observation, mask, action_values in zip(observations, masks.astype(bool), values, strict=True)
    ]


def regret_reward(completions: Sequence[Any], **columns: Any) -> list[float | None]:
    """Reward each reply with minus the exact points that its move loses. This is a reward function for TRL.

    A perfect move gets 0. A reply with no legal move loses all the points that were still to come, which is more than
    any legal move loses. A row of another task has None in these columns. It gets the reward None, so that TRL leaves
    it out.

    Args:
        completions: Replies, each as a str, a list of chat messages or None.
        columns: The other columns of `text_dataset`, each as a list with an entry for every completion.
    """
    if not _is_list(completions):
        raise TallyError(f"completions must be a list of replies, not one {type(completions).__name__}")
    for key in REWARD_COLUMNS:
        if key not in columns:
            raise TallyError(f"regret_reward needs the column {key!r} of text_dataset")
        if not _is_list(columns[key]) or len(columns[key]) != len(completions):
            raise TallyError(f"the column {key!r} must have an entry for each of the {len(completions)} completion(s)")
    return list(map(_reward, completions, *(columns[key] for key in REWARD_COLUMNS)))


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def _reward(completion: Any, observation: Any, moves: Any, values: Any) -> float | None:
    """Return the reward of one completion, given the entries of its row."""
    row = (observation, moves, values)
    if any(entry is None for entry in row):  # another task may have a column of the same name as one of ours
        return None
    for key, entry in zip(REWARD_COLUMNS, row, strict=True):
        if np.ndim(entry) != 1:
            raise TallyError(f"the column {key!r} must have a list for each completion, or None for another task's")
    if len(moves) != len(values):
        raise TallyError(f"a row has {len(moves)} moves, but {len(values)} move_values")
    try:
        move = GROUP_NAMES[WORDING.action_in(reply_in(completion), observation)]
    except BadReplyError:
        value = 0
    else:
        if move not in moves:
            raise TallyError(f"a row's moves lack {move!r}, which its observation allows")
        value = values[list(moves).index(move)]
    loss = float(points_lost(np.max(values), np.array(value)))
    return 0 - loss  # a plain minus sign would give -0.0
