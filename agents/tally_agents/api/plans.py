"""Makes the plan of a run, by looking up everything that its config names: the algorithm, the opponents and `init`.

This is the only place where a run's parts are built. Each part is given the section of the config that concerns it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from tally_agents.api.checksums import opponents_in, weight_checksums
from tally_agents.api.configs import algorithm_in, algorithm_of, completed, game_of, is_sb3_class
from tally_agents.api.loading import checkpoint_of, resolve
from tally_agents.api.sb3_models import names_a_zip, zip_start
from tally_agents.api.trust import Trust
from tally_agents.core.agents import AgentFactory
from tally_agents.core.config import Config, EvaluationSettings, PolicySettings, SelfPlaySettings
from tally_agents.core.game import Game
from tally_agents.errors import SettingError, TallyError, is_from_users_code
from tally_agents.evaluation.evaluator import Evaluator
from tally_agents.training.plan import Plan, WarmStart
from tally_env.core.seats import Opponent


def plan_of(config: Config, trust: Trust, resuming: bool = False) -> Plan:
    """Look up everything that a config names, or refuse the config.

    The user has passed this config, so the modules that it names are imported without asking. `trust` applies to the
    files that it names. A run that is `resuming` has its weights already, so its `init` is not looked up.
    """
    start = None
    if not resuming:
        config, start = with_init(config, trust)
    algorithm = algorithm_of(config, is_sb3_class(config.algorithm))
    game = algorithm.game
    if not resuming:
        algorithm.check_new_run()
    opponents = _fixed_opponents(config.self_play, game, config.seed, trust) if config.self_play else {}
    evaluator = _evaluator(config.evaluation, game, config.plays_to_win, trust)
    return Plan(algorithm, evaluator, opponents, start, weight_checksums(opponents_in(config), game))


def with_init(config: Config, trust: Trust) -> tuple[Config, WarmStart | None]:
    """Look up a config's `init`. Returns the config with that agent's network as its policy, and its weights."""
    if config.init is None:
        return config, None
    game = game_of(config)
    with _naming_the_setting("init"):
        if names_a_zip(config.init):
            start = zip_start(config.init, game, trust.allow_pickle)
        else:
            start = _checkpoint_start(config.init, game, config.action_distribution)

        if isinstance(start.design, str):  # a network that `policy` cannot describe
            if not is_sb3_class(config.algorithm):
                reason = "an MlpPolicy with the same layers for both, and relu, tanh or silu"
                raise TallyError(f"{config.init} is not {reason}: only its own algorithm can start from it")
            policy = config.policy.model_copy(update=start.preprocessing)
            _require_same_design(config.policy, policy, config.init)
            return config.model_copy(update={"policy": policy}), start
        kind = game.policies.kinds.get(config.policy.kind)
        if kind and kind.builds_on == start.design:
            return config, start

        _require_same_design(config.policy, start.design, config.init)
        if start.design.kind != config.policy.kind:
            trust.require_import(start.source, start.design.kind)
        policy = start.design.model_copy(update={"freeze": config.policy.freeze})
        return completed(config.model_copy(update={"policy": policy})), start


def evaluator_of(config: Config, trust: Trust) -> Evaluator:
    """Build the evaluator with which a run of this config measures its policy."""
    return _evaluator(config.evaluation, game_of(config), config.plays_to_win, trust)


def stored_evaluator(config: Config, trust: Trust, source: object) -> Evaluator:
    """Build the evaluator of a run folder's config. The folder may be a stranger's, so an import needs permission."""
    trust.require_import(source, config.evaluation.against or "")
    return evaluator_of(config, trust)


def _evaluator(settings: EvaluationSettings, game: Game, by_wins: bool, trust: Trust) -> Evaluator:
    game = game.with_rules(game.options)  # agents are evaluated with the default observations and actions
    if game.seats == 1:
        return Evaluator(game)
    name = settings.against or game.yardstick
    with _naming_the_setting("evaluation.against"):
        opponent = AgentFactory(name, partial(resolve(name, trust).build, game, 0))
    return Evaluator(game, opponent, by_wins=by_wins)


def _fixed_opponents(settings: SelfPlaySettings, game: Game, seed: int, trust: Trust) -> dict[str, Opponent]:
    """Build the opponents in self-play that are not the policy itself.

    An opponent that is compiled into the engine stays a name, since the engine plays it faster than an agent would.
    """
    self_play = game.training.self_play
    in_the_engine = self_play.rules.opponents if self_play else ()
    with _naming_the_setting("self_play.opponents"):
        return {
            name: name if name in in_the_engine else resolve(name, trust).build(game, seed)
            for name in settings.fixed_opponents
        }


def _checkpoint_start(spec: str, game: Game, action_distribution: str | None) -> WarmStart:
    """Read the checkpoint that `init` names, and refuse it if its network cannot be trained on this game."""
    checkpoint = checkpoint_of(spec, game)
    trained_by = algorithm_in(checkpoint)
    if trained_by.game.name != game.name:
        raise TallyError(f"{spec} plays {trained_by.game.name}, not {game.name}")
    if (trained_by.config.action_distribution == "bernoulli") != (action_distribution == "bernoulli"):
        raise TallyError(
            f"{spec} and this run have different networks: only one of them has action_distribution 'bernoulli'"
        )
    if trained_by.design is None:
        raise TallyError(f"{spec} has a network that {trained_by.config.algorithm} built: name its best.zip instead")
    return WarmStart(checkpoint.section("policy"), trained_by.design, checkpoint.path)


def _require_same_design(policy: PolicySettings, init_design: PolicySettings, init: str) -> None:
    """Refuse a key of `policy` that the user set, and that disagrees with the network of `init`."""
    for key in policy.model_fields_set - {"freeze"}:
        asked_for = getattr(policy, key)
        found = getattr(init_design, key)
        if found != asked_for:
            raise TallyError(f"{init} has policy.{key} {found}, not {asked_for}: leave policy out")


@contextmanager
def _naming_the_setting(key: str) -> Iterator[None]:
    """Put a setting's key before the message of any TallyError from the block."""
    try:
        yield
    except TallyError as error:
        if is_from_users_code(error):
            raise
        raise SettingError(f"{key}: {error}", reason=str(error)) from None
