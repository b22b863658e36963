"""TRL's GRPO on Tally Fifteen, rewarded by exact regret. Arguments: how many steps, and the model."""

import sys

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import tally_agents

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLIES = 8  # to each prompt; GRPO learns from how their rewards differ
# So small a model seldom ends with a move unless it is shown how.
EXAMPLE = [
    {"role": "user", "content": "Legal moves:\n5 10\n6 9\n\nEnd with a line that names the cards to clear."},
    {"role": "assistant", "content": "Move: 5 10"},
]


def as_chat(row):
    return row | {"prompt": [*EXAMPLE, *EXAMPLE, {"role": "user", "content": row["prompt"]}]}


def trainer_for(model, steps):
    settings = GRPOConfig(
        "runs/grpo",
        max_steps=steps,
        num_generations=REPLIES,
        per_device_train_batch_size=REPLIES,
        max_completion_length=12,
        temperature=0.7,
        logging_steps=1,
        bf16=False,
        activation_checkpointing=False,
        use_cpu=not torch.cuda.is_available(),
    )
    rows = Dataset.from_list([as_chat(row) for row in tally_agents.text_dataset("train", list_moves=True)])
    return GRPOTrainer(model, tally_agents.regret_reward, settings, rows)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    trainer_for(sys.argv[2] if len(sys.argv) > 2 else MODEL, steps).train()
