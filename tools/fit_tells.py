"""Fit the likelihoods by which `features.recall` reads a rival's hand from how they play.

Each pass runs the filter over bots' matches, and moves every likelihood towards the cards that
were really held over those that the filter expected: iterative proportional fitting.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from spoons_env import Batch, bots
from spoons_env._compile import inlined, kernel
from spoons_env.engine.bits import has
from spoons_env.engine.state import Array, blank
from spoons_env.events import Kind
from spoons_env.features import belief_filter
from spoons_env.features.belief_filter import BELIEFS, CARDS, SLOTS, Beliefs
from training._cli import command
from training._common.files import write_whole
from training._common.messages import say

PLAYERS = {"expert": 8, "regulars": 8, "champion": 3, "greedy": 1}
SIZES = (3, 4, 4, 5, 6, 7, 8)
_FITTING = 3  # keeps these seeds apart from those of training and evaluation
_GAMES, _HISTORY = 1024, 256
_PARTS, _DAMPING, _PRIOR_CARDS, _LEAST = 8, 0.25, 1, 1e-3


@dataclass(frozen=True)
class FitTells:
    """Fit the table of likelihoods, and say how well it reads hands that it was not fitted to."""

    out: Path = Path("tells.safetensors")
    """The released table may not change, because checkpoints depend on it."""
    steps: int = 400
    """Decisions in each of 1,024 games, at each of seven tables."""
    passes: int = 5
    """Over all of those games."""
    seed: int = 0
    """For the games."""


def seen_by_one_player(size: int, steps: int, seed: int) -> Array:
    """All the events of the first seat, one game's after another's."""
    pool = bots.Pool(PLAYERS)
    batch = Batch(_GAMES, seed, [None, *[pool] * (size - 1)], _HISTORY, num_players=size)
    step, heard, parts, games = batch.reset(), np.zeros(_GAMES, np.int64), [], []
    for _ in range(steps):
        news = step.history_total - np.where(step.first, 0, heard)
        is_new = np.arange(_HISTORY, 0, -1) <= news[:, None]
        parts.append(step.history[is_new])
        games.append(np.arange(_GAMES, dtype=np.int16).repeat(is_new.sum(axis=1)))
        heard, step = step.history_total, batch.step(batch.suggest(pool))
    return np.concatenate(parts)[np.concatenate(games).argsort(kind="stable")]


@inlined
def _compare(known: Beliefs, hand: Array, found: Array, expected: Array) -> float:
    """Returns the log of how much likelier the filter makes the hand than the pile alone does."""
    gain, outside, hidden, total = 0.0, known["outside"], known["hidden"][0], 0.0
    for card in range(CARDS):
        total += outside[card]
    for card in range(CARDS):
        ratios, held = 0.0, max(hand[card] - has(known["shown"][0], card), 0)
        for slot in range(SLOTS):
            ratios += (
                belief_filter.cards_in(slot, hidden) * known["likelihood_ratios"][0, slot, card]
            )
        found[known["cells"][card]] += held
        expected[known["cells"][card]] += ratios * outside[card]
        if held:
            gain += held * np.log(max(ratios / hidden * total, _LEAST))
    return gain


@kernel
def _tally(events: Array, size: int, likelihoods: Array, room: tuple[Array, ...]) -> Any:
    """The filter reads only the public events, and the seat's private ones give the truth."""
    raw, hand, drawn, found, expected = room
    known, gain, cards = raw.view(BELIEFS)[0], 0.0, 0
    for index in range(len(events)):
        seat, kind, card, _ = event = belief_filter.event_at(events, index, size)
        if kind in (Kind.DEALT, Kind.DREW):
            drawn[card] += 1
        elif kind != Kind.HUNT:  # which is told after its draws, but is about the hand before them
            for each in range(CARDS):
                hand[each], drawn[each] = (hand[each] + drawn[each]) * (kind != Kind.ROUND_START), 0
        if kind == Kind.PLAY and seat == 0:
            hand[card] -= 1
        if (
            belief_filter.observe_action(known, likelihoods, size, event)
            and seat == 0
            and known["hidden"][0]
        ):
            gain, cards = gain + _compare(known, hand, found, expected), cards + known["hidden"][0]
        belief_filter.observe_outcome(known, size, event)
    return gain, cards


def tally(games: Sequence[Array], likelihoods: Array) -> tuple[Array, Array, float]:
    """By cell, the cards found and expected; and the nats that the filter gains for each card."""
    hands, counts = np.zeros((2, CARDS), np.int64), np.zeros((2, len(likelihoods)))
    room = blank(BELIEFS), *hands, *counts
    results = [_tally(own, size, likelihoods, room) for own, size in zip(games, SIZES, strict=True)]
    gain, cards = np.sum(results, axis=0)
    return *counts, gain / cards


def _in_parts(events: Array) -> list[Array]:
    _, kinds, *_ = events.T
    deals = np.flatnonzero(kinds == Kind.ROUND_START)
    return np.split(events, [some[0] for some in np.array_split(deals, _PARTS)[1:]])


def fit(games: list[Array], passes: int) -> Array:
    """In small steps, because a hand's chances are the product of several actions' likelihoods."""
    likelihoods = np.ones(np.prod(belief_filter.SHAPE), np.float32)
    parts = list(zip(*(_in_parts(events) for events in games), strict=True))
    for number in range(passes):
        damping, gains = _DAMPING * (1 - number / passes), []
        for part in parts:
            found, expected, gain = tally(part, likelihoods)
            # Some made-up cards pull a cell with little data towards 1.
            step = (found + _PRIOR_CARDS) / (expected + _PRIOR_CARDS * likelihoods)
            likelihoods = np.maximum(likelihoods * step**damping, _LEAST).astype(np.float32)
            gains.append(gain)
        say(f"Pass {number + 1}: {np.mean(gains):.3f} nats a card.")
    return likelihoods


def main(options: FitTells) -> None:
    seeds = iter(np.random.default_rng([_FITTING, options.seed]).integers(2**62, size=99).tolist())
    games, held_out = (
        [seen_by_one_player(size, steps, next(seeds)) for size in SIZES]
        for steps in (options.steps, options.steps // _PARTS)
    )
    likelihoods = fit(games, options.passes)
    table = likelihoods.reshape(belief_filter.SHAPE).astype(np.float16)
    write_whole(options.out, safetensors.numpy.save({"likelihoods": table}))
    print(f"On other games, it gains {tally(held_out, likelihoods)[-1]:.3f} nats a card.")


if __name__ == "__main__":
    command(FitTells, main, "tools.fit_tells")
