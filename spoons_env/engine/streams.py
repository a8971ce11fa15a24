"""Random streams (SplitMix64). A stream is an array of one `uint64`, so nothing is global."""

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.engine.bits import nth, size
from spoons_env.engine.state import Array

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@inlined
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * _FIRST
    value = (value ^ (value >> np.uint64(27))) * _SECOND
    return value ^ (value >> np.uint64(31))


@inlined
def derive(seed: np.uint64, index: int) -> np.uint64:
    """A seed unrelated to that of any other seed and index."""
    return _mix(_mix(seed + _STEP) + np.uint64(index) * _STEP)


@inlined
def episode_seed(root: np.uint64, episode: int) -> np.uint64:
    """53 bits, so that a record's seed survives any JSON reader."""
    return derive(root, episode) >> np.uint64(11)


@inlined
def next_bits(stream: Array) -> np.uint64:
    stream[0] += _STEP
    return _mix(stream[0])


def rewind(stream: Array, draws: int) -> None:
    stream -= np.array([draws], np.uint64) * _STEP


@inlined
def below(stream: Array, bound: int) -> int:
    """A number from 0 to `bound - 1`. The bias is under 2**-48 for any bound that we use."""
    scaled = (next_bits(stream) >> np.uint64(8)) * np.uint64(bound)
    return int(np.int64(scaled >> np.uint64(56)))


@inlined
def uniform(stream: Array) -> float:
    return float(np.int64(next_bits(stream) >> np.uint64(11))) * 2.0**-53


@inlined
def any_of(stream: Array, bits: int) -> int:
    return nth(bits, below(stream, size(bits)))


@compiled
def shuffle(stream: Array, cards: Array, count: int) -> None:
    for last in range(count - 1, 0, -1):
        other = below(stream, last + 1)
        cards[last], cards[other] = cards[other], cards[last]
