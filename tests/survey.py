"""Survey what a user of tally-env can rely on, which is what the manual shows.

`fixtures/released` holds this survey of each released commit, and a checkpoint of each policy kind. Never remake one.
To add a release, run this file with its packages first on PYTHONPATH, and its commit as the argument.
"""

import hashlib
import inspect
import json
import sys
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import typer
from typer.testing import CliRunner

import tally_agents
from tally_agents.cli import app
from tally_env import tens_v1
from tally_env.tens import TensBatch

FOLDER = Path(__file__).parent / "fixtures" / "released"
PACKAGES = ("tally_agents", "tally_env", "tally_env.fifteen", "tally_env.tens", "tally_env.tens_v1")
USED_IN_THE_EXAMPLES = {"tally_agents.sweep.cluster": ["connected"]}
SMALL = {"board_size": 8, "suits": 2}
BUILT_IN = {
    "fifteen": ["random", "greedy", "careful", "tens-first", "lookahead", "lookahead@5", "ppo", "td", "distilled"],
    "tens": ["random", "greedy", "hoarder", "expert", "search", "search@5", "ppo", "master", "champion"],
}
# The checkpoints. Each name starts with its game. Those in POLICIES have a torch network with no memory.
CHECKPOINTS = {path.stem: path for path in sorted(FOLDER.rglob("*.safetensors"))}
# The built-in agents that have been retrained since their moves were pinned, and the checkpoints of their old weights.
RETRAINED = {"tens champion": "tens-afterstate", "fifteen ppo": "fifteen-ppo"}
POLICIES = [path.stem for path in sorted(FOLDER.glob("*.safetensors"))]
PLAYERS = [f"{game} {name}" for game, names in BUILT_IN.items() for name in names] + ["fifteen optimal", *POLICIES]


def parameters(function):
    """Return each parameter's position (None if it is keyword-only) and its default."""
    found = {}
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            default = "required" if parameter.default is parameter.empty else repr(parameter.default)
            found[name] = {"place": None if parameter.kind is parameter.KEYWORD_ONLY else position, "default": default}
    return found


def names():
    found = {}
    public_names = {package: import_module(package).__all__ for package in PACKAGES} | USED_IN_THE_EXAMPLES
    for module, public in public_names.items():
        for name in public:
            value = getattr(import_module(module), name)
            takes_arguments = callable(value) and name not in ("TallyError", "Agent")
            found[f"{module}.{name}"] = parameters(value) if takes_arguments else {}
    return found


def methods():
    """The methods that the manual shows, either by name or as part of Gymnasium's, PettingZoo's or SB3's interface."""
    shared = "reset step render get_state set_state"
    objects = {
        "TallyFifteen-v0": (gym.make("TallyFifteen-v0"), f"{shared} action_masks legal_subsets clear_pick"),
        "Tens-v1": (gym.make("Tens-v1"), f"{shared} action_masks"),
        "vector": (gym.make_vec("Tens-v1", 2), f"{shared} action_masks call get_attr set_attr"),
        "tens_v1": (tens_v1.env(), f"{shared} observe last state"),
        "TensBatch": (TensBatch(2), f"{shared} restart observe action_masks selections"),
        "VecEnv": (tally_agents.make_vec_env("Tens-v1", 2), "reset step seed action_masks env_method get_images"),
        "evaluation": (tally_agents.evaluate("greedy", games=2), "to_dict to_csv every_game"),
        "grades": (tally_agents.grade("greedy", games=2, **SMALL), "to_dict"),
    }
    return {
        f"{label}.{name}": parameters(getattr(thing, name))
        for label, (thing, public) in objects.items()
        for name in public.split()
    }


def flags():
    return {
        name: {"/".join(option.opts): {"default": repr(option.default)} for option in command.params}
        for name, command in typer.main.get_command(app).commands.items()
    }


def keys(document):
    """The keys of a JSON document at every depth. A list stands for all its entries together."""
    if isinstance(document, dict):
        return {key: keys(value) for key, value in document.items()}
    return {key: value for entry in document for key, value in keys(entry).items()} if type(document) is list else {}


def json_keys():
    commands = [
        "evaluate greedy --games 4",
        "evaluate greedy --games 1 --board-size 9",
        "evaluate expert --game tens --games 8",
        "evaluate expert greedy --game tens --games 8",
        "solve --board-size 6 --suits 1",
        "grade random --board-size 6 --suits 1 --games 20",
        "grade random --quick",
        "compare fifteen-run dqn-run --games 4",
    ]
    with chdir(FOLDER.parent / "v1"):
        return {line: keys(json.loads(CliRunner().invoke(app, f"{line} --json").stdout)) for line in commands}


@patch("tally_agents.evaluation.play.evaluation_seed", lambda seed: seed)
def figures():
    """The numbers that evaluations and grades give.

    They play the deals of `reset(seed=3)`, as the evaluations of release 0.1 did.
    """
    alone = tally_agents.evaluate(["tens-first"], games=200, seed=3)
    round_robin = tally_agents.evaluate(
        ["expert", "greedy", "hoarder"], "tens", games=60, seed=3, num_players=3, rounds=2
    )
    grades = tally_agents.grade("careful", games=200, seed=3, **SMALL)
    wanted = {"mean", "bonus_rate", "share_of_optimum", "margin", "win_rate", "rating", "difference", "illegal"}
    wanted |= {"points_lost", "optimal_moves"}
    rows = [*alone.agents, *round_robin.agents, *grades.agents]
    return {row["name"]: {key: round(row[key], 3) for key in row if key in wanted} for row in rows}


def fixed_move(masks, step):
    """A legal action for each row, by a rule that needs no random generator."""
    legal = [np.flatnonzero(mask) for mask in masks]
    return np.array([row[(7 * step + i) % len(row)] if len(row) else 0 for i, row in enumerate(legal)])


def without_padding(cards):
    return cards[cards >= 0].tolist()


def seeded_games():
    """Digests of all that the batch and the PettingZoo environment return. Gymnasium's are in recorded_games.json."""
    found = {}
    for options in ({"num_players": 2}, {"num_players": 7, "reward": "win", "stack_bonuses": True, "max_turns": 9}):
        batch, aec_env, digest = TensBatch(3, rounds=2, **options), tens_v1.env(rounds=2, **options), hashlib.sha256()
        info = batch.reset(11)[1]
        for step in range(400):
            *arrays, info = batch.step(fixed_move(info["action_mask"], step), autoreset=True)
            for array in (*arrays, *(info[key] for key in ("action_mask", "hand", "scores", "seat", "illegal"))):
                digest.update(array.tobytes())
        aec_env.reset(seed=11)
        for step, agent in enumerate(aec_env.agent_iter()):
            seen, reward, terminated, _, info = aec_env.last()
            # The stored digests are of lists without padding.
            selections = [without_padding(row) for row in info["selections"] if row[0] >= 0]
            facts = [agent, reward, without_padding(info["hand"]), info["scores"].tolist(), selections, info["illegal"]]
            digest.update(seen["observation"].tobytes() + json.dumps(facts).encode())
            aec_env.step(None if terminated else fixed_move([seen["action_mask"]], step)[0])
        found[f"{options['num_players']} players"] = digest.hexdigest()
    return found


def seeded_seats():
    """The same for seat 0 among opponents of every sort, in games so short that some end before it moves."""
    found, opponents = {}, ["random", tally_agents.load("expert", "tens"), "greedy"]
    for rounds, reward, mode in ((1, "win", "NextStep"), (3, "margin", "NextStep"), (2, "score", "SameStep")):
        env = gym.make_vec("Tens-v1", 16, opponents=opponents, rounds=rounds, reward=reward, autoreset_mode=mode)
        info, digest = env.reset(seed=11)[1], hashlib.sha256()
        for step in range(150):
            *arrays, info = env.step(fixed_move(info["action_mask"], step))
            for array in (*arrays, *(info[key] for key in ("action_mask", "hand", "scores", "selections", "illegal"))):
                digest.update(array.tobytes())
        found[reward] = digest.hexdigest()
    return found


def positions(game, **options):
    """Observations and masks from every stage of some seeded games."""
    if game == "fifteen":
        engines, steps = [(gym.make_vec("TallyFifteen-v0", 8, **options), {})], 20
    else:
        engines, steps = [(TensBatch(2, n, stack_bonuses=n == 3), {"autoreset": True}) for n in (2, 3, 6)], 40
    seen = []
    for engine, arguments in engines:
        observations, info = engine.reset(seed=5)
        for step in range(steps):
            seen += [pair for pair in zip(observations, info["action_mask"], strict=True) if pair[1].any()]
            observations, _, _, _, info = engine.step(fixed_move(info["action_mask"], step), **arguments)
    return tuple(map(np.array, zip(*seen, strict=True)))


def player(label):
    """The agent behind one of PLAYERS, and its positions."""
    label = RETRAINED.get(label, label)
    if label in CHECKPOINTS:
        agent = tally_agents.load(CHECKPOINTS[label])
        return agent, positions(label.split("-")[0], **({"observation": "board"} if label == "fifteen-lstm" else {}))
    game, name = label.split()
    options = SMALL if name == "optimal" else {}
    return tally_agents.load(name, game, seed=1, **options), positions(game, **options)


def moves_of(agent, observations, masks):
    """An agent with a memory meets the positions one after another, as if they were one long game."""
    if getattr(agent, "needs_past", False):
        return np.array([agent.act(*position, ids=0) for position in zip(observations, masks, strict=True)])
    return agent.act(observations, masks)


def moves(label):
    """Return a player's moves, and a network's probabilities or values, which show even a small change of input."""
    agent, (observations, masks) = player(label)
    found = {"moves": moves_of(agent, observations, masks).tolist()}
    if hasattr(agent, "probabilities"):
        found["chances"] = agent.probabilities(observations, masks).max(axis=1).astype(float).round(5).tolist()
    elif hasattr(agent, "load_weights") and not getattr(agent, "needs_past", False):
        found["ratings"] = agent.rate(observations, masks).max(axis=1).astype(float).round(4).tolist()
    return found


PARTS = (names, methods, flags, json_keys, figures, seeded_games, seeded_seats)
SURVEYS = {survey.__name__: survey for survey in PARTS}

if __name__ == "__main__":
    (release := FOLDER / sys.argv[1]).mkdir()
    interface = {name: survey() for name, survey in SURVEYS.items()}
    (release / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")
    known = {label for path in FOLDER.rglob("moves.json") for label in json.loads(path.read_text())}
    lines = [
        f"{json.dumps(label)}: {json.dumps(moves(label))}"
        for label in dict.fromkeys([*PLAYERS, *CHECKPOINTS])
        if label not in known
    ]
    (release / "moves.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
