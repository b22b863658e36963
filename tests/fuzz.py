"""Call every public function with one argument spoilt, and require a clear error or a sound answer.

Run it with NUMBA_BOUNDSCHECK=1, so that a kernel which reads out of bounds raises IndexError. It prints its counts.
"""

import copy
import warnings
from collections import Counter
from functools import partial

import gymnasium as gym
import numpy as np

import survey
import tally_agents
import tally_env
from helpers import FIXTURES
from tally_agents import TallyError
from tally_env import fifteen, sample_actions, tens, tens_v1
from tally_env.core.checks import InputError

CLEAR = (InputError, TallyError, gym.error.ResetNeeded, MemoryError)
ODD = [None, True, -1, 0, 3, 1.5, 10**30, np.nan, "", "x", b"x", [], [[]], [[0], [0, 1]], {}, {"a": 1}, object()]
SMALL = {"board_size": 6, "suits": 1}
rng = np.random.default_rng(0)


def spoilt(value):
    """Wrong versions of an argument: of other types, and for an array of other shapes, dtypes and values."""
    yield from ODD
    if not isinstance(value, np.ndarray):
        return
    yield from (value[:0], value[:1], value[0], value[None], value.T, value[::-1], np.concatenate([value, value]))
    if value.dtype.names:
        for _ in range(40):
            changed = value.copy()
            changed.view(np.uint8)[rng.integers(value.nbytes, size=2)] = rng.integers(256, size=2)
            yield changed
        return
    yield from (value[..., :-1], value.tolist(), np.asfortranarray(value), value.astype(value.dtype.newbyteorder()))
    yield from (value.astype(dtype) for dtype in (bool, np.uint8, np.float16, float, complex, str, object))
    yield from (value * factor for factor in (0.0, -1.0, 0.3, 2.0, 1e4, 1e20, np.nan))
    yield from (np.ones_like(value), rng.normal(size=value.shape), rng.permuted(value))
    for _ in range(10):
        changed = value.copy()
        changed.flat[rng.integers(value.size, size=3)] = rng.choice(value.ravel(), 3)
        yield changed


def environment_calls(env, label):
    """`env` is any of our environments or engines."""
    started = env.reset(seed=0)
    mask = env.last()[0]["action_mask"] if started is None else started[1]["action_mask"]
    single = started is None or isinstance(env, gym.Env)
    action = sample_actions(mask[None], 0)[0] if single else sample_actions(mask, 0)

    def on_a_copy(method, **fixed):
        def call(*args):
            twin = copy.deepcopy(env)
            getattr(twin, method)(*args, **fixed)
            twin.set_state(twin.get_state())  # this refuses a game that has been corrupted

        return call

    def reset(seed, options, deck):
        on_a_copy("reset", seed=seed, options={"deck": deck} if options is False else options)()

    yield f"{label}.step", on_a_copy("step"), [action]
    yield f"{label}.set_state", on_a_copy("set_state"), [env.get_state()]
    yield f"{label}.reset", reset, [0, False, np.arange(52)]
    if isinstance(env, gym.vector.VectorEnv):
        yield f"{label}.reset_mask", lambda mask: reset(None, {"reset_mask": mask}, None), [np.ones(3, bool)]
    if isinstance(env, tens.TensBatch):
        yield f"{label}.rows", lambda rows: on_a_copy("reset", rows=rows)(0), [np.arange(3)]
        yield f"{label}.restart", on_a_copy("restart"), [np.arange(2)]
        yield f"{label}.observe", env.observe, [env.get_state(), 1]
        yield f"{label}.selections", env.selections, [0, 1]
        yield f"{label}.render", env.render, ["ansi", 0]
    if started is None:
        yield f"{label}.observe", env.observe, ["player_0"]


def agent_calls(label):
    agent, (observations, masks) = survey.player(label)
    for method in ("act", "rate", "probabilities"):
        if hasattr(agent, method):
            yield f"{label}.{method}", getattr(agent, method), [observations[:20:4].copy(), masks[:20:4].copy()]


def text_calls():
    def play(complete, game, list_moves):
        tally_agents.evaluate(tally_agents.text_agent(complete, game, list_moves), games=1)

    def reward(completions, observation, moves, move_values):
        return tally_agents.regret_reward(completions, observation=observation, moves=moves, move_values=move_values)

    def step(id, reply):
        env = gym.make(id)
        env.reset(seed=0)
        env.step(reply)

    row = tally_agents.text_dataset("test")[0]
    columns = [np.array([row["observation"]]), [row["moves"]], [row["move_values"]]]
    yield "with_regret", tally_agents.with_regret, [gym.make("TallyFifteenText-v0", **SMALL), True]
    yield "text_agent", play, [lambda prompts: ["Move: 5 10"] * len(prompts), "fifteen", False]
    yield "text_dataset", tally_agents.text_dataset, ["test"]
    yield "regret_reward", reward, [[f"Move: {row['moves'][0]}"], *columns]
    for id in ("TallyFifteenText-v0", "TensText-v0"):
        yield f"{id}.step", partial(step, id), ["Move: pass"]


def calls():
    """Each function's name, the function, and arguments that it accepts."""
    for mode in ("group", "subset", "tap"):
        yield from environment_calls(gym.make("TallyFifteen-v0", action_mode=mode).unwrapped, mode)
        yield from environment_calls(gym.make_vec("TallyFifteen-v0", 3, action_mode=mode), f"vector {mode}")
    yield from environment_calls(gym.make("Tens-v1").unwrapped, "Tens")
    yield from environment_calls(gym.make_vec("Tens-v1", 3), "vector Tens")
    yield from environment_calls(tens_v1.env(), "PettingZoo")
    yield from environment_calls(tens.TensBatch(3), "TensBatch")
    for label in survey.PLAYERS:
        if label not in ("fifteen lookahead", "tens search", "fifteen distilled"):  # each has a quicker twin
            yield from agent_calls(label)
    (cards, _), (hands, lays) = survey.positions("fifteen", **SMALL), survey.positions("tens")
    yield "fifteen.decode", fifteen.decode, [cards[:4], "group"]
    yield "fifteen.sample_states", fifteen.sample_states, [cards[:4], 0, 6, 1]
    yield "tens.sample_states", tens.sample_states, [hands[20:80:15], 0]
    yield "history", tens.sample_states, [tens.TensBatch(4, observation="history").reset(0)[0]]
    yield "action_values", tally_agents.action_values, [cards[:4], 6, 1]
    yield "reference_positions", tally_agents.reference_positions, []
    yield "tens.decode", tens.decode, [hands[:4]]
    yield "sample_actions", lambda *args: sample_actions(*args[:2], num_threads=args[2]), [lays[:4], 0, 1]
    yield "TensBatch", lambda *args: tens.TensBatch(*args).reset(0), [2, 3, 1, 5, False, "win", "raise", 1, "all"]
    yield "env", lambda *args: tens_v1.env(*args).reset(0), [2, 1, None]
    yield "make_vec_env", lambda *args: tally_agents.make_vec_env("Tens-v1", *args).reset(), [2, 0]
    yield "load", lambda *args: tally_agents.load(*args[:2], seed=args[2]), ["greedy", "tens", 0]
    yield "solve", tally_agents.solve, [6, 1]

    def evaluate(agents, game, games, seed, against):
        tally_agents.evaluate(agents, game, games=games, seed=seed, against=against, rounds=1)

    yield "evaluate", evaluate, ["greedy", "tens", 2, 0, "random"]

    def collect(agent, file, games, seed):
        tally_agents.collect(agent, file, games=games, seed=seed).unlink()

    yield "collect", collect, ["greedy", "games.npz", 2, 0]
    yield "grade", lambda agents, games: tally_agents.grade(agents, games=games, **SMALL), ["greedy", 2]
    yield "train", lambda *args: tally_agents.train(*args[:1], changes=args[1], resume=True), ["fifteen", {}]
    yield "compare", lambda runs, games: tally_agents.compare(runs, games=games), [[FIXTURES / "v1" / "dqn-run"], 2]
    yield (
        "exploit",
        lambda agent, objective: tally_agents.exploit(agent, objective=objective, steps=0),
        ["greedy", "win"],
    )
    yield from text_calls()


def outcome(function, arguments):
    try:
        answer = function(*arguments)
    except CLEAR as error:
        return "refused" if 0 < len(str(error)) < 400 else f"an unclear message: {error}"
    except Exception as error:
        return f"{type(error).__name__}: {str(error)[:200]}"
    is_nan = isinstance(answer, np.ndarray) and answer.dtype.kind == "f" and np.isnan(answer).any()
    return "NaN in the answer" if is_nan else "answered"


def main():
    warnings.simplefilter("ignore")
    counts, names = Counter(), set()
    for name, function, good in calls():
        names.add(name)
        assert name in ("train", "exploit") or outcome(function, good) == "answered", name
        for place, value in enumerate(good):
            for wrong in spoilt(value):
                result = outcome(function, [*good[:place], wrong, *good[place + 1 :]])
                counts[result if result in ("refused", "answered") else "faults"] += 1
                if result not in ("refused", "answered"):
                    print(f"{name}, argument {place} = {repr(wrong)[:60]!r}: {result}")
    public = {*tally_agents.__all__, *tally_env.__all__} - {
        "Agent",
        "TallyError",
        "fifteen",
        "tens",
        "tens_v1",
    }
    assert public <= names, public - names
    print(f"{counts['refused']} refused, {counts['answered']} answered, {counts['faults']} faults")


if __name__ == "__main__":
    main()
