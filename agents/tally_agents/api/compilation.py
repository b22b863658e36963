"""Compiles the kernels ahead of their use, by using each part of the package once, on a tiny scale."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tally_agents.api.evaluation import evaluate
from tally_agents.api.games import GAMES
from tally_agents.api.loading import load
from tally_agents.api.solver import solve
from tally_agents.api.training import train
from tally_agents.console.compiling import compiling_shown
from tally_agents.core.agents import NamedAgent
from tally_agents.core.game import Game, TurnGame
from tally_agents.errors import TallyError
from tally_env.backend import cache
from tally_env.backend.watcher import WATCHER
from tally_env.core.seats import SeatBatch
from tally_env.warm_up import WARM_UPS

TINY_RUN = {"total_timesteps": 512, "n_envs": 16, "evaluation": {"every": 512, "games": 4}}
OPPONENTS_GAMES = 8  # enough that an opponent opens one of them, and so moves during the reset
LEARNERS: dict[str, dict[str, Any]] = {
    "td": {"policy": {"layers": [16]}},
    "ppo": {"policy": {"kind": "afterstate", "layers": [16]}, "ppo": {"n_steps": 8, "batch_size": 64}},
}


def compile_kernels(
    *, learners: bool = True, progress: bool = False, give_way: Callable[[], object] = lambda: None
) -> None:
    """Compile the kernels of the environments, the built-in agents, evaluation and the browser's tables.

    A kernel that the cache holds is only loaded. Any thread may call this. Another thread that needs a kernel in the
    meantime waits for the compile in hand, and then goes on.

    Args:
        learners: Also compile `td`, PPO inside the engine and the solver. Training seeds NumPy's global generator.
        progress: Show on standard error how far it has come.
        give_way: Is called before each step, such as the compile of one agent. It may block to let urgent work go
            first, because Numba compiles only one kernel at a time.
    """
    games = [game_class() for game_class in GAMES.values()]
    parts: dict[str, Callable[[], object]] = {}
    for game in games:  # these come first, because `tally play` needs them
        parts[f"the searches and the browser's table of {game.title}"] = partial(_use_table, game, give_way)
        parts[f"the agents of {game.title}, without the searches"] = partial(_use_agents, game, give_way)
    for game in games:
        if game.name in WARM_UPS:
            parts[f"the environments of {game.title}"] = WARM_UPS[game.name]
        if isinstance(game, TurnGame):
            parts[f"the opponents in the environments of {game.title}"] = partial(_use_opponents, game, give_way)
        if learners and game.training.afterstates:
            parts |= {f"{name} for {game.title}": partial(_use_learner, game, name) for name in LEARNERS}
    if learners:
        parts["the solver"] = partial(solve, board_size=4, suits=1)

    with compiling_shown(progress, every_game=True):
        for number, (name, use) in enumerate(parts.items(), 1):
            if progress:
                WATCHER.tell(f"Part {number} of {len(parts)}: {name}")
            give_way()
            use()


def fill_cache(*, progress: bool = False) -> Path:
    """Compile every kernel into the cache, and return the cache's folder. It is an error if one cannot be saved."""
    _require_working_cache()  # before the long wait too: importing the kernels has made their folders
    compile_kernels(progress=progress)
    _require_working_cache()
    return cache.cache_root()


def _require_working_cache() -> None:
    if cache.FAILURES:
        problem = f"cannot write to the kernel cache in {cache.cache_root()}: {min(cache.FAILURES)}"
        raise TallyError(f"{problem}; set NUMBA_CACHE_DIR to a folder that can be written")


def _use_agents(game: Game, give_way: Callable[[], object]) -> None:
    """Have the built-in agents play, both as the agent that is evaluated and as an opponent.

    A search would take long over a whole game. It needs only the kernels of its hint in `_use_table`.
    """
    for name, built_in in game.built_ins.items():
        if not built_in.is_search:
            give_way()
            evaluate(name, game=game.name, games=2, against=name if game.seats > 1 else None)


def _use_opponents(game: TurnGame, give_way: Callable[[], object]) -> None:
    """Seat the built-in agents in an environment. There they move inside the engine, with kernels of their own."""
    for name, built_in in game.built_ins.items():
        if not built_in.is_search:
            give_way()
            SeatBatch(game.rules, OPPONENTS_GAMES, load(name, game.name)).reset(0)


def _use_table(game: Game, give_way: Callable[[], object]) -> None:
    """Ask every built-in agent for a hint, and step through a replay."""
    if game.table is None:
        return
    names = [game.yardstick] * game.seats
    agents = {name: NamedAgent(name, load(name, game.name)) for name in game.built_ins}
    persons_table = game.table.for_person(type(game), 0, names[1:])
    while (view := persons_table.view()).get("mover") != view.get("viewer"):  # an opponent may open the game
        persons_table.advance([agents[name] for name in names[1:]])
    for agent in reversed(agents.values()):  # the strongest first, as the page offers it by default
        give_way()
        persons_table.hint(agent)

    replay = game.table.for_replay(game, 0, 0, names)
    batch = game.engine(1)
    observations, info = batch.reset(0, rows=np.array([0]))
    while not replay.over:
        actions = agents[game.yardstick].ask_once(observations, info["action_mask"])
        replay.play(int(actions[0]))
        observations, _, _, _, info = batch.step(actions)


def _use_learner(game: Game, algorithm: str) -> None:
    """Train for a moment, and play the result in both ways: with its best actions, and with sampled ones."""
    config = {"game": game.name, "algorithm": algorithm, **TINY_RUN, **LEARNERS[algorithm]}
    with TemporaryDirectory() as folder:
        run = train(config, Path(folder, "run"))
        evaluate(run, games=2, sample=algorithm == "ppo")
