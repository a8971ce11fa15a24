"""A long random run with the invariants checked: `python -m tools.soak`."""

import itertools
import resource
import time
from dataclasses import dataclass

import numpy as np
import tyro

from spoons_env import Batch
from spoons_env.engine.bits import card_counts
from spoons_env.engine.state import DECK, GAME, KINDS, OVER
from spoons_env.layout import observation_high

GAMES = 512
_CARDS = np.arange(52)
_KINDS = np.concatenate([_CARDS[:, None] // 4 == range(13), _CARDS[:, None] % 4 == range(4)], 1)


@dataclass(frozen=True)
class Soak:
    decisions: int = 100_000_000
    """Random decisions over all table sizes and options, each followed by the checks."""
    steps: int = 10_000_000
    """Calls of a small batch's `step`, during which memory must not grow."""
    seed: int = 0


def _count(cards: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    bins = (cards + 52 * np.arange(len(cards))[:, None])[np.arange(DECK) < sizes[:, None]]
    return np.bincount(bins, minlength=52 * len(cards)).reshape(-1, 52)


def _broken(batch: Batch) -> list[str]:
    games = batch._runner.buffers.games.view(GAME)
    public, hands = games["public"], card_counts(games["hands"])
    pile = _count(public["pile"], public["pile_size"])
    stock = _count(games["secret"]["stock"], public["stock_size"])
    by_kind = hands.reshape(-1, 52).astype(np.float32) @ _KINDS.astype(np.float32)
    holds = {
        "two of each card": hands.sum(axis=1, dtype=np.int8) + pile + stock == 2,
        "the pile is remembered": card_counts(public["in_pile"]) == pile,
        "hand sizes": by_kind[:, 13:].sum(axis=1) == public["hand_sizes"].ravel(),
        "gaps are true": by_kind <= public["may_hold"][:, :, :KINDS].reshape(by_kind.shape),
        "shown cards are held": public["shown"] & ~games["hands"][:, :, 0] == 0,
        "somebody is to act": (games["secret"]["to_act"] != 0) == (public["phase"] != OVER),
        "rounds end": public["turns"] <= public["rules"]["max_turns"],
    }
    return [name for name, held in holds.items() if not held.all()]


def check_invariants(decisions: int, seed: int) -> int:
    rng, high, made = np.random.default_rng(seed), observation_high(), 0
    options = list(itertools.product((False, True), (False, True), (40, 1000)))
    for etiquette, reshuffle, max_turns in options:
        rules = {"etiquette": etiquette, "reshuffle": reshuffle, "max_turns": max_turns}
        batch = Batch(GAMES, int(rng.integers(2**63)), num_players=list(range(3, 9)), **rules)  # type: ignore[arg-type]
        batch.reset()
        for _ in range(-(-decisions // (GAMES * len(options)))):
            step = batch.step(batch.suggest("random"))
            broken = _broken(batch)
            if not step.action_mask.any(axis=1).all() or abs(step.rewards.sum(axis=1)).max() > 1e-5:
                broken.append("a legal action, and rewards that sum to zero")
            if step.observation.min() < 0 or (step.observation.max(axis=0) > high).any():
                broken.append("observations in bounds")
            if broken:
                raise AssertionError(f"After {made:,} decisions with {rules}, not true: {broken}")
            made += GAMES
    return made


def memory_growth(steps: int, seed: int) -> int:
    """How many kilobytes the peak grew by, after the first tenth of the steps."""
    batch = Batch(2, seed, [None, None, "expert", "random"], history=8, etiquette=True)
    step, peaks = batch.reset(), []
    for _ in range(10):
        for _ in range(steps // 10):
            step = batch.step(step.action_mask.argmax(axis=1))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return peaks[-1] - peaks[0]


if __name__ == "__main__":
    soak, start = tyro.cli(Soak, description=__doc__), time.monotonic()
    growth = memory_growth(soak.steps, soak.seed)
    print(f"{soak.steps:,} steps: peak memory grew by {growth:,} KB", flush=True)
    if growth > 2048:
        raise SystemExit("Memory is not flat.")
    made = check_invariants(soak.decisions, soak.seed)
    print(f"{made:,} decisions kept every invariant; {time.monotonic() - start:.0f} s in all")
