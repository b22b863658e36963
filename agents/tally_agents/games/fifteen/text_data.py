"""Prompts with exact rewards, for training language models."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from tally_agents.errors import TallyError
from tally_agents.games.fifteen import reference
from tally_env.core.checks import one_of
from tally_env.core.replies import BadReplyError, move_in
from tally_env.fifteen.text import GROUP_NAMES, FifteenWording

WORDING = FifteenWording()
NEEDED = ("observation", "moves", "move_values")


def text_dataset(split: str, list_moves: bool = False) -> list[dict[str, Any]]:
    """Positions of Tally Fifteen, each as a dict of plain values.

    Its keys are `prompt`, the numeric `observation`, the legal `moves`, and their exact `move_values`: the points that
    are still to come if that move is played, and perfect play follows.

    Args:
        split: `test` is the `reference_positions`, in their order. `train` shares none of them.
        list_moves: Put the legal moves in every prompt.
    """
    observations, masks, values = reference.shipped(one_of("split", split, reference.FILES))
    one_of("list_moves", list_moves, (False, True))
    return [
        {
            "prompt": WORDING.prompt(observation, mask, list_moves=list_moves),
            "observation": observation.tolist(),
            "moves": GROUP_NAMES[mask].tolist(),
            "move_values": own_values[mask].tolist(),
        }
        for observation, mask, own_values in zip(observations, masks.astype(bool), values, strict=True)
    ]


def regret_reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """A reward function for TRL: 0 for a perfect move, and minus the exact points lost for another.

    A reply with no legal move loses all that was still to come, which is more than any legal move does.

    Args:
        completions: Replies, each as a str or as a list of chat messages.
        columns: The other columns of `text_dataset`, each as a list with an entry for every completion.
    """
    if not _is_list(completions):
        raise TallyError(f"completions must be a list of replies, not one {type(completions).__name__}")
    for key in NEEDED:
        if key not in columns:
            raise TallyError(f"regret_reward needs the column {key!r} of text_dataset")
        column = columns[key]
        if not _is_list(column) or len(column) != len(completions) or any(np.ndim(entry) != 1 for entry in column):
            raise TallyError(f"the column {key!r} must have a list for each of the {len(completions)} completion(s)")
    return list(map(_reward, map(_text_of, completions), *(columns[key] for key in NEEDED)))


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def _reward(reply: str, observation: Sequence[float], moves: Sequence[str], values: Sequence[float]) -> float:
    if len(moves) != len(values):
        raise TallyError(f"a row has {len(moves)} moves, but {len(values)} move_values")
    try:
        group = WORDING.action(move_in(reply), WORDING.view(np.array(observation, np.float32)))
        value = dict(zip(moves, values, strict=True))[GROUP_NAMES[group]]
    except BadReplyError:
        value = 0
    return 0 - float(reference.lost(np.max(values), np.array(value)))  # a plain minus would give -0.0


def _text_of(completion: Any) -> str:
    """In a chat, the reply is the last message."""
    match completion:
        case str():
            return completion
        case [*_, Mapping() as message]:
            content = message.get("content") or ""
            return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    raise TallyError(f"a completion is a str or a list of chat messages, not a {type(completion).__name__}")
