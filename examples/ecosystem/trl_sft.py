"""Fine-tune a language model on perfect games with TRL's SFT trainer, and grade it before and after.

Usage: python trl_sft.py [GAMES] [POSITIONS] [MODEL]
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from datasets import load_dataset
from grade_chat_model import MODEL, make_complete
from trl import SFTConfig, SFTTrainer

import tally_agents

VARIANT = {"board_size": 6, "suits": 1}
# This is SmolLM2's chat template, with marks around the replies. With those, the loss leaves out the prompts.
CHAT_TEMPLATE = (
    "{% for message in messages %}{{ '<|im_start|>' + message.role + '\\n' }}{% if message.role == 'assistant' %}"
    "{% generation %}{{ message.content + '<|im_end|>' }}{% endgeneration %}"
    "{% else %}{{ message.content + '<|im_end|>' }}{% endif %}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def position_in(prompt):
    """Return the two lines of a prompt that give the board and the deck."""
    return next(paragraph for paragraph in prompt.split("\n\n") if paragraph.startswith("Board:"))


def fine_tune(model, games_file):
    Path("template.jinja").write_text(CHAT_TEMPLATE)
    settings = SFTConfig(
        "runs/sft",
        num_train_epochs=1,
        per_device_train_batch_size=1,
        learning_rate=2e-4,
        warmup_steps=10,
        max_length=2048,
        assistant_only_loss=True,
        chat_template_path="template.jinja",
        logging_steps=10,
        save_strategy="no",
        bf16=torch.cuda.is_available(),
        activation_checkpointing=False,
        use_cpu=not torch.cuda.is_available(),
    )
    trainer = SFTTrainer(model, settings, train_dataset=load_dataset("json", data_files=str(games_file), split="train"))
    trainer.train()
    trainer.save_model()
    return settings.output_dir


def print_grades(agents, games_file, positions):
    """Grade on test positions, and leave out those that came up in the collected games."""
    conversations = [json.loads(line)["messages"] for line in games_file.read_text().splitlines()]
    seen = {position_in(message["content"]) for messages in conversations for message in messages[::2]}
    rows = tally_agents.text_dataset("test", size=positions, **VARIANT)
    is_unseen = np.array([position_in(row["prompt"]) not in seen for row in rows])
    grades = tally_agents.grade(agents, quick=True, positions=positions, **VARIANT)
    print(f"{is_unseen.sum()} unseen positions")
    for name, answers in grades.answers.items():
        losses, is_legal = answers.losses[is_unseen], answers.is_legal[is_unseen]
        half_width = 1.96 * losses.std() / np.sqrt(len(losses))
        print(f"{name}: regret {losses.mean():.1f} ± {half_width:.1f}, {1 - is_legal.mean():.1%} illegal", end="")
        print(f", regret {losses[is_legal].mean():.1f} if legal" if is_legal.any() else "")


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 240
    positions = int(sys.argv[2]) if len(sys.argv) > 2 else 280  # nearly all that the variant has
    model = sys.argv[3] if len(sys.argv) > 3 else MODEL
    games_file = tally_agents.collect("optimal", "games.jsonl", games=games, list_moves=True, **VARIANT)
    models = {"before": model, "after": fine_tune(model, games_file)}
    agents = {name: tally_agents.text_agent(make_complete(path), list_moves=True) for name, path in models.items()}
    print_grades(agents | {"random": "random", "tens-first": "tens-first"}, games_file, positions)
