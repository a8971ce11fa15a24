"""What every trained network can do, once it gives probabilities for many choices."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from spoons_env._checks import brief
from spoons_env.bots.protocols import Choices
from spoons_env.rules import Phase, Rules
from spoons_env.view import View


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
        twin = self._reminded(views) if self.remembers else self
        return twin, Choices.of(views, self.history)

    def _reminded(self, views: Sequence[View]) -> Self:
        """A game keeps how far each seat's memory has come, so that a choice is shown only once."""
        blank = 0, np.zeros(self.memories.shape[1], np.float32)
        kept = [view._past.memories.setdefault(self, {}) for view in views]
        earlier = [
            [each for each in view.earlier() if not (self.random_spoons and _in_a_race(each))]
            for view in views
        ]
        known = [own.get(view.seat, blank) for own, view in zip(kept, views, strict=True)]
        known = [k if k[0] <= len(e) else blank for k, e in zip(known, earlier, strict=True)]
        twin = self.fork(np.stack([memory for _, memory in known]))
        unseen = [own[count:] for own, (count, _) in zip(earlier, known, strict=True)]
        for turn in range(max(map(len, unseen))):
            slots = [slot for slot, own in enumerate(unseen) if turn < len(own)]
            choices = Choices.of([unseen[slot][turn] for slot in slots], self.history)
            twin.probabilities(replace(choices, slot=np.array(slots)))
        for own, view, seen, memory in zip(kept, views, earlier, twin.memories, strict=True):
            own[view.seat] = len(seen), memory.copy()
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
    return not (
        getattr(policy, "needs_usual_cards", False) and {"powers", "deck"} & {*rules.house_rules}
    )


def check_can_play(policy: Any, rules: Rules) -> None:
    """Raise a `ValueError` that names the remedy, where `can_play` is false."""
    if not can_play(policy, rules):
        raise ValueError(
            f"{policy.name} counts on the usual powers and deck, and would misread this game. Use "
            "expert, or a network that is trained under these rules."
        )


def _in_a_race(view: View) -> bool:
    return view.phase == Phase.SPOONS
