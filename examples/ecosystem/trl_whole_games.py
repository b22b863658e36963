"""Train a language model on whole games with TRL's GRPO. A game's reward is minus the exact regret of all its moves.

TRL calls `rollout_func` for its completions. Here a completion is the rest of a game's conversation, and `env_mask`
tells TRL which of its tokens the model wrote, so that it does not learn to write the prompts.

Usage: python trl_whole_games.py [TRAINING_STEPS] [MODEL]
"""

import sys

import gymnasium as gym
import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import tally_agents

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VARIANT = {"board_size": 6, "suits": 1}
GAMES_PER_DEAL = 4  # GRPO learns from how their rewards differ
MAX_TURNS = 6  # enough for any game of this variant. A game that wastes them loses all the points still to come.
# The model continues from this. Without it, such a small one seldom names a legal move, and every game scores the same.
REPLY_PREFIX = "I choose one of the legal moves.\nMove:"
SAMPLING = {"do_sample": True, "temperature": 0.7, "top_k": 0, "max_new_tokens": 10}

env = gym.make("tally_env:TallyFifteenText-v0", list_moves=True, max_episode_steps=MAX_TURNS, **VARIANT)
env = tally_agents.with_regret(env, reward=True)
SEEDS = {env.reset(seed=seed)[0]: seed for seed in range(256)}  # by the first prompt


def play(model, tokenizer, seed):
    """Play one game. Return the conversation's tokens, which of them the model wrote, and the game's reward."""
    prompt, _ = env.reset(seed=seed)
    messages, tokens, is_written, total_reward = [], [], [], 0.0
    text_so_far, is_over = "", False
    while not is_over:
        messages.append({"role": "user", "content": prompt})
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False) + REPLY_PREFIX
        prompt_tokens = tokenizer.encode(text.removeprefix(text_so_far), add_special_tokens=False)
        context = torch.tensor([tokens + prompt_tokens], device=model.device)
        output = model.generate(context, attention_mask=torch.ones_like(context), **SAMPLING)
        reply_tokens = output[0, context.shape[1] :].tolist()
        tokens += prompt_tokens + reply_tokens
        is_written += [0] * len(prompt_tokens) + [1] * len(reply_tokens)

        reply = tokenizer.decode(reply_tokens, skip_special_tokens=True)
        messages.append({"role": "assistant", "content": REPLY_PREFIX + reply})
        text_so_far = text + reply + tokenizer.eos_token * (reply_tokens[-1] == tokenizer.eos_token_id)
        prompt, reward, terminated, truncated, _ = env.step(REPLY_PREFIX + reply)
        total_reward += reward
        is_over = terminated or truncated
    return tokens, is_written, total_reward


def rollouts(prompts, trainer):
    """Play a game for each first prompt. TRL repeats each prompt `GAMES_PER_DEAL` times."""
    result = {"prompt_ids": [], "completion_ids": [], "env_mask": [], "game_reward": []}
    was_training = trainer.model.training
    trainer.model.eval()
    for prompt in prompts:
        tokens, is_written, reward = play(trainer.model, trainer.processing_class, SEEDS[prompt])
        first_reply = is_written.index(1)
        result["prompt_ids"].append(tokens[:first_reply])
        result["completion_ids"].append(tokens[first_reply:])
        result["env_mask"].append(is_written[first_reply:])
        result["game_reward"].append(reward)
    trainer.model.train(was_training)
    return result | {"logprobs": None}  # TRL computes these itself, since the model that played is the one in training


def minus_regret(game_reward, **columns):
    return game_reward


if __name__ == "__main__":
    settings = GRPOConfig(
        "runs/whole-games",
        max_steps=int(sys.argv[1]) if len(sys.argv) > 1 else 1,
        num_generations=GAMES_PER_DEAL,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=GAMES_PER_DEAL,
        temperature=SAMPLING["temperature"],
        logging_steps=1,
        bf16=False,
        activation_checkpointing=False,
        use_cpu=not torch.cuda.is_available(),
    )
    model = sys.argv[2] if len(sys.argv) > 2 else MODEL
    first_prompts = Dataset.from_dict({"prompt": list(SEEDS)})
    GRPOTrainer(model, minus_regret, settings, first_prompts, rollout_func=rollouts).train()
