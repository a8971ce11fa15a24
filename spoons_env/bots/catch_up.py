"""Giving a policy the memory that it would have had, by showing it the choices that it missed.

A batch, a `Player`, a network's `act` and the small game's solver all catch a policy up here.
"""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spoons_env.actions import NUM_ACTIONS
from spoons_env.bots.protocols import Choices, history_length
from spoons_env.game import View, checked_action


def choices_for(
    policy: Any, views: Sequence[View], slots: np.ndarray, first: np.ndarray
) -> Choices:
    return replace(Choices.of(views, history_length(policy)), slot=slots, first=first)


def catch_up(
    policy: Any, missed: Sequence[Sequence[View]], slots: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """Call `probabilities` on each slot's missed choices, oldest first, for all slots at once.

    `first` marks the slots whose memory must be cleared. Those that still must be are returned.
    """
    first = first.copy()
    for turn in range(max(map(len, missed), default=0)):
        rows = [row for row, views in enumerate(missed) if turn < len(views)]
        views = [missed[row][turn] for row in rows]
        policy.probabilities(choices_for(policy, views, slots[rows], first[rows]))
        first[rows] = False
    return first


def catch_up_by_acting(
    policy: Any, missed: Iterable[View], rngs: Iterable[np.random.Generator]
) -> None:
    """Call `act` on each missed choice, for a policy that keeps the memory of one seat."""
    for view, rng in zip(missed, rngs, strict=False):
        policy.act(view, rng)


def count_actions(policy: Any, view: View, rng: np.random.Generator, tries: int) -> np.ndarray:
    """Count how often `act` takes each action. The policy's memory sees the choice only once."""
    counts = np.zeros(NUM_ACTIONS)
    for tries_left in reversed(range(tries)):
        actor = copy.deepcopy(policy) if tries_left and hasattr(policy, "reset") else policy
        counts[checked_action(view, actor.act(view, rng))] += 1
    return counts
