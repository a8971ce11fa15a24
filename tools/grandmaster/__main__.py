"""Train on from `master`, so that the gap between two moves' logits predicts their gap in value.

PPO sees one move in each position, and seldom any but the best. Playing two tells far more.
"""

import copy
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

import training
from spoons_env import actions
from spoons_env.bots import CompiledNetwork
from tools.grandmaster import tables
from tools.grandmaster.branches import Branches, Lessons
from training._cli import command
from training._common.files import is_unused
from training._common.machine import torch_threads
from training._common.messages import say
from training.agents.config import read_config, write_config
from training.agents.fit import origin_of
from training.agents.origin import Origin
from training.agents.policies import CompiledPolicy
from training.learner.optimizer import Optimizer
from training.networks import Inputs, Network

TEACHER = "master"
VALUE_OF_A_LOGIT = 0.0027
"""In shaped reward. It is the slope that `master` has already, so its logits need no new scale."""
_IMITATION_WEIGHT = 10.0  # the teacher's answers have no noise
_VALUE_WEIGHT = 0.015
_TRAINING = 4  # keeps these seeds apart from those of PPO and of evaluation
_THREADS, _MINIBATCH, _WARM_UP = 2, 4096, 20
_LESSONS_A_GAME = 32  # in each iteration
_ITERATIONS_KEPT = 8  # each lesson is learned when it is new, and again when it is this old
_ITERATIONS_A_SAVE = 20


@dataclass(frozen=True)
class Recipe:
    """Train a network as grandmaster was. checkpoints/grandmaster/README.md has the commands."""

    out: Path = Path("runs/grandmaster")
    """A new folder for the checkpoint, which is saved as the run goes on."""
    lessons: Annotated[int, (1, 10**12)] = 25_000_000
    """How many pairs of moves to learn from."""
    init: str = TEACHER
    """The checkpoint to start from, such as an earlier run's. Give it another seed."""
    learning_rate: Annotated[float, (0, 1)] = 4e-4
    """Muon's rate at the start. It falls linearly to 0."""
    games: Annotated[int, (1, 2**14)] = 1024
    """Played at once by each of two threads."""
    seed: Annotated[int, (0, 2**63)] = 0
    """For the tables, the deals and the branches."""


def network_of(name: str) -> Network:
    policy = training.load(name)
    if not (isinstance(policy, CompiledPolicy) and policy.remembers):
        raise ValueError(f"--init takes a checkpoint of moves@memory=true, which {name} is not.")
    return copy.deepcopy(policy.network)


def gaps_and_values(network: Network, lessons: Lessons) -> tuple[Tensor, Tensor]:
    """How much better it takes each lesson's first move to be, and its value of the position."""
    count = len(lessons.pairs)
    two_each = torch.full((count,), 2)
    legal = torch.column_stack([lessons.pairs.flatten(), torch.arange(2).repeat(count)])
    choices = {
        "positions": lessons.positions,
        "moves": (lessons.moves.flatten(0, 1), two_each),
        "legal": (legal, two_each),
        "action_mask": torch.empty(count, actions.NUM_ACTIONS, dtype=torch.bool),  # for its shape
    }
    logits, values = network(Inputs(choices))
    first, second = logits.gather(1, lessons.pairs).unbind(1)
    return VALUE_OF_A_LOGIT * (first - second), values


def loss_of(network: Network, teacher: Network, lessons: Lessons) -> Tensor:
    best, other = lessons.returns.unbind(1)
    targets, imitated = best - other, lessons.imitated.nonzero().squeeze(1)
    if len(imitated):
        with torch.no_grad():
            targets[imitated], _ = gaps_and_values(teacher, lessons.take(imitated))
    gaps, values = gaps_and_values(network, lessons)
    weights = torch.where(lessons.imitated, _IMITATION_WEIGHT, 1.0)
    errors = weights * (gaps - targets) ** 2 + _VALUE_WEIGHT * (values - best) ** 2
    return errors.mean() / VALUE_OF_A_LOGIT


def save(network: Network, recipe: Recipe, start: Origin, decisions: int, finished: bool) -> None:
    """Its config also says how it was trained, which `search` and the scorecards read."""
    training.save(network, recipe.out, steps=decisions, temperature=0.1)
    settings = {name: value for name, value in asdict(recipe).items() if name != "out"}
    settings |= {"players": [*tables.SIZES], "opponents": [*tables.OPPONENTS]}
    settings |= {"reward": "shaped", "etiquette": True, "etiquette_share": tables.ETIQUETTE_SHARE}
    config = replace(
        read_config(recipe.out),
        training=settings,
        finished=finished,
        learned_from={recipe.init: start},
        met_strangers=start.met_strangers,
    )
    write_config(recipe.out, config, all_rules={})


@torch_threads(1)
def main(recipe: Recipe) -> None:
    if not is_unused(recipe.out):
        raise ValueError(f"{recipe.out} exists already. Name a new folder with --out.")
    network, teacher = network_of(recipe.init), network_of(TEACHER)
    start = origin_of(recipe.init)
    optimizer = Optimizer(network, "muon", weight_decay=0)
    rng = np.random.default_rng([_TRAINING, recipe.seed])
    workers = [Branches(recipe.games, own) for own in rng.spawn(_THREADS)]
    recent: deque[Lessons] = deque(maxlen=_ITERATIONS_KEPT)
    learned = updates = iterations = 0
    with ThreadPoolExecutor(_THREADS) as pool:
        while learned < recipe.lessons:
            # The games go on with a copy of the weights while it learns from the last lessons.
            player = CompiledNetwork({k: v.numpy() for k, v in network.state_dict().items()})
            count = _LESSONS_A_GAME * recipe.games
            playing = [pool.submit(worker.collect, player, count) for worker in workers]
            if recent:
                lessons = Lessons.joined([recent[-1], recent[0]])
                order = torch.as_tensor(rng.permutation(len(lessons.pairs)))
                for rows in order.tensor_split(max(len(order) // _MINIBATCH, 1)):
                    network.zero_grad()
                    loss_of(network, teacher, lessons.take(rows)).backward()
                    updates += 1
                    share = min(updates / _WARM_UP, 1) * max(1 - learned / recipe.lessons, 0)
                    optimizer.step(share * recipe.learning_rate)
                learned += len(recent[-1].pairs)
            recent.append(Lessons.joined([each.result() for each in playing]))
            iterations += 1
            if (finished := learned >= recipe.lessons) or iterations % _ITERATIONS_A_SAVE == 0:
                decisions = sum(worker.decisions for worker in workers)
                save(network, recipe, start, decisions, finished)
                say(f"{learned:,} lessons from {decisions:,} decisions, saved in {recipe.out}.")


if __name__ == "__main__":
    command(Recipe, main, "tools.grandmaster")
