"""`collect`: its arrays and its conversations are what the environments give for the same deals and moves."""

import json
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

from helpers import same
from tally_agents import TallyError, collect, evaluate, load, text_agent
from tally_agents.collection import collector
from tally_env import tens_v1

COLUMNS = ("game", "seat", "observations", "masks", "actions", "rewards", "terminated")
TENS = {"num_players": 3, "rounds": 2}


def conversations(path):
    return [json.loads(line)["messages"] for line in path.read_text().splitlines()]


def test_the_arrays_of_tally_fifteen_replay_in_the_environment(tmp_path):
    data = dict(np.load(collect("careful", tmp_path / "a.npz", games=30, board_size=12)))
    assert data["version"] == 1 and json.loads(str(data["options"]))["board_size"] == 12 and not data["seat"].any()
    envs = gym.make_vec(str(data["env_id"]), 30, board_size=12)
    observations, info = envs.reset(seed=int(data["deal_seed"]))
    rows = np.searchsorted(data["game"], np.arange(30))
    is_live, checked = np.ones(30, bool), 0
    while is_live.any():
        live = rows[is_live]
        assert same(data["observations"][live], observations[is_live])
        assert same(data["masks"][live], info["action_mask"][is_live])
        observations, rewards, terminated, _, info = envs.step(data["actions"].take(rows, mode="clip"))
        assert same(data["rewards"][live], rewards[is_live]) and same(data["terminated"][live], terminated[is_live])
        checked += len(live)
        is_live &= ~terminated
        rows += 1
    assert {len(data[name]) for name in COLUMNS} == {checked}


def test_each_row_of_tens_is_what_its_seat_saw_and_was_paid(tmp_path):
    data = dict(np.load(collect("expert", tmp_path / "a.npz", "tens", games=1, **TENS)))
    table, rows, latest = tens_v1.env(**TENS), iter(range(len(data["game"]))), {}
    table.reset(seed=int(data["deal_seed"]))
    for agent in table.agent_iter():
        seen, reward, terminated, _, _ = table.last()
        if agent in latest:
            assert (data["rewards"][latest[agent]], data["terminated"][latest[agent]]) == (reward, terminated)
        if not terminated:
            row = latest[agent] = next(rows)
            assert agent == f"player_{data['seat'][row]}" and same(data["masks"][row], seen["action_mask"])
            assert same(data["observations"][row], seen["observation"])
        table.step(None if terminated else data["actions"][row])
    assert next(rows, None) is None and data["terminated"].sum() == 3


@pytest.mark.parametrize(
    ("env_id", "options", "against"),
    [("TallyFifteenText-v0", {"list_moves": True}, {}), ("TensText-v0", TENS, {"game": "tens", "against": "greedy"})],
)
def test_a_conversation_is_a_game_of_the_text_environment(env_id, options, against, tmp_path):
    messages, *others = conversations(collect("ppo", tmp_path / "a.jsonl", games=3, **options, **against))
    deal_seed = np.load(collect("ppo", tmp_path / "a.npz", games=1, **against))["deal_seed"]
    env = gym.make(env_id, **options)
    prompt, _ = env.reset(seed=int(deal_seed))
    for request, reply in zip(messages[::2], messages[1::2], strict=True):
        assert request == {"role": "user", "content": prompt} and reply["role"] == "assistant"
        prompt, _, terminated, _, info = env.step(reply["content"])
        assert not info["illegal"]
    assert terminated and len(others) == 2


def test_a_models_own_words_are_kept_and_its_illegal_moves_are_not(tmp_path):
    def complete(prompts):
        return ["I wait.\nMove: pass" for _ in prompts]  # which is illegal when it is time to exchange

    path = collect(text_agent(complete), tmp_path / "a.jsonl", "tens", games=1, num_players=2, rounds=1, max_turns=3)
    assert [[message["content"] for message in seat[1::2]] for seat in conversations(path)] == [
        ["I wait.\nMove: pass"] * 3
    ] * 2


def test_the_deals_are_not_the_evaluators_and_the_chunks_change_nothing(tmp_path, monkeypatch):
    first = dict(np.load(collect("random", tmp_path / "a.npz", games=40)))
    assert first["deal_seed"] < 2**52 <= evaluate("random", games=1).deal_seed
    monkeypatch.setattr(collector, "BYTES_PER_CHUNK", 1)
    assert same(first, dict(np.load(collect("random", tmp_path / "a.npz", games=40))))
    assert not same(first["actions"], np.load(collect("random", tmp_path / "a.npz", games=40, seed=1))["actions"])


def test_memory_does_not_grow_with_the_games(tmp_path, monkeypatch):
    monkeypatch.setattr(collector, "BYTES_PER_CHUNK", 2**18)
    collect("greedy", tmp_path / "a.npz", games=1)
    tracemalloc.start()
    path = collect("tens-first", tmp_path / "b.npz", games=5000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < sum(array.nbytes for array in np.load(path).values()) / 4


@pytest.mark.parametrize("name", ["a.npz", "a.jsonl"])
def test_a_failure_leaves_the_games_that_had_finished(name, tmp_path):
    greedy, asked = load("tens-first"), []

    def fragile(observations, masks):
        asked.append(len(masks))
        return greedy.act(observations, masks) if sum(asked) < 500 else 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        collect(fragile, tmp_path / name)
    assert list(tmp_path.iterdir()) == [caught.value.partial]
    if name == "a.npz":
        data = np.load(caught.value.partial)
        assert data["terminated"].sum() == data["game"].max() + 1 > 10 and data["terminated"][-1]
    else:
        assert len(conversations(caught.value.partial)) > 10


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {}, "must end in .npz"),
        ("a.npz", {"games": 10**12}, "memory"),
        ("a.npz", {"games": 10**7, "game": "tens"}, "memory"),
        ("a.npz", {"list_moves": True}, "only a .jsonl"),
        ("a.npz", {"against": "greedy"}, "no opponents"),
        ("a.jsonl", {"replies": "a.jsonl"}, "the same file"),
        ("mine.npz", {}, "holds something else"),
        ("mine.jsonl", {}, "holds something else"),
    ],
)
def test_what_cannot_be_done_is_refused_and_writes_nothing(name, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("mine.npz", game=[1])
    (tmp_path / "mine.jsonl").write_text('{"messages": [{"role": "user", "content": "Hello"}]}\n')
    with pytest.raises((TallyError, MemoryError), match=message):
        collect("greedy", name, **options)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_command_writes_both_formats_and_may_replace_them(tally, tmp_path):
    for name in ("a.npz", "a.jsonl") * 2:
        code, _, err = tally("collect", "expert", tmp_path / name, "--game", "tens", "--rounds", 1, "--games", 2)
        assert code == 0 and "Wrote 2 games" in err
