"""Turns the arguments that `evaluate`, `grade` and `exploit` share into named agents and a schedule of deals."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tally_agents.api.loading import Playable, Spec, choose_game, name_of, require_a_policy, resolve
from tally_agents.api.trust import Trust
from tally_agents.core.agents import AgentFactory
from tally_agents.core.game import Game
from tally_agents.core.sources import Source
from tally_agents.errors import TallyError, option
from tally_agents.evaluation.play import Schedule
from tally_agents.language.reply_file import ReplyFile
from tally_agents.language.text_agent import TextAgent
from tally_agents.storage.files import printable
from tally_env.core.checks import whole_number
from tally_env.core.types import Agent

Agents = Playable | Sequence[Playable] | Mapping[str, Playable]
DEFAULT_GAMES = 10_000
MAX_SEED = 2**64 - 1
NO_BASELINE = "none"


def resolve_agents(agents: Agents, trust: Trust, sample: bool | None = None) -> dict[str, Source]:
    """Find what each of the user's agents stands for, and give each a distinct name."""
    sources = {name: resolve(spec, trust, sample) for name, spec in by_name(agents).items()}
    if sample:
        require_a_policy(sources.values())
    return sources


def resolve_baseline(
    baseline: Playable | None,
    agents: Mapping[str, Playable],
    named: Mapping[str, Source],
    trust: Trust,
    sample: bool | None,
) -> dict[str, Source] | None:
    """Return the baseline under its name, nothing for `none`, or None for the default. It may be one of `agents`."""
    if baseline is None:
        return None
    if isinstance(baseline, str) and baseline == NO_BASELINE:
        return {}
    for name, spec in agents.items():
        is_same_text = isinstance(baseline, Spec) and str(baseline) in (name, name_of(spec))
        if is_same_text or baseline is spec:
            return {name: named[name]}
    return {_unused_name(baseline, named): resolve(baseline, trust, sample)}


def make_schedule(
    game_name: str | None, sources: Collection[Source], options: dict[str, Any], games: int, seed: int
) -> Schedule:
    """Choose the game and its deals. With no `game_name`, the game is the one that the agents were made for."""
    game = choose_game(game_name, sources, options)
    _refuse_other_interfaces(options, game, sources)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    games = whole_number("games", games, 1)
    schedule = Schedule.for_evaluation(game, seed, games)
    return replace(schedule, strict=options.get("on_illegal") == "raise")


def agent_factories(
    sources: Mapping[str, Source],
    schedule: Schedule,
    opponents: Mapping[str, Source] | None = None,
    replies: str | Path | None = None,
) -> tuple[list[AgentFactory], list[AgentFactory]]:
    """Make a factory for each agent and for each opponent, which builds it for the schedule's game.

    The agents get the user's seed. Each opponent has a seed of its own, since otherwise two opponents of one kind would
    draw the same random numbers. With `replies`, every language model among them keeps its replies in that file.
    """
    file = None if replies is None else ReplyFile(replies)
    models = set()

    def build(name: str, source: Source, seed: int) -> Agent:
        agent = source.build(schedule.game, seed)
        if file and isinstance(agent, TextAgent):
            if agent.reply_file:
                raise TallyError(f"{name} has a file of replies already, so leave {option('replies')} out")
            agent = agent.keeping_replies_in(file, default_name=name)
            models.add(agent.model_name)
        return agent

    def factory(name: str, source: Source, seat: int = 0) -> AgentFactory:
        return AgentFactory(name, partial(build, name, source, schedule.chosen_seed + seat), source.is_quick)

    agents = [factory(name, source) for name, source in sources.items()]
    others = [factory(name, source, seat) for seat, (name, source) in enumerate((opponents or {}).items(), 1)]
    if file:
        if not models:
            raise TallyError(f"{option('replies')} keeps a language model's replies, and none of these agents is one")
        file.require_one_of(models)
    return agents, others


def sampled_by_name(sources: Mapping[str, Source]) -> dict[str, bool | None]:
    """Return whether each agent samples its actions. That is None for an agent that is not a policy."""
    return {name: source.sampled for name, source in sources.items()}


def by_name(agents: Agents) -> dict[str, Playable]:
    """Name the agents. A name that is repeated gets a number, as in `greedy (2)`."""
    if isinstance(agents, Mapping):
        specs = {printable(name): spec for name, spec in agents.items()}
    else:
        specs = {}
        is_several = isinstance(agents, Iterable) and not isinstance(agents, Spec | Agent)
        for spec in agents if is_several else [agents]:  # type: ignore[union-attr]
            specs[_unused_name(spec, specs)] = spec
    if not specs:
        raise TallyError("name at least one agent")
    return specs


def _unused_name(spec: Playable, taken: Collection[str]) -> str:
    name = plain_name = printable(name_of(spec))
    copies = 1
    while name in taken:
        copies += 1
        name = f"{plain_name} ({copies})"
    return name


def _refuse_other_interfaces(options: Mapping[str, Any], game: Game, sources: Iterable[Source]) -> None:
    """Refuse an option, such as `action_mode`, that asks for an interface which the evaluation will not use.

    Agents are compared through the game's default interface. Another value is accepted only if one of the agents was
    trained with it, because that agent keeps its own interface.
    """
    for key in options.keys() & game.interface.keys() - {"on_illegal", "opponents"}:
        default = game.interface[key][0]
        trained_with = [getattr(source.made_for, key, default) for source in sources]
        if options[key] not in (default, *trained_with):
            raise TallyError(f"{key}={options[key]!r} is not supported: agents are compared with {key}={default!r}")
