"""Look up everything that a config names: its algorithm, its opponents and its starting point."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from tally_agents.api.configs import algorithm_of, checked_config, game_of
from tally_agents.api.loading import Trust, checkpoint_of, resolve
from tally_agents.core.agents import Contender
from tally_agents.core.config import OWN_PLAYERS, Config
from tally_agents.errors import TallyError, is_from_users_code
from tally_agents.evaluation.yardstick import Yardstick
from tally_agents.storage.checkpoints import Checkpoint
from tally_agents.training.plan import Plan
from tally_env.core.seats import Opponent


@contextmanager
def _setting(key: str) -> Iterator[None]:
    """Name the setting in any refusal."""
    try:
        yield
    except TallyError as error:
        if is_from_users_code(error):
            raise
        raise TallyError(f"{key}: {error}") from None


def plan_of(config: Config, trust: Trust, resuming: bool = False) -> Plan:
    """The user has passed this config, so the modules that it names itself are imported without asking."""
    config, init = (config, None) if resuming else with_init(config, trust)
    algorithm, game = algorithm_of(config), game_of(config)
    if not resuming:
        algorithm.check_new_run()
    opponents: dict[str, Opponent] = {}
    if config.self_play and (self_play := game.training.self_play):
        with _setting("self_play.opponents"):
            for name in (name for name in config.self_play.opponents if name not in OWN_PLAYERS):
                is_the_engines = name in self_play.rules.opponents  # which plays it quicker
                opponents[name] = name if is_the_engines else resolve(name, trust).build(game, config.seed)
    return Plan(algorithm, yardstick_of(config, trust), opponents, init)


def with_init(config: Config, trust: Trust) -> tuple[Config, tuple[Checkpoint, Config] | None]:
    """The config with the network of its `init`, and that agent's checkpoint and config."""
    if config.init is None:
        return config, None
    game = game_of(config)
    with _setting("init"):
        checkpoint = checkpoint_of(config.init, game)
        theirs, ours = checked_config(checkpoint.header.config, checkpoint.path), config.policy
        if theirs.game != config.game:
            raise TallyError(f"{config.init} plays {theirs.game}, not {config.game}")
        if (kind := game.policies.kinds.get(ours.kind)) and kind.builds_on == theirs.policy:
            return config, (checkpoint, theirs)
        for key in ours.model_fields_set:
            if (value := getattr(theirs.policy, key)) != getattr(ours, key):
                raise TallyError(f"{config.init} has policy.{key} {value}, not {getattr(ours, key)}: leave policy out")
        if theirs.policy.kind != ours.kind:
            trust.require_import(checkpoint.path, theirs.policy.kind)
        algorithm_of(config := config.model_copy(update={"policy": theirs.policy})).check()
        return config, (checkpoint, theirs)


def yardstick_of(config: Config, trust: Trust) -> Yardstick:
    game = game_of(config)
    game = game.with_rules(game.options)
    if game.seats == 1:
        return Yardstick(game)
    name = config.evaluation.against or game.yardstick
    with _setting("evaluation.against"):
        opponent = Contender(name, partial(resolve(name, trust).build, game, 0))
    return Yardstick(game, opponent, by_wins=config.plays_to_win)


def stored_yardstick(config: Config, trust: Trust, source: object) -> Yardstick:
    """The same for the config in a run folder, which may be a stranger's."""
    trust.require_import(source, config.evaluation.against or "")
    return yardstick_of(config, trust)
