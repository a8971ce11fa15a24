"""Score a `transformers` model on the task `round`. The defaults play only four rounds.

python examples/with_transformers.py MODEL --sets 60 --transcript calls.jsonl
"""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import training
from spoons_env import bots

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def conversation(prompt):
    # Without a system message of ours, many chat templates add a long one.
    return [{"role": "system", "content": "Play Spoons."}, {"role": "user", "content": prompt}]


def local_model(name, max_new_tokens):
    """A function from a list of prompts to the model's likeliest replies."""
    model = AutoModelForCausalLM.from_pretrained(name)
    model = model.cuda() if torch.cuda.is_available() else model.float()  # bfloat16 is slow on CPUs
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def ask(prompts):
        chats = [conversation(prompt) for prompt in prompts]
        asked = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(model.device)
        tokens = model.generate(
            **asked, do_sample=False, max_new_tokens=max_new_tokens, use_cache=True
        )
        replies = tokens[:, asked.input_ids.shape[1] :]
        return tokenizer.batch_decode(replies, skip_special_tokens=True)

    return ask


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=MODEL, help="a name on the Hub, or a folder")
    parser.add_argument("--sets", type=int, default=1, help="sets of four rounds")
    parser.add_argument("--short", action="store_true", help="the prompt that with_trl.py uses")
    parser.add_argument("--max-new-tokens", type=int, default=16, help="raise it for reasoning")
    parser.add_argument("--retries", type=int, default=2, help="after an unreadable reply")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--transcript", help="keep the calls here, and resume from them")
    args = parser.parse_args()

    agent = bots.TextAgent(
        local_model(args.model, args.max_new_tokens),
        batch_size=args.batch_size,
        retries=args.retries,
        transcript=args.transcript,
        name=args.model,
        **({"short": True, "events": 0} if args.short else {}),
    )
    score = training.score(agent, "round", sets=args.sets, graded=True)
    replies = agent.calls + agent.replayed
    print(f"{args.model}, prompt {score.prompt_version}, {score.matches} rounds")
    print(f"Legal moves: {1 - agent.unreadable / replies:.1%} of {replies:,} replies")
    print(f"Random moves, for want of a legal one: {score.unanswered:,}")
    print("Counted: {:.1%} ({:.1%} to {:.1%})".format(score.score, *score.score_ci))
    print("Graded: {:.1%} ({:.1%} to {:.1%})".format(score.graded, *score.graded_ci))


if __name__ == "__main__":
    main()
