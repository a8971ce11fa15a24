"""What a network answers on a few fixed positions.

A checkpoint stores its class's name and not its code. It keeps these answers with its weights, so
that it is refused where the code has since come to answer otherwise.
"""

import functools
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from spoons_env import Batch, Game, Rules, Step, bots
from training._common.machine import torch_threads
from training.agents.migrations import positions_of_format_4
from training.agents.policies import NetworkPolicy
from training.networks import Network, calling
from training.networks.devices import CPU, own_random_state, seed_torch

# Stored answers depend on these numbers.
_SEED, _GAMES, _DECISIONS = 2**44, 8, 20
_OTHER_TABLES = tuple(
    Rules(size, etiquette=True, max_turns=40) for size in (3, 4, 5, 6, 7, 8, 4, 4)
)
# Of each answer, and of a typical one. Machines' rounding differs by a small part of it.
_TOLERANCE, _TOLERANCE_IN_16_BITS = 1e-4, 0.03
_RULED_OUT = 1000  # a larger logit is there to rule a move out, and is not typical


@contextmanager
def _plain_arithmetic() -> Iterator[None]:
    """Leave out whatever the caller has set that makes torch round more coarsely, or at random."""
    with own_random_state(), torch_threads(1), torch.autocast("cpu", enabled=False):
        uses_onednn = torch.backends.mkldnn.enabled
        torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
        try:
            seed_torch(CPU, _SEED)
            yield
        finally:
            torch.backends.mkldnn.enabled = uses_onednn


class _Precision(TorchFunctionMode):
    """Sees whether the network itself works in 16 bits, which each processor rounds its own way."""

    is_low = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        self.is_low |= getattr(result, "dtype", None) in (torch.bfloat16, torch.float16)
        return result


@functools.lru_cache(8)
def _openings(tables: tuple[Rules, ...]) -> list[Game]:
    """Every other match has totals already."""
    games = []
    for number, rules in enumerate(tables):
        tenths = [(3 * seat + number) % 8 * (number % 2) for seat in range(rules.num_players)]
        games.append(
            Game(rules, _SEED + number, scores=[rules.target_score * t // 10 for t in tenths])
        )
    return games


def _positions(tables: tuple[Rules, ...], history: int, picks_spoons: bool) -> Iterator[Step]:
    """One seat's decisions in a row, so that a memory is used. Rivals slip, and can be razzed."""
    rivals = [bots.make("expert", slip=0.3)] * (max(rules.num_players for rules in tables) - 1)
    batch = Batch(
        _GAMES, _SEED, [None, *rivals], history, rules=tables, random_spoons=not picks_spoons
    )
    step = batch.reset(start=_openings(tables))
    for _ in range(_DECISIONS):
        yield step
        step = batch.step(batch.suggest("expert"))


@torch.no_grad()
def _answers(network: Network, rules: Rules, picks_spoons: bool, where: str) -> np.ndarray:
    """The logits of the legal actions, and the values. `where` is their key in a record."""
    policy, found = NetworkPolicy(network, "", 1, picks_spoons), []
    if where == "answers":
        steps = positions_of_format_4(rules, _SEED, network.history, picks_spoons, policy.remembers)
    else:
        tables = (rules,) * _GAMES if where == "at_its_table" else _OTHER_TABLES
        steps = _positions(tables, network.history, picks_spoons)
    with _plain_arithmetic():
        for step in steps:
            policy.make_room(step.seats.size)
            slots, first = torch.as_tensor(step.slot).long(), torch.as_tensor(step.first)
            choices = policy.prepare(calling.visible(network, step), slots, first)
            answer = policy.answer(choices, slots)
            found += [answer.distribution.logits.cpu(), answer.values.cpu()]
    return torch.cat(found).numpy()


def _agree(now: np.ndarray, then: np.ndarray, tolerance: float) -> bool:
    ordinary = np.abs(then[np.abs(then) < _RULED_OUT])
    typical = max(float(np.median(ordinary)), 1) if len(ordinary) else 1
    return now.shape == then.shape and np.allclose(now, then, tolerance, tolerance * typical, True)


def record_answers(network: Network, rules: Rules, picks_spoons: bool) -> str:
    """Return JSON, for a tensor file's metadata."""

    def listed(where: str) -> list[float]:
        return [float(f"{each:.6g}") for each in _answers(network, rules, picks_spoons, where)]

    record = {"rules": asdict(rules), "picks_spoons": picks_spoons}
    answers = {"at_its_table": listed("at_its_table")}
    with suppress(ValueError):  # it may be written for one kind of table alone
        answers["at_other_tables"] = listed("at_other_tables")
    return json.dumps(record | answers, separators=(",", ":"))


def _read(recorded: str) -> tuple[Rules, bool, Mapping[str, np.ndarray]]:
    record = dict(json.loads(recorded))
    rules, picks_spoons = Rules(**record.pop("rules")), bool(record.pop("picks_spoons"))
    return rules, picks_spoons, {key: np.array(record[key], np.float32) for key in record}


def answers_as_recorded(network: Network, recorded: str) -> bool:
    rules, picks_spoons, answers = _read(recorded)
    for where, then in answers.items():
        if _agree(_answers(network, rules, picks_spoons, where), then, _TOLERANCE):
            continue
        with _Precision() as precision:
            now = _answers(network, rules, picks_spoons, where)
        if not (precision.is_low and _agree(now, then, _TOLERANCE_IN_16_BITS)):
            return False
    return True


def check_answers(network: Network, name: str, recorded: str | None, path: Path) -> None:
    """A file of format 3 or earlier has no record, and passes."""
    if recorded is None:
        return
    try:
        _read(recorded)
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged. Restore it from a copy.") from None
    if not answers_as_recorded(network, recorded):
        raise ValueError(
            f"With the weights of {path.parent}, the network {name} now answers otherwise than it "
            "did when they were saved. Its code or its options have changed since, or the name now "
            "means another class. Restore the code that trained it; or, to take the weights into "
            "the new code, start a run from them with --init."
        )
