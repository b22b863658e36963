"""The examples for Transformers and TRL, with the real model. The first run downloads it."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import grade_chat_model
import pytest
import trl_grpo
import trl_sft
import trl_whole_games
from datasets import load_dataset
from trl import GRPOTrainer, SFTConfig, SFTTrainer

import tally_agents


def test_a_chat_model_is_graded(run_example):
    printed = run_example(grade_chat_model, 8)
    illegal, unreadable = re.search(r"Instruct +[\d,.]+ .*% +(\d) +(\d) ", printed).groups()
    assert int(unreadable) <= int(illegal) < 8 and "tens-first" in printed and "['Move: " in printed


def test_a_step_of_grpo_learns_from_the_exact_rewards(run_example, updates, monkeypatch):
    rewards, real_reward = [], tally_agents.regret_reward

    def regret_reward(**columns):
        rewards.extend(real_reward(**columns))
        return rewards

    monkeypatch.setattr(tally_agents, "regret_reward", regret_reward)
    logged = re.search(r"'reward': '?([-+\d.e]+)", run_example(trl_grpo, 1))[1]
    assert len(rewards) == trl_grpo.REPLIES and min(rewards) < max(rewards) <= 0
    assert float(logged) == pytest.approx(sum(rewards) / len(rewards), rel=1e-3)
    assert len(updates) == 1 and any(updates[0])


def test_a_step_of_grpo_learns_from_whole_games(run_example, updates, monkeypatch):
    rollouts, real_init = [], GRPOTrainer.__init__

    def init(*args, rollout_func):
        real_init(*args, rollout_func=lambda *given: rollouts.append(rollout_func(*given)) or dict(rollouts[-1]))

    monkeypatch.setattr(GRPOTrainer, "__init__", init)
    logged = re.search(r"'reward': '?([-+\d.e]+)", run_example(trl_whole_games, 1))[1]
    ((rewards, masks),) = [(rollout["game_reward"], rollout["env_mask"]) for rollout in rollouts]
    assert min(rewards) < max(rewards) <= 0 and float(logged) == pytest.approx(sum(rewards) / len(rewards), rel=1e-3)
    assert any(0 in mask for mask in masks) and all(mask[0] == mask[-1] == 1 for mask in masks)
    assert len(updates) == 1 and any(updates[0])


def test_sft_takes_collected_conversations_of_tens_unchanged(tmp_path, updates):
    path = tally_agents.collect("expert", tmp_path / "games.jsonl", "tens", games=1, rounds=1, num_players=2)
    data = load_dataset("json", data_files=str(path), split="train", cache_dir=tmp_path)
    options = {"per_device_train_batch_size": 1, "max_length": 128, "bf16": False, "use_cpu": True}
    settings = SFTConfig(tmp_path, max_steps=1, save_strategy="no", **options)
    SFTTrainer(grade_chat_model.MODEL, settings, train_dataset=data).train()
    assert len(data) == 2 and len(updates) == 1 and any(updates[0])


def test_the_example_of_sft_trains_and_grades(run_example, updates):
    printed = run_example(trl_sft, 1, 2)
    assert len(updates) == 1 and len(re.findall(r"^(before|after|random|tens-first): regret \d", printed, re.M)) == 4


@pytest.fixture
def served_model(monkeypatch):
    """Start Transformers' own server for OpenAI's API on loopback, with the small chat model."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    options = ["--host", address[0], "--port", str(address[1]), "--device", "cpu", "--dtype", "float32"]
    command = [Path(sys.executable).with_name("transformers"), "serve", grade_chat_model.MODEL, *options]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.2)
            monkeypatch.setenv("OPENAI_BASE_URL", f"http://{address[0]}:{address[1]}/v1")
            monkeypatch.setenv("NO_PROXY", address[0])
            monkeypatch.delenv("OPENAI_API_KEY", raising=False)
            yield f"chat@{grade_chat_model.MODEL},max_tokens=6,temperature=0"
        finally:
            server.kill()


def test_a_really_served_model_is_graded_and_plays_tens(served_model, tmp_path):
    replies = tmp_path / "replies.jsonl"
    grades = tally_agents.grade(served_model, quick=True, positions=3, replies=replies)
    stored = [json.loads(line)["reply"] for line in replies.read_text().splitlines()]
    assert sorted(grades.every_move()["reply"]) == sorted(stored) and len(stored) == 3 and all(stored)

    options = {"num_players": 2, "rounds": 1, "max_turns": 1, "games": 2}
    result = tally_agents.evaluate(served_model, "tens", against="hoarder", baseline="none", **options)
    assert result.complete and result.agents[0].unreadable is not None
