"""Fine-tune a language model on `master`'s moves, and then by GRPO on the graded reward.

The defaults run only a few steps of each. To go on after a stop, give the same --out again.

python examples/with_trl.py --sft-steps 280 --grpo-steps 30 --layers 16 --out runs/smol
python examples/with_transformers.py runs/smol/grpo --short --sets 24
"""

import argparse
import copy
import itertools
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint
from trl import GRPOConfig, GRPOTrainer
from with_transformers import MODEL, conversation, end_tokens, load_tokenizer

from spoons_env import Phase, actions, bots

BATCH, GROUP = 8, 4  # replies in a step; in GRPO, replies to each prompt
IGNORED = -100  # a label that has no loss


def positions(reward, seed):
    """Let `master` play for ever. Yield the environment, the prompt and the reply at some moves."""
    env = gymnasium.make("Spoons-Text-v0", task="round", reward=reward, short=True, events=0)
    rng = np.random.default_rng(seed)
    master = bots.Player("master", rng)
    prompt, _ = env.reset(seed=seed)
    while True:
        view = env.unwrapped.game.view(0)
        reply = actions.describe(master.probabilities(view).argmax())
        is_dull = view.phase == Phase.SPOONS or len(view.legal_actions) == 2
        if rng.random() < (0.1 if is_dull else 0.5):
            yield env, prompt, reply
        prompt, _, ended, _, _ = env.step(reply)
        if ended:
            prompt, _ = env.reset()


def load(name, layers):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    if layers:
        model.requires_grad_(False)
        model.base_model.layers[-layers:].requires_grad_(True)
    return model, load_tokenizer(name)


def settings(folder, steps):
    on_gpu = torch.cuda.is_available()
    at_once = BATCH if on_gpu else 2  # a CPU gains nothing by more, and pays for their padding
    return {
        "output_dir": str(folder),
        "max_steps": steps,
        "per_device_train_batch_size": at_once,
        "gradient_accumulation_steps": BATCH // at_once,
        "use_cpu": not on_gpu,
        "bf16": on_gpu,
        "activation_checkpointing": False,
        "logging_steps": min(steps, 10),
        "save_steps": 20,
        "save_total_limit": 1,
        "report_to": "none",
    }


def run(trainer, folder):
    trainer.train(resume_from_checkpoint=get_last_checkpoint(folder))
    trainer.save_model()


def imitate(start, folder, steps, layers):
    model, tokenizer = load(start, layers)
    examples = itertools.islice(positions("win", seed=0), steps * BATCH)
    rows = [(prompt, reply) for _, prompt, reply in examples]

    def collate(rows):
        """Only the replies need logits. On a CPU, that halves the time of TRL's `SFTTrainer`."""
        chats = [conversation(tokenizer, prompt) for prompt, _ in rows]
        prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        replies = [reply + tokenizer.eos_token for _, reply in rows]
        options = {"padding": True, "return_tensors": "pt", "add_special_tokens": False}
        asked = tokenizer(prompts, padding_side="left", **options)
        said = tokenizer(replies, padding_side="right", **options)
        labels = said.input_ids.masked_fill(said.attention_mask == 0, IGNORED)
        labels = torch.nn.functional.pad(labels, (1, 0), value=IGNORED)  # the prompt's last token
        batch = {key: torch.cat([asked[key], said[key]], dim=1) for key in asked}
        return batch | {"labels": labels, "logits_to_keep": labels.shape[1]}

    config = TrainingArguments(
        **settings(folder, steps), learning_rate=3e-4, warmup_steps=steps // 20
    )
    run(Trainer(model, config, collate, rows, processing_class=tokenizer), folder)


def reinforce(start, folder, steps, layers):
    model, tokenizer = load(start, layers)
    ends = end_tokens(model, tokenizer)
    envs, rows = [], []
    for env, prompt, _ in itertools.islice(positions("graded", seed=1), steps * BATCH // GROUP):
        rows.append({"prompt": conversation(tokenizer, prompt), "position": len(envs)})
        envs.append(copy.deepcopy(env))

    def graded(completions, completion_ids, position, **_):
        """Each reply is played in its own copy of the environment."""
        rewards = []
        for (message,), tokens, index in zip(completions, completion_ids, position, strict=True):
            reply = message["content"] if ends.intersection(tokens) else ""
            _, reward, *_ = copy.deepcopy(envs[index]).step(reply)
            rewards.append(reward)
        return rewards

    config = GRPOConfig(
        **settings(folder, steps),
        learning_rate=1e-5,
        num_generations=GROUP,
        max_completion_length=8,
        scale_rewards="none",  # scaled by group, the noise between equal moves would count in full
    )
    dataset = Dataset.from_list(rows)
    run(GRPOTrainer(model, graded, config, dataset, processing_class=tokenizer), folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=MODEL, help="a name on the Hub, or a folder")
    parser.add_argument("--sft-steps", type=int, default=3)
    parser.add_argument("--grpo-steps", type=int, default=2)
    parser.add_argument("--layers", type=int, help="train only so many top layers, to save time")
    parser.add_argument("--out", type=Path, help="by default, nothing is kept")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        out = args.out or Path(scratch)
        imitate(args.model, out / "sft", args.sft_steps, args.layers)
        reinforce(out / "sft", out / "grpo", args.grpo_steps, args.layers)


if __name__ == "__main__":
    main()
