"""Fixed positions, and what agents do in them. `tests/data/release-*/` has the answers."""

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


def stored_batch(seed=0, **options):
    """What `batch.npz` and `trajectories.npz` were saved from."""
    players = [None, "regulars", None, "champion", "expert"]
    rules = {"num_players": [3, 5], "etiquette": True, "max_rounds": 2, "max_turns": 30}
    return Batch(6, seed, players, 4, reward="points", **rules, **options)


def stored_batch_with_master(seed=0):
    players = [None, "regulars", None, "master", "expert"]
    rules = {"num_players": [3, 5], "etiquette": True, "target_score": 60, "max_turns": 30}
    return Batch(6, seed, players, 4, reward="points", records=True, **rules)


def play_on(batch, step, trajectories, steps):
    """Returns the last step."""
    for _ in range(steps):
        chosen = batch.suggest("eager")
        trajectories.add(step, chosen, step := batch.step(chosen), value=np.arange(len(batch)))
    return step


def outcome(batch, step, trajectories):
    """Arrays by name, after 60 more steps."""
    step, taken = play_on(batch, step, trajectories, 60), trajectories.take()
    names = ("game", "seat", "action", "reward", "done", "next_observation", "action_mask")
    found = {f"taken.{name}": getattr(taken, name) for name in names}
    return vars(step) | found | {"advantages": taken.advantages(0.9, 0.5)}


def remembering(agent, num_players=(3, 4, 8), **rules):
    """As `probabilities`, in every position, for a network that may have a memory."""
    policy = training.load(agent)
    batch = Batch(6, 7, history=128, num_players=num_players, **rules)
    step, found = batch.reset(), []
    for _ in range(80):
        found.append(policy.probabilities(step)[step.action_mask == 1])
        step = batch.step(batch.suggest("expert"))
    return np.concatenate(found)
