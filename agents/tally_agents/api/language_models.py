"""The public functions for language models: playing one as an agent, and data and rewards to train one."""

from pathlib import Path

from tally_agents.api.games import GAMES, find_game
from tally_agents.errors import TallyError
from tally_agents.games.fifteen.grading.regret_wrapper import with_regret
from tally_agents.games.fifteen.grading.text_data import regret_reward, text_dataset
from tally_agents.language.reply_file import ReplyFile
from tally_agents.language.text_agent import Complete, FunctionModel, TextAgent
from tally_env.core.checks import one_of

__all__ = ["regret_reward", "text_agent", "text_dataset", "with_regret"]


def text_agent(
    complete: Complete,
    game: str | None = None,
    list_moves: bool = False,
    *,
    replies: str | Path | None = None,
    model: str | None = None,
) -> TextAgent:
    """Wrap a language model as an agent, for `evaluate`, `grade` and `collect`.

    Args:
        complete: Maps a list of prompts to a list of replies. It is given up to 2,048 at once. A reply may be
            None, which counts as unreadable.
        game: `fifteen` or `tens`. By default the agent plays whichever game it is asked to.
        list_moves: Put the legal moves in every prompt.
        replies: A JSON Lines file to which the replies are appended as `complete` returns them. A reply that is in the
            file is never asked for again, so a run that was killed carries on where it stopped.
        model: The model's name. With it, a file that holds another model's replies is refused.
    """
    if not callable(complete):
        raise TallyError(f"complete must be a function from prompts to replies, not a {type(complete).__name__}")
    if not isinstance(model, str | None):
        raise TallyError(f"model must be a name, not a {type(model).__name__}")
    one_of("list_moves", list_moves, (False, True))
    games = list(GAMES.values()) if game is None else [find_game(game)]
    agent = TextAgent(FunctionModel(complete, model), games, list_moves, None if game is None else games[0]())
    if replies is None:
        return agent
    file = ReplyFile(replies)
    file.require_one_of([agent.model_name])
    return agent.keeping_replies_in(file)
