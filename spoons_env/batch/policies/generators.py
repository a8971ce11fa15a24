"""`np.random.default_rng(seed)` for each choice, at a fraction of its cost.

Most of that cost is `SeedSequence` hashing the seed, so a kernel does that for all rows at once.
NumPy keeps the hash fixed, and a test holds this one to it.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence

from spoons_env._compile import inlined, short_kernel
from spoons_env.engine.state import Array

_LOW = 0xFFFFFFFF
_POOL, _STATE_WORDS = 4, 4  # in words of 32 bits, and of 64
_INIT_A, _MULT_A, _INIT_B, _MULT_B = 0x43B0D7E5, 0x931E8875, 0x8B51F9DD, 0x58F38DED
_MIX_LEFT, _MIX_RIGHT = 0xCA01F9DD, 0x4973F715


@inlined
def _folded(word: int) -> int:
    word &= _LOW
    return word ^ word >> 16


@inlined
def _hashed(word: int, key: int, factor: int) -> tuple[int, int]:
    """Return the word's hash, and the key for the next word."""
    next_key = key * factor & _LOW
    return _folded((word ^ key) * next_key), next_key


@short_kernel
def _hash_seeds(seeds: Array, pool: Array, out: Array) -> None:
    for row in range(len(seeds)):
        left, key = int(np.int64(seeds[row])), _INIT_A
        for place in range(_POOL):
            pool[place], key = _hashed(left & _LOW, key, _MULT_A)
            left = left >> 32 & _LOW
        for source in range(_POOL):
            for target in range(_POOL):
                if source != target:
                    word, key = _hashed(pool[source], key, _MULT_A)
                    pool[target] = _folded(_MIX_LEFT * pool[target] - _MIX_RIGHT * word)
        key = _INIT_B
        for place in range(_STATE_WORDS):
            low, key = _hashed(pool[2 * place % _POOL], key, _MULT_B)
            high, key = _hashed(pool[(2 * place + 1) % _POOL], key, _MULT_B)
            out[row, place] = low | high << 32


class _HashedSeed(ISpawnableSeedSequence):
    """Gives `PCG64` its state. Anything else that is asked of it goes to a real `SeedSequence`."""

    def __init__(self, seed: int, state: Array) -> None:
        self._seed, self._state = seed, state

    @cached_property
    def _real(self) -> SeedSequence:
        return SeedSequence(self._seed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __reduce__(self) -> Any:
        return self._real.__reduce__()

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == _STATE_WORDS and dtype is np.uint64:
            return self._state
        return self._real.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._real.spawn(n_children)


def generators(seeds: Array) -> list[Generator]:
    """A generator for each of these `uint64` seeds."""
    states = np.empty((len(seeds), _STATE_WORDS), np.uint64)
    _hash_seeds(seeds, np.empty(_POOL, np.int64), states)
    return [*map(Generator, map(PCG64, map(_HashedSeed, seeds.tolist(), states)))]
