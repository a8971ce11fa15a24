"""What a network answers on a few fixed positions.

A checkpoint stores its class's name and not its code. It keeps these answers with its weights, so
that it is refused where the code has since come to answer otherwise.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from spoons_env import Batch, Rules
from training._common.machine import torch_threads
from training.agents.policies import NetworkPolicy
from training.networks import Network, calling
from training.networks.devices import own_random_state, seed_torch

# Stored answers depend on these numbers.
_SEED, _GAMES, _TURNS = 2**44, 8, 12
_STRIDE = 15  # moves between two positions, unless the network has a memory and must see each
_TOLERANCE = 1e-4  # of the largest answer. Machines' rounding differs by about a hundredth of it.
_CPU = torch.device("cpu")


@contextmanager
def _plain_arithmetic() -> Iterator[None]:
    """Leave out whatever the caller has set that makes torch round more coarsely, or at random."""
    uses_onednn = torch.backends.mkldnn.enabled
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    try:
        with torch_threads(1), torch.autocast("cpu", enabled=False), own_random_state(_CPU):
            seed_torch(_CPU, _SEED)
            yield
    finally:
        torch.backends.mkldnn.enabled = uses_onednn


@torch.no_grad()
def _answers(network: Network, rules: Rules, picks_spoons: bool) -> np.ndarray:
    """The logits of the legal actions, and the values."""
    policy = NetworkPolicy(network, "", 1, picks_spoons)
    batch = Batch(
        _GAMES, _SEED, history=network.history, rules=rules, random_spoons=not picks_spoons
    )
    step, found = batch.reset(), []
    policy.make_room(step.seats.size)
    with _plain_arithmetic():
        for _ in range(_TURNS):
            slots, first = torch.as_tensor(step.slot).long(), torch.as_tensor(step.first)
            choices = policy.prepare(calling.visible(network, step), slots, first)
            answer = policy.answer(choices, slots)
            found += [answer.distribution.logits.cpu(), answer.values.cpu()]
            for _ in range(1 if policy.remembers else _STRIDE):
                step = batch.step(batch.suggest("expert"))
    return torch.cat(found).numpy()


def _agree(now: np.ndarray, then: np.ndarray) -> bool:
    scale = np.abs(then[np.isfinite(then)]).max(initial=1)
    tolerance = _TOLERANCE * scale
    return now.shape == then.shape and np.allclose(now, then, 0, tolerance, equal_nan=True)


def answers_alike(first: Network, second: Network) -> bool:
    return _agree(_answers(first, Rules(), True), _answers(second, Rules(), True))


def record_answers(network: Network, rules: Rules, picks_spoons: bool) -> str:
    """Return JSON, for a tensor file's metadata."""
    numbers = [float(f"{number:.7g}") for number in _answers(network, rules, picks_spoons)]
    return json.dumps({"rules": asdict(rules), "picks_spoons": picks_spoons, "answers": numbers})


def check_answers(network: Network, name: str, recorded: str | None, path: Path) -> None:
    """A file of format 3 or earlier has no record, and passes."""
    if recorded is None:
        return
    try:
        record = json.loads(recorded)
        then = np.array(record["answers"], np.float32)
        rules, picks_spoons = Rules(**record["rules"]), bool(record["picks_spoons"])
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged. Restore it from a copy.") from None
    if not _agree(_answers(network, rules, picks_spoons), then):
        raise ValueError(
            f"With the weights of {path.parent}, the network {name} now answers otherwise than it "
            "did when they were saved. Its code or its options have changed since, or the name now "
            "means another class. Restore the code that trained it; or, to take the weights into "
            "the new code, start a run from them with --init."
        )
