"""Exact values and best responses in `python_spoons_mini`, from the tree's sequence form."""

import copy
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
import pyspiel

from spoons_env import bots
from spoons_env.bots import Trained
from spoons_env.bots.bot import Bot
from spoons_env.bots.catch_up import catch_up, catch_up_by_acting, choices_for, count_actions
from spoons_env.bots.pools import check_policy
from spoons_env.bots.protocols import skips_race
from spoons_env.game import View
from spoons_env.openspiel.mini import MINI_RULES, tree_of
from spoons_env.openspiel.tree import CHANCE, SEATS, TERMINAL, Node

_TRIES = 64
_UNIFORM_BOTS = ("random", "eager", "greedy", "expert")
"""These draw evenly from the moves that they ever make, so their probabilities are exact."""


class Solved(NamedTuple):
    """One policy in all three seats, of which seat 2 deals. The unit is the `win` reward."""

    values: tuple[float, ...]
    """What each seat expects."""
    gains: tuple[float, ...]
    """How much more each would get by its best response to the other two."""

    @property
    def nash_conv(self) -> float:
        """The sum of the gains, which is 0 at a Nash equilibrium."""
        return sum(self.gains)


class _Choice(NamedTuple):
    """An information state. A sequence is one of those with an action; 0 is the empty one."""

    node: Node
    after: int
    sequences: slice


class _Form(NamedTuple):
    choices: dict[str, _Choice]
    """Each comes after those that lead to it."""
    size: int
    sequences: np.ndarray
    """By terminal state, each seat's last sequence."""
    payoffs: np.ndarray
    """By terminal state, each seat's return times the probability of its luck."""


@functools.cache
def _form(max_turns: int) -> _Form:
    choices, size, ends, payoffs = dict[str, _Choice](), 1, [], []
    waiting = [(tree_of(max_turns).root, 1.0, (0,) * SEATS)]
    while waiting:
        node, luck, last = waiting.pop()
        if (seat := node.player) == TERMINAL:
            ends.append(last)
            payoffs.append([luck * each for each in node.returns])
        elif seat == CHANCE:
            waiting += [(node.child(o), luck * chance, last) for o, chance in node.chances.items()]
        else:
            if (key := node.information_state(seat)) not in choices:
                choices[key] = _Choice(node, last[seat], slice(size, size + len(node.actions)))
                size += len(node.actions)
            for sequence, action in enumerate(node.actions, choices[key].sequences.start):
                waiting.append(
                    (node.child(action), luck, (*last[:seat], sequence, *last[seat + 1 :]))
                )
    return _Form(choices, size, np.array(ends), np.array(payoffs))


def _by_trying(policy: Any, view: View, rng: np.random.Generator) -> np.ndarray:
    """Weigh the legal actions by how often a policy that has only `act` takes each."""
    if hasattr(policy, "reset"):
        policy = copy.deepcopy(policy)
        policy.reset()
        catch_up_by_acting(policy, view.earlier(), itertools.repeat(rng))
    counts = count_actions(policy, view, rng, _TRIES)[[*view.legal_actions]]
    if isinstance(policy, Bot) and policy.name in _UNIFORM_BOTS:
        return counts > 0
    return counts


def _by_asking(policy: Any, view: View) -> np.ndarray:
    """Weigh the legal actions by the policy's `probabilities`. It may keep a memory."""
    policy = policy.fork() if hasattr(policy, "fork") else policy
    slots = np.zeros(1, np.int64)
    first = catch_up(policy, [view.earlier()], slots, first=np.ones(1, bool))
    (chances,) = np.asarray(policy.probabilities(choices_for(policy, [view], slots, first)))
    return chances[[*view.legal_actions]]


def _weights(policy: Any, form: _Form, max_turns: int) -> list[np.ndarray]:
    """For each information state, its actions' probabilities, which need not add up to 1."""
    nodes = [choice.node for choice in form.choices.values()]
    if hasattr(policy, "action_probabilities"):
        game = pyspiel.load_game("python_spoons_mini", {"max_turns": max_turns})
        found = (policy.action_probabilities(game.state_at(node)) for node in nodes)
        return [
            np.array([own.get(a, 0) for a in n.actions])
            for n, own in zip(nodes, found, strict=True)
        ]
    check_policy(policy)
    policy = bots.make(policy) if isinstance(policy, str) else policy
    if isinstance(policy, bots.Pool):
        raise ValueError("A pool is several policies. Solve for each of its members.")
    views: list[Any] = [node.view(node.player) for node in nodes]
    if isinstance(policy, Trained):
        twin, choices = policy.at(views)
        rows = zip(twin.probabilities(choices), views, strict=True)
        return [chances[[*view.legal_actions]] for chances, view in rows]
    rng = np.random.default_rng(0)
    weights = []
    for view in views:
        if skips_race(policy) and view.spoons_left:
            weights.append(np.ones(len(view.legal_actions)))
        elif hasattr(policy, "probabilities"):
            weights.append(_by_asking(policy, view))
        else:
            weights.append(_by_trying(policy, view, rng))
    return weights


def solve(policy: Any, max_turns: int = MINI_RULES.max_turns) -> Solved:
    """Each seat's exact value in `python_spoons_mini`, and the gain of its best response.

    Args:
        policy: One of ours, a bot's name, or one of OpenSpiel's. It is exact for `random`, `eager`,
            `greedy`, `expert` and any that gives probabilities. For another that has only `act`,
            those are counted from 64 tries.
        max_turns: As the game's parameter. A policy of OpenSpiel's is solved in its own game.
    """
    game = getattr(policy, "game", None)
    if isinstance(game, pyspiel.Game):
        if game.get_type().short_name != "python_spoons_mini":
            raise ValueError(f"This policy is of {game}. Give one of python_spoons_mini.")
        if max_turns not in (game.rules.max_turns, MINI_RULES.max_turns):
            raise ValueError(f"This policy is of {game}. Leave max_turns out.")
        max_turns = game.rules.max_turns
    form = _form(max_turns)
    reach = np.ones(form.size)
    for choice, weights in zip(
        form.choices.values(), _weights(policy, form, max_turns), strict=True
    ):
        if not (0 < weights.sum() < np.inf and weights.min() >= 0):
            raise ValueError("The policy gave no usable probabilities for the legal actions.")
        reach[choice.sequences] = (
            reach[choice.after] * weights.astype(float) / weights.sum(dtype=float)
        )
    values, gains = [], []
    for seat in range(SEATS):
        others = np.delete(reach[form.sequences], seat, axis=1).prod(axis=1)
        worth = np.bincount(form.sequences[:, seat], others * form.payoffs[:, seat], form.size)
        values.append(float(worth @ reach))
        for choice in reversed(form.choices.values()):
            if choice.node.player == seat:
                worth[choice.after] += worth[choice.sequences].max()
        gains.append(float(worth[0]) - values[-1])
    return Solved(tuple(values), tuple(gains))


def nash_conv(policy: Any) -> float:
    """The exact NashConv of a policy in `python_spoons_mini`. It takes what `solve` does."""
    return solve(policy).nash_conv
