"""Fixed positions, and what agents do in them. `tests/data/release/` has the release's answers."""

import numpy as np

import training
from spoons_env import Batch

BOTS = (
    "random",
    "eager",
    "greedy",
    "expert",
    "expert@slip=0.3,attention=0.5",
    "search@playouts=64",
)


def positions(games, steps, etiquette):
    """Yields a batch and its step. The moves are chosen here, so they depend on no bot."""
    batch, rng = Batch(games, 7, num_players=[3, 4, 5, 6, 7, 8], etiquette=etiquette), 1
    step = batch.reset()
    for _ in range(steps):
        yield batch, step
        rng = (rng * 48271) % (2**31 - 1)  # not NumPy's generator, whose streams may change
        order = (np.arange(1, 132) * rng) % 997 + 1 + 700 * (np.arange(131) < 52)
        step = batch.step((step.action_mask * order).argmax(axis=1))


def moves(name):
    bot = training.load(name)
    return np.array(
        [
            batch.suggest(bot)
            for etiquette in (False, True)
            for batch, _ in positions(12, 150, etiquette)
        ],
        np.uint8,
    )


def probabilities(agent):
    """Of each legal action, in every tenth position."""
    policy = training.load(agent)
    return np.concatenate(
        [
            policy.probabilities(step)[step.action_mask == 1]
            for etiquette in (False, True)
            for number, (_, step) in enumerate(positions(24, 400, etiquette))
            if number % 10 == 0
        ]
    )
