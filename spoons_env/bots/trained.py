"""What every trained network can do, once it gives probabilities for many choices."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from spoons_env.bots.catch_up import catch_up
from spoons_env.bots.protocols import Choices, is_asked
from spoons_env.game import View
from spoons_env.messages import brief
from spoons_env.rules import Rules


class Trained:
    """A policy that `training.load` or `make` gives for a network. It also answers a `View`."""

    name: str
    """What results and records call it."""
    temperature: float
    """Divides its logits outside the race."""
    history = 0
    """How many events it reads."""
    random_spoons = False
    """Whether it picks spoons at random, so that a batch need not ask it."""
    thread_safe = True
    """Threads may share one that has no memory. With a memory, give each its own `fork()`."""

    needs_usual_cards = False
    """Whether it can play only with the usual `powers` and `deck`, as the shipped networks do."""

    @property
    def memories(self) -> np.ndarray:
        """Its memory, as a row of floats for each slot. The rows are empty if it has none."""
        return np.zeros((0, 0), np.float32)

    @property
    def remembers(self) -> bool:
        """Whether it has a memory."""
        return bool(self.memories.shape[1])

    def fork(self, memories: np.ndarray | None = None) -> Self:
        """The same network with a memory of its own, which is empty or a copy of `memories`."""
        return self

    def probabilities(self, choices: Choices) -> np.ndarray:
        """An array of shape (n, `NUM_ACTIONS`). A `Step` will do for `Choices`."""
        raise NotImplementedError

    def values(self, choices: Choices | View) -> Any:
        """The critic's estimates, from public facts. It moves no memory on.

        Returns:
            An array of shape (n,) for `Choices` or a `Step`, and a float for a `View`.
        """
        assert isinstance(choices, View), "a subclass answers the others"
        twin, rows = self.at([choices])
        return float(twin.values(rows)[0])

    def at(self, views: Sequence[View]) -> tuple[Self, Choices]:
        """A fork that remembers each view's earlier choices, and those views' choices for it."""
        for view in views:
            if not isinstance(view, View):
                raise ValueError(f"Give a View from Game.view(seat), not {brief(view)}.")
            check_can_play(self, view.rules)
        twin = self._caught_up(views) if self.remembers else self
        return twin, Choices.of(views, self.history)

    def _caught_up(self, views: Sequence[View]) -> Self:
        """Return a fork whose slot i remembers the earlier choices of `views[i]`.

        The move log caches each seat's memory, so that a choice is shown only once in a match.
        """
        blank = np.zeros(self.memories.shape[1], np.float32)
        caches = [view._past.memories.setdefault(self, {}) for view in views]
        memories, missed, totals = [], [], []
        for view, cache in zip(views, caches, strict=True):
            earlier = [each for each in view.earlier() if is_asked(each, self.random_spoons)]
            seen, memory = cache.get(view.seat, (0, blank))
            if seen > len(earlier):  # the cache is from later in the match
                seen, memory = 0, blank
            memories.append(memory)
            missed.append(earlier[seen:])
            totals.append(len(earlier))
        twin = self.fork(np.stack(memories))
        catch_up(twin, missed, slots=np.arange(len(views)), first=np.zeros(len(views), bool))
        for view, cache, total, memory in zip(views, caches, totals, twin.memories, strict=True):
            cache[view.seat] = total, memory.copy()
        return twin

    def act(self, view: View, rng: np.random.Generator) -> int:
        """Sample an action, with the memory that the seat's earlier choices would have given it."""
        twin, choices = self.at([view])
        if not view.legal_actions:
            raise ValueError(f"Seat {view.seat} owes no choice. Ask a seat in game.to_act.")
        legal = twin.probabilities(choices)[0, list(view.legal_actions)].astype(float)
        return int(rng.choice(view.legal_actions, p=legal / legal.sum()))


def can_play(policy: object, rules: Rules) -> bool:
    """False for a shipped network under other `powers` or another `deck`, which it misreads."""
    if not getattr(policy, "needs_usual_cards", False):
        return True
    return "powers" not in rules.house_rules and "deck" not in rules.house_rules


def check_can_play(policy: Any, rules: Rules) -> None:
    """Raise a `ValueError` that names the remedy, where `can_play` is false."""
    if not can_play(policy, rules):
        raise ValueError(
            f"{policy.name} counts on the usual powers and deck, and would misread this game. Use "
            "expert, or a network that is trained under these rules."
        )
