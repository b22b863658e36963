"""Decides who plays in an evaluation, and what it is to find out, from the arguments of `evaluate`."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from tally_agents.api.evaluation_setup import Agents, resolve_agents
from tally_agents.api.loading import built_in
from tally_agents.api.trust import Trust
from tally_agents.core.game import Game
from tally_agents.core.sources import Name, Source
from tally_agents.errors import TallyError, option
from tally_agents.evaluation.question import Question
from tally_env.core.checks import one_of

LARGEST_SHARE = 0.5  # any interval of a win rate has about this half-width before a game is played


class Lineup(NamedTuple):
    """Who plays in an evaluation, by name, and what it is to find out."""

    agents: dict[str, Source]  # those that the user named, and then the baseline or the heuristics
    opponents: dict[str, Source]  # empty in a single-player game and in a round robin
    question: Question


def choose_lineup(
    named: Mapping[str, Source],
    baseline: Mapping[str, Source] | None,
    chosen_opponents: dict[str, Source],
    game: Game,
    precision: float | None,
    until_decided: bool,
) -> Lineup:
    """Add the baseline or the heuristics to the agents that were named, and find their opponents.

    `baseline` holds the agent that the user chose. It is empty if the user wants none, and None for the default.
    `chosen_opponents` is empty if the user chose none.
    """
    _check_precision(precision, game)
    one_of("until_decided", until_decided, (False, True))
    is_round_robin = game.seats > 1 and len(named) > 1 and not chosen_opponents
    opponents = chosen_opponents
    if game.seats > 1 and not (is_round_robin or opponents):
        opponents = {game.yardstick: built_in(Name.of(game.yardstick))}

    agents = {**named, **(baseline or {})}
    if baseline is not None:
        baselines = list(baseline)
    else:
        baselines = [name for name, source in named.items() if source.built_in in game.built_ins.heuristics]
        if not (baselines or is_round_robin or until_decided):
            baselines = [name for name in game.built_ins.fast_heuristics if name not in named]
            agents |= {name: built_in(Name.of(name)) for name in baselines}

    # A lone agent is compared with the baseline, unless the user chose an opponent and no baseline.
    is_baseline_a_contender = len(named) == 1 < len(agents) and (not chosen_opponents or baseline is not None)
    question = Question(list(named), baselines, bool(baseline), is_baseline_a_contender, precision, until_decided)
    if until_decided:
        _require_two_rivals(len(named) + is_baseline_a_contender, len(opponents), game)
    return Lineup(agents, opponents, question)


def resolve_opponents(
    against: Agents | None, env_options: Mapping[str, Any], game: Game, trust: Trust
) -> dict[str, Source]:
    """Find the agents that the user chose for the other seats, as `against` or as the option `opponents`."""
    if "opponents" in env_options:
        if against is not None:
            raise TallyError("against and opponents mean the same: give only one of them")
        against = env_options["opponents"]
    if against is None:
        return {}
    if game.seats == 1:
        raise TallyError(f"{game.title} has no opponents to play against: add {option('game', 'tens')}")
    opponents = resolve_agents(against, trust)
    other_seats = game.seats - 1
    if len(opponents) not in (1, other_seats):
        raise TallyError(f"give one agent to play against, or one for each of the {other_seats} other seats")
    return opponents


def _check_precision(precision: Any, game: Game) -> None:
    if precision is None:
        return
    is_number = isinstance(precision, Real) and not isinstance(precision, bool)
    if not (is_number and 0 < float(precision) < math.inf):
        raise TallyError(f"{option('precision')} must be a number above 0, not {precision!r}")
    if game.seats > 1 and precision >= LARGEST_SHARE:
        raise TallyError(
            f"in {game.title}, {option('precision')} is a share of wins, and must be below {LARGEST_SHARE}: "
            "for one percentage point, give 0.01"
        )


def _require_two_rivals(contenders: int, opponents: int, game: Game) -> None:
    """Refuse `until_decided` unless it is clear which two agents it is to decide between."""
    subject = option("until_decided", True)
    if contenders > 2:
        raise TallyError(f"{subject} decides between two agents, and {contenders} are named")
    if contenders == 1 and opponents != 1:
        other_way = f", or give {option('against')} a single opponent" if game.seats > 1 else ""
        raise TallyError(f"{subject} decides between two agents: name a second one{other_way}")
    if game.seats == 1 and not game.scoring.limits:
        raise TallyError(f"{subject} needs a lowest and a highest score, and {game.title} sets no Scoring.limits")
