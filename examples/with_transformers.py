"""Score a `transformers` model on the task `round`. The defaults play only four rounds.

python examples/with_transformers.py MODEL --sets 60 --transcript calls.jsonl
"""

import argparse

import jinja2
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import training
from spoons_env import bots

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def load_tokenizer(name):
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token  # Llama's has none
    return tokenizer


def conversation(tokenizer, prompt):
    # Without a system message of ours, many chat templates add a long one. Gemma's refuses any.
    chat = [{"role": "system", "content": "Play Spoons."}, {"role": "user", "content": prompt}]
    try:
        tokenizer.apply_chat_template(chat, tokenize=False)
    except jinja2.TemplateError:
        return chat[1:]
    return chat


def end_tokens(model, tokenizer):
    """A reply that has none of these was cut off, and so may end on a draft."""
    own = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])} - {None}


def local_model(name, max_new_tokens, do_sample=False):
    """A function from a list of prompts to the model's replies, by default its likeliest."""
    model = AutoModelForCausalLM.from_pretrained(name)
    model = model.cuda() if torch.cuda.is_available() else model.float()  # bfloat16 is slow on CPUs
    tokenizer = load_tokenizer(name)
    ends = end_tokens(model, tokenizer)

    def ask(prompts):
        chats = [conversation(tokenizer, prompt) for prompt in prompts]
        asked = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(model.device)
        tokens = model.generate(
            **asked,
            do_sample=do_sample,
            max_new_tokens=max_new_tokens,
            use_cache=True,
            eos_token_id=list(ends),
            pad_token_id=tokenizer.pad_token_id,
        )
        replies = tokens[:, asked.input_ids.shape[1] :].tolist()
        whole = [reply if ends.intersection(reply) else [] for reply in replies]
        return [tokenizer.decode(reply, skip_special_tokens=True) for reply in whole]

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
        settings={"max_new_tokens": args.max_new_tokens},
        **({"short": True, "events": 0} if args.short else {}),
    )
    score = training.score(agent, "round", sets=args.sets, graded=True)
    replies = agent.calls + agent.replayed
    print(f"{args.model}, prompt {score.prompt_version}, {score.matches} rounds")
    print(f"Legal moves: {1 - agent.unreadable / replies:.1%} of {replies:,} replies")
    print(f"Replayed from the transcript: {agent.replayed:,}")
    print(f"Random moves, for want of a legal one: {score.unanswered:,}")
    print("Counted: {:.1%} ({:.1%} to {:.1%})".format(score.score, *score.score_ci))
    print("Graded: {:.1%} ({:.1%} to {:.1%})".format(score.graded, *score.graded_ci))


if __name__ == "__main__":
    main()
