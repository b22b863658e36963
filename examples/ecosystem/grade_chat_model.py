"""Grade a local Hugging Face chat model against perfect play. Arguments: how many positions, and the model."""

import sys

from transformers import GenerationConfig, pipeline

import tally_agents

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BEGINNING = "Move:"  # so small a model seldom gets to a move by itself, so its reply is begun for it
GREEDY_LINE = GenerationConfig(do_sample=False, max_new_tokens=16)


def completing(model):
    """A function from a list of prompts to a list of replies."""
    generator = pipeline("text-generation", model, dtype="float32")
    generator.tokenizer.padding_side = "left"

    def complete(prompts):
        begun = {"role": "assistant", "content": BEGINNING}
        chats = [[{"role": "user", "content": prompt}, begun] for prompt in prompts]
        answers = generator(chats, batch_size=8, generation_config=GREEDY_LINE)
        return [answer["generated_text"][-1]["content"] for (answer,) in answers]

    return complete


if __name__ == "__main__":
    positions = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    model = sys.argv[2] if len(sys.argv) > 2 else MODEL
    agent = tally_agents.text_agent(completing(model), list_moves=True)
    grades = tally_agents.grade(
        {model: agent, "random": "random", "tens-first": "tens-first"}, quick=True, positions=positions
    )
    print(grades)
    print("Its first replies:", grades.every_move()["reply"][:5].tolist())
