"""The agents that a page may choose: the built-in ones, and those on the command line."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from spoons_env import Rules, View, bots
from spoons_env.messages import brief
from training._common.messages import printable
from training.agents.fit import check_fit, members, origin_of
from training.agents.spec import parse_agent
from training.play.hints import hinted_moves

STAND_IN = "expert"
"""Plays under the house rules that a network would misread."""


class Agent:
    """A policy in one seat of one match."""

    def __init__(
        self, policy: bots.Policy, name: str, lock: threading.Lock, seed: list[int], sharpen: bool
    ) -> None:
        self._seed, self._lock = seed, lock
        self._rng = np.random.default_rng(seed)  # which first draws a pool's member
        with lock:
            self._player = bots.Player(policy, self._rng, name=printable(name), sharpen=sharpen)
        self.name = self._player.name

    def _reseed(self, move: int) -> None:
        """Each move has its own random numbers, so that a restart changes none of them."""
        stream = np.random.SeedSequence(self._seed, spawn_key=[move])
        self._rng.bit_generator.state = np.random.default_rng(stream).bit_generator.state

    def choose(self, view: View, move: int) -> int:
        with self._lock:
            self._reseed(move)
            return self._player.choose(view)

    def hinted_moves(self, view: View, move: int) -> list[tuple[int, float]]:
        with self._lock:
            self._reseed(move)
            return hinted_moves(view, self._player)


class Roster:
    """Each policy is loaded once, and answers one match at a time."""

    def __init__(self, named: Iterable[str], hint: str) -> None:
        names = [*bots.NAMES, *bots.SHIPPED, *bots.POOLS, *named, hint]
        self._policies = {name: parse_agent(name).load() for name in dict.fromkeys(names)}
        self._locks = {name: threading.Lock() for name in self._policies}
        self._hint = hint

    def _needs_usual_cards(self, name: str) -> bool:
        return any(origin_of(each).needs_usual_cards for each in members([self._policies[name]]))

    def menu(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "needsUsualCards": self._needs_usual_cards(name)}
            for name in self._policies
        ]

    def check(self, opponents: Sequence[str], rules: Rules) -> None:
        """Raise a `ValueError` unless these agents can take the other seats."""
        if len(opponents) != rules.num_players - 1:
            raise ValueError(
                f"A table of {rules.num_players} needs {rules.num_players - 1} opponents."
            )
        for name in dict.fromkeys(opponents):
            if name not in self._policies:
                raise ValueError(f"This server has no agent {brief(name)}. Add it to --against.")
            check_fit(self._policies[name], rules)

    def opponent(self, name: str, seed: int, seat: int) -> Agent:
        return Agent(self._policies[name], name, self._locks[name], [seed, seat], sharpen=True)

    def fitting(self, name: str, rules: Rules) -> str:
        """That agent, or the stand-in if it would misread these rules."""
        fits = all(bots.can_play(each, rules) for each in members([self._policies[name]]))
        return name if fits else STAND_IN

    def adviser(self, rules: Rules) -> Agent:
        """Its answers go to the page, so they owe nothing to the match's seed."""
        name = self.fitting(self._hint, rules)
        return Agent(self._policies[name], name, self._locks[name], [0], sharpen=False)
