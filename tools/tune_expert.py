"""Tune the weights of `expert` with CMA-ES: `python -m tools.tune_expert --out weights.json`.

Each generation's candidates play each other at tables of every size, so one match informs about
several of them, and no fixed opponent's habits are fitted.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cma
import numpy as np
import tyro
from scipy.special import softmax

from spoons_env import Batch, actions, bots
from spoons_env.bots import weights

TABLE_SIZES = (3, 4, 4, 5, 6, 8)
TUNING_SEEDS = 2**62  # far from any seed used to evaluate


@dataclass(frozen=True)
class Tuning:
    out: Path
    """Where to write the weights after each generation."""
    start: Path = weights.FILE
    """The weights to start from."""
    generations: int = 50
    candidates: int = 256
    matches: int = 12_000
    """Matches at each table size in a generation."""
    step: float = 0.6
    """The optimiser's first step size."""
    threads: int = 2
    seed: int = 1


def as_rules(names: list[str], point: np.ndarray) -> dict[str, list[float]]:
    """A point is each rule's mean weight, then how much that differs between 3 and 8 players."""
    mean, tilt = point.reshape(2, -1)
    ends = np.stack([mean - tilt / 2, mean + tilt / 2], axis=1).round(3)
    return dict(zip(names, ends.tolist(), strict=True))


def expert_with(rules: dict[str, list[float]]) -> bots.Member:
    changes = {rule: np.subtract(ends, bots.WEIGHTS[rule]).tolist() for rule, ends in rules.items()}
    return bots.Member(changes)


def fitness(players: list[bots.Policy], tuning: Tuning, rng: np.random.Generator) -> np.ndarray:
    """Each player's mean share of the win, softened to cut noise, less the fair share."""
    gain, played = np.zeros(len(players)), np.zeros(len(players))
    for size in TABLE_SIZES:
        lineups = rng.integers(len(players), size=(tuning.matches, size))
        seated = [[players[player] for player in lineup] for lineup in lineups]
        seed = TUNING_SEEDS + int(rng.integers(2**60))
        options: dict[str, Any] = {"num_players": size, "num_threads": tuning.threads}
        batch = Batch(tuning.matches, seed, seated, restart=False, **options)
        batch.reset()
        scores = batch.step(np.full(tuning.matches, actions.PASS)).scores
        np.add.at(gain, lineups, (softmax(-scores / 50, axis=1) - 1 / size) * size**0.5)
        np.add.at(played, lineups, 1)
    return gain / played


def tune(tuning: Tuning) -> None:
    start = json.loads(tuning.start.read_text())
    names, ends = list(start), np.array(list(start.values()), float)
    point = np.concatenate([ends.mean(axis=1), ends[:, 1] - ends[:, 0]])
    options = {
        "popsize": tuning.candidates,
        "seed": tuning.seed,
        "CMA_diagonal": True,
        "verbose": -9,
    }
    optimiser = cma.CMAEvolutionStrategy(point, tuning.step, options)
    rng = np.random.default_rng(tuning.seed)
    means = []
    for generation in range(tuning.generations):
        points = optimiser.ask()
        # The mean wanders in the noise, so the result is its average over the last half.
        means.append(optimiser.mean.copy())
        best = as_rules(names, np.mean(means[len(means) // 2 :], axis=0))
        tried = [*(as_rules(names, point) for point in points), start, best]
        gain = fitness([expert_with(rules) for rules in tried], tuning, rng)
        optimiser.tell(points, list(-gain[:-2]))
        lines = ",\n".join(f' "{name}": {ends}' for name, ends in best.items())
        tuning.out.write_text(f"{{\n{lines}\n}}\n")
        print(
            f"{generation}: over the candidates, start {gain[-2]:+.3f}, result {gain[-1]:+.3f}; "
            f"step {optimiser.sigma:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    tune(tyro.cli(Tuning, description=__doc__))
