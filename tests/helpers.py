"""Positions and random games that many tests share."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from spoons_env import Game, Rules, actions, cards

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
needs_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, pipes or links")


def rest_of_deck(*named):
    left = Counter(cards.NAMES * 2)
    left.subtract(card for part in named for card in part)
    return list(left.elements())


def position(*hands, discard="7H", stock="", dealer=None, scores=None, seed=0, bare=False, **rules):
    """Hands as "KH 7S". The last seat deals, so seat 0 starts unless it has a Queen or a King.

    With `bare`, the stock is only the cards named, and all the others lie under the pile.
    """
    hands, discard, stock = [hand.split() for hand in hands], discard.split(), stock.split()
    if bare:
        discard = rest_of_deck(*hands, discard, stock) + discard
    dealer = len(hands) - 1 if dealer is None else dealer
    rules = Rules(num_players=len(hands), **rules)
    return Game(
        rules, seed, dealer=dealer, hands=hands, discard=discard, stock=stock, scores=scores
    )


def hoard(*others):
    """All the cards but these, as one hand."""
    return " ".join(rest_of_deck(*(part.split() for part in others)))


def do(game, *moves):
    """Make moves such as "play KH", each by the first seat that owes one."""
    for words in moves:
        game.apply(game.to_act[0], actions.parse(words))
    return game


def legal(game, seat=None):
    seat = game.to_act[0] if seat is None else seat
    return [actions.describe(action) for action in game.legal_actions(seat)]


def sizes(game):
    return game.view(0).hand_sizes


def due(game):
    return game.view(0).phase, game.to_act


def wander(seed, steps=400, **rules):
    """Yields one game before each move. It mostly plays, as a random game seldom gets anywhere."""
    rng, game = np.random.default_rng(seed), Game(Rules(**rules), seed)
    for _ in range(steps):
        yield game
        if game.is_over:
            return
        seat = rng.choice(game.to_act)
        choices = game.legal_actions(seat)
        plays = [action for action in choices if action < 52]
        game.apply(seat, rng.choice(plays if plays and rng.random() < 0.8 else choices))


def in_every_phase():
    found = {}
    for seed in range(8):
        for game in wander(seed, 600, etiquette=True, max_rounds=2, max_turns=40):
            found[game.view(0).phase] = found.get(game.view(0).phase) or game.clone()
    assert len(found) == 11
    return found


def random_actions(mask, rng):
    return (rng.random(mask.shape) * mask).argmax(axis=-1)


def assert_same(a, b):
    """Deep equality, through dicts, tuples and arrays."""
    if isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, tuple | list) or (isinstance(a, np.ndarray) and a.dtype == object):
        for x, y in zip(a, b, strict=True):
            assert_same(x, y)
    else:
        assert np.array_equal(a, b), (a, b)


def with_flags(args, more):
    """The words of a command, with these flags in place of any of the same names."""
    more, kept, drops = more.split() if isinstance(more, str) else [*map(str, more)], [], False
    for word in map(str, args):
        drops = word.partition("=")[0] in more if word.startswith("--") else drops
        kept += [] if drops else [word]
    return [*kept, *more]


def run_python(*args, **options):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=400, **options)


JUNK = [None, True, -1, 0, 3, 2**70, 1.5, float("nan"), "", "ZZ", [], {}, [[]], [None], {"a": 1}]


def damaged(data, rng):
    data = bytearray(data)
    at = rng.randrange(min(len(data), 3000))
    data[at : at + rng.choice([1, 1, 5, 10**9])] = rng.randbytes(rng.choice([0, 1, 1]))
    return bytes(data)


def fuzzed(document, rng):
    """JSON with one value swapped for junk, or with some bytes damaged."""
    if rng.random() < 0.25:
        return damaged(json.dumps(document).encode(), rng)
    holder = root = [json.loads(json.dumps(document))]
    key = 0
    while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = rng.choice(JUNK)
    return json.dumps(root[0]).encode()
