"""The text environments: the numeric games, all of each observation and nothing more, in words."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import tally_env
from helpers import python, same
from tally_env.tens import history
from tally_env.tens.observation import LAYOUT
from tally_env.tens.scoring import HAND
from tally_env.tens.text import TensWording

NUMERIC = {"TallyFifteenText-v0": "TallyFifteen-v0", "TensText-v0": "Tens-v1"}
GAMES = [
    ("TallyFifteenText-v0", {}),
    ("TallyFifteenText-v0", {"board_size": 9, "suits": 2, "observation": "board"}),
    ("TensText-v0", {"num_players": 2, "rounds": 2, "reward": "win"}),
    ("TensText-v0", {"num_players": 8, "rounds": 2, "observation": "history", "opponents": "random"}),
]


def random_reply(env, rng):
    return f"Move: {rng.choice(env.legal_moves())}"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), GAMES)
def test_gymnasiums_checker_passes(name, options):
    check_env(gym.make(name, list_moves=True, **options))


@pytest.mark.parametrize(("name", "options"), GAMES)
def test_a_seed_and_the_same_moves_give_the_numeric_game(name, options):
    text, numeric = gym.make(name, **options), gym.make(NUMERIC[name], **options)
    rng, faults = np.random.default_rng(0), 0
    for seed in (3, None, None, 4):
        (prompt, text_info), (observation, info) = text.reset(seed=seed), numeric.reset(seed=seed)
        over, action_read = False, -1
        assert prompt.startswith("You are playing")
        while not over:
            assert text_info.pop("action") == action_read and same(text_info.pop("observation"), observation)
            assert text_info.pop("unreadable") == info["illegal"] and same(text_info, info)
            moves, actions = text.legal_moves(), np.flatnonzero(info["action_mask"])
            choice = moves.index(rng.choice(moves))  # with two packs, the first of those that are alike
            is_legal = rng.random() < 0.9
            prompt, *results, text_info = text.step(f"Move: {moves[choice]}" if is_legal else "No idea.")
            action_read = actions[choice] if is_legal else -1
            observation, *expected, info = numeric.step(action_read if is_legal else info["action_mask"].argmin())
            assert results == expected and len(moves) == len(actions) and prompt in text.observation_space
            assert ('could not be read: no line starts with "Move:"' in prompt) != is_legal
            over, faults = any(expected[1:]), faults + (not is_legal)
        assert prompt.endswith("The game is over.") and text.legal_moves() == []
    assert faults


@pytest.mark.parametrize("name", NUMERIC)
def test_the_legal_moves_are_listed_on_request(name):
    env = gym.make(name, list_moves=True)
    listed = env.reset(seed=1)[0].split("Legal moves:\n")[1].split("\n\n")[0]
    assert sorted(listed.splitlines()) == sorted(env.legal_moves()) and listed.splitlines() != env.legal_moves()
    assert listed in env.step("Move: x")[0] or name == "TensText-v0"  # there the turn has gone on
    assert "Legal moves" not in gym.make(name).reset(seed=1)[0]


def test_the_listed_moves_have_the_same_order_in_another_process():
    prompts = [gym.make(name, list_moves=True).reset(seed=1)[0] for name in NUMERIC]
    code = f"import gymnasium as gym, tally_env\nfor name in {list(NUMERIC)}:"
    assert (
        python("-c", f"{code} print(gym.make(name, list_moves=True).reset(seed=1)[0])").split()
        == " ".join(prompts).split()
    )


def test_passing_is_listed_at_every_place_alike():
    env, positions = gym.make("TensText-v0", list_moves=True), []
    for seed in range(200):
        listed = env.reset(seed=seed)[0].split("Legal moves:\n")[1].split("\n\n")[0].splitlines()
        positions.append((listed.index("pass") + 0.5) / len(listed))
    assert np.histogram(positions, bins=4, range=(0, 1))[0].min() > 30


@pytest.mark.parametrize("name", NUMERIC)
@pytest.mark.parametrize("copy", [True, False])
def test_worker_processes_give_the_prompts_of_one_process(name, copy):
    here = gym.make_vec(name, 2, vectorization_mode="sync")
    workers = gym.make_vec(name, 2, vectorization_mode="async", vector_kwargs={"copy": copy})
    first = workers.reset(seed=0)[0]
    assert first == here.reset(seed=0)[0] and first[0].startswith("You are playing")
    for bad_reply in ("Move: 2", None):
        replies = (f"Move: {here.call('legal_moves')[0][0]}", bad_reply)
        prompts, *_, info = workers.step(replies)
        assert prompts == here.step(replies)[0] and info["illegal"].tolist() == [False, True]
    assert info["unreadable"].tolist() == [False, True]
    if copy:
        assert type(first) is tuple and first != prompts and prompts in workers.observation_space
    workers.close()


@pytest.mark.parametrize("reply", ["", "Move: 7 8", "Move: 7♥\t\ud800\0", "So. " * 100])
def test_every_reply_in_the_action_space_can_be_flattened(reply):
    space = gym.make("TensText-v0").action_space
    flat = gym.spaces.flatten(space, reply)
    assert reply in space and flat in gym.spaces.flatten_space(space) and gym.spaces.unflatten(space, flat) == reply


def test_bad_calls_are_named():
    env = gym.make("TallyFifteenText-v0", on_illegal="raise")
    with pytest.raises(gym.error.ResetNeeded):
        env.step("Move: 7 8")
    env.reset(seed=0)
    for action, message in [(3, "which is a str, not int"), ("Move: 7 7", "add up to 14, not 15")]:
        with pytest.raises(ValueError, match=message):
            env.step(action)
    with pytest.raises(ValueError, match="action_mode must be 'group'"):
        gym.make("TallyFifteenText-v0", action_mode="tap")


@pytest.mark.parametrize("observation", ["default", "board"])
def test_a_prompt_of_tally_fifteen_gives_the_whole_observation_back(observation):
    env, rng = gym.make("TallyFifteenText-v0", observation=observation), np.random.default_rng(0)
    prompt, _ = env.reset(seed=0)
    while env.legal_moves():
        view = tally_env.fifteen.decode(env.numeric.batch.observe_all()[0][0])
        lines = prompt.split("\n\n")[-2].splitlines()
        for line, counts in zip(
            lines, (view.board, view.deck if observation == "default" else view.cleared), strict=True
        ):
            values = [int(word) for word in line.split(": ")[1].replace("A", "1").replace("none", "").split()]
            assert values == np.repeat(range(1, 11), counts).tolist()
        assert "add up to exactly 15" in prompt and "Move: " in prompt
        prompt = env.step(random_reply(env, rng))[0]


def test_a_prompt_of_tally_fifteen_does_not_change_with_the_decks_order():
    env, rng = gym.make("TallyFifteenText-v0", list_moves=True), np.random.default_rng(0)
    deck = rng.permutation(52)
    decks = [deck, [*deck[:16], *deck[:15:-1]]]
    assert len({env.reset(options={"deck": order})[0] for order in decks}) == 1


def test_every_entry_of_an_observation_of_tens_shows_in_the_prompt():
    """At a full table, raise or lower each entry in turn. Each gives a prompt of its own."""
    batch, wording = tally_env.tens.TensBatch(1, num_players=8, observation="history"), TensWording()
    (observation,), info = batch.reset(seed=0)
    observation[history.LAID_BY : history.MOVES] = 5 / history.CARD_UNIT
    exchange = [0, tally_env.tens.rules.EXCHANGED, 0, 7, 9] / history.MOVE_UNITS
    lay = [1, tally_env.tens.rules.LAID, 2, 0, 0] / history.MOVE_UNITS
    observation[history.MOVES :] = np.resize([*exchange, *lay], history.SIZE - history.MOVES)
    steps = {  # by entry
        index: 1 / part.unit
        for name, part in LAYOUT.items()
        if name != "suits"
        for index in range(part.start, part.start + part.entries)
    }
    steps |= dict.fromkeys(range(history.LAID_BY, history.MOVES), 1 / history.CARD_UNIT)
    for age, first in enumerate(range(history.MOVES, history.SIZE, history.MOVE_ENTRIES)):
        seat, kind, count, gave, drew = range(history.MOVE_ENTRIES)
        for entry in (seat, kind, count) if age % 2 else (seat, kind, gave, drew):
            steps[first + entry] = 1 / history.MOVE_UNITS[entry]

    changed = [observation.copy() for _ in range(len(steps) + HAND)]
    for copy, (index, step) in zip(changed, steps.items(), strict=False):
        copy[index] += step if copy[index] + step <= history.HIGH[index] else -step
    for slot, copy in enumerate(changed[len(steps) :]):
        suits = copy[LAYOUT["suits"].start + 4 * slot :][:4]
        suits[:] = np.roll(suits, 1)
    prompts = {wording.prompt(seen, info["action_mask"][0], with_rules=False) for seen in [observation, *changed]}
    assert len(prompts) == 1 + len(changed)


@pytest.mark.parametrize("players", [2, 6])
def test_hidden_cards_change_no_prompt_of_tens(players):
    env, twin = (gym.make("TensText-v0", num_players=players, observation="history", list_moves=True) for _ in "ab")
    rng = np.random.default_rng(0)
    env.reset(seed=players)
    for _ in range(30):
        state, redealt = env.get_state(), env.get_state()
        game = redealt[0]
        hands = [game["hands"][other, : game["sizes"][other]] for other in range(1, players)]
        hidden_arrays = [*hands, game["stock"][: game["stock_size"]]]
        hidden = iter(rng.permutation(np.concatenate(hidden_arrays)))
        for cards in hidden_arrays:
            cards[:] = sorted(next(hidden) for _ in cards)
        assert not same(state["hands"], redealt["hands"]) and same(twin.set_state(state), twin.set_state(redealt))
        if env.step(random_reply(env, rng))[2]:
            env.reset()
