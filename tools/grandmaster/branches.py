"""Compare two moves by playing both: the network's best in the game, and another in a copy of it.

The copy has the same hidden hands and the same stock, so much of the luck cancels.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from spoons_env import LAYOUT, Batch, Phase, Rules, Step, actions, features
from spoons_env.bots import Choices, CompiledNetwork
from tools.grandmaster.tables import draw_table

DEPTH = 3
"""A branch lasts for this many decisions. Any deeper, and noise grows faster than bias falls."""
LAMBDA = 0.7

# A move that is this many logits behind the best is tried e times less often.
_SPREAD = 4.0
_BRANCHING, _LEAST_BRANCHING = 2.0, 0.05
_HOLDING_BACK = slice(actions.FIRST_SHOW, actions.DRAW + 1)
_CARD_PLAY = (Phase.NAME_STARTER, Phase.TURN, Phase.ANSWER, Phase.TARGET, Phase.SUIT)
_IS_CARD_PLAY = np.array([phase in _CARD_PLAY for phase in Phase])
_LEARNER = 0  # its seat
_BEST, _OTHER = 0, 1  # in a pair
_HISTORY = 128  # the events that notes are taken from
_MANY_CARDS, _MANY_TURNS = 12, 200


class Lessons(NamedTuple):
    """Each row is about two moves in one position: the network's best, and then another."""

    positions: Tensor
    moves: Tensor
    """The two moves' features."""
    pairs: Tensor
    """Their actions."""
    returns: Tensor
    """Their λ-returns."""
    imitated: Tensor
    """Whether the second move was not played, so that the teacher must judge it."""

    def take(self, rows: Tensor) -> "Lessons":
        return Lessons(*(column.index_select(0, rows) for column in self))

    @staticmethod
    def joined(parts: Sequence["Lessons"]) -> "Lessons":
        return Lessons(*map(torch.cat, zip(*parts, strict=True)))


def other_moves(logits: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw the rows that branch, and a second move for each. Close calls branch most often."""
    behind = logits.max(axis=1, keepdims=True) - logits
    weights = np.exp(-behind / _SPREAD) * (behind > 0)  # an exact tie has the same features
    # All ways to hold back leave the same position, so only the best of them is tried.
    holding = behind[:, _HOLDING_BACK]
    weights[:, _HOLDING_BACK] *= holding == holding.min(axis=1, keepdims=True)
    totals = weights.sum(axis=1)
    chances = np.maximum(_BRANCHING * totals, _LEAST_BRANCHING) * (totals > 0)
    rows = np.flatnonzero(rng.random(len(logits)) < chances)
    cumulative = weights[rows].cumsum(axis=1, dtype=float)
    draws = rng.random((len(rows), 1)) * cumulative[:, -1:]
    return rows, (cumulative > draws).argmax(axis=1)


def _features_of(found: features.Features, rows: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The features of the move that each of these rows' actions makes."""
    owners = np.arange(len(found.positions)).repeat(found.action_counts)
    keys = owners * actions.NUM_ACTIONS + found.actions
    listed = keys.searchsorted(rows[:, None] * actions.NUM_ACTIONS + pairs)
    first_moves = found.move_counts.cumsum() - found.move_counts
    return found.moves[first_moves[rows, None] + found.move_of[listed]]


def _is_stalling(observation: np.ndarray) -> np.ndarray:
    """Where holding back would be hoarding, which only blocks the round."""
    held = observation[:, LAYOUT["hand_size"].start] * LAYOUT["hand_size"].scale
    turns = observation[:, LAYOUT["turns"].start] * Rules().max_turns
    return (held > _MANY_CARDS) | (turns.round() > _MANY_TURNS)


class Line:
    """A batch as the network plays it, with its notes and its latest value for each row."""

    def __init__(self, batch: Batch, step: Step, notes: np.ndarray, values: np.ndarray) -> None:
        self.batch, self.step, self.notes, self.values = batch, step, notes, values
        self.in_use = np.ones(len(batch), bool)
        """The network is asked only in these rows."""
        self.errors = np.zeros_like(values)
        """The TD errors of the last step."""

    def branch(self, rows: np.ndarray) -> "Line":
        return Line(*self.batch.branch(rows), self.notes[rows], self.values[rows])

    def play(self, chosen: np.ndarray) -> None:
        self.batch.step(chosen, out=self.step)

    def evaluate(self, network: CompiledNetwork) -> tuple[features.Features, np.ndarray]:
        """Return the features and the logits of the rows in use, and take their new values."""
        step, rows = self.step, np.flatnonzero(self.in_use)
        choices = Choices(
            step.observation[rows],
            step.action_mask[rows],
            rows,
            step.first[rows],
            step.seats[rows],
            step.history[rows],
            step.history_total[rows],
        )
        self.notes[rows[choices.first]] = 0
        found = features.recall(choices, self.notes)
        values = np.zeros_like(self.values)
        logits, values[rows] = network.outputs(found)
        logits[choices.action_mask == 0] = -np.inf
        self.errors = step.rewards[:, _LEARNER] + values * ~step.round_over - self.values
        self.values = values
        return found, logits


class Comparison:
    """The lessons that began at one step. Their second moves are played out in a branch."""

    def __init__(self, lessons: Lessons, games: Line, rows: np.ndarray) -> None:
        self.lessons, self._games, self._rows = lessons, games, rows
        self._played = np.flatnonzero(~lessons.imitated.numpy())
        self._branch = games.branch(rows[self._played]) if len(self._played) else None
        self._chosen = lessons.pairs.numpy()[self._played, _OTHER]
        self._weights = np.ones((len(rows), 2), np.float32)
        """Of the next TD error in each return: a power of λ, or 0 once the round is over."""

    def advance(self, network: CompiledNetwork) -> int:
        """Catch up with the games' last step, and return how many decisions that took."""
        self._add_errors(np.s_[:, _BEST], self._games, self._rows)
        if (branch := self._branch) is None:
            return 0
        branch.play(self._chosen)
        branch.in_use &= ~branch.step.round_over
        _, logits = branch.evaluate(network)
        self._add_errors(np.s_[self._played, _OTHER], branch, slice(None))
        self._chosen = branch.step.action_mask.view(bool).argmax(axis=1)  # for the rows not in use
        self._chosen[branch.in_use] = logits.argmax(axis=1)
        return len(logits)

    def _add_errors(self, places: Any, line: Line, rows: np.ndarray | slice) -> None:
        self.lessons.returns.numpy()[places] += self._weights[places] * line.errors[rows]
        self._weights[places] *= LAMBDA * ~line.step.round_over[rows]


class Branches:
    """Plays whole matches, and at each step branches some of them for `DEPTH` decisions."""

    def __init__(self, games: int, rng: np.random.Generator) -> None:
        self._rng = rng
        tables = [draw_table(rng) for _ in range(games)]
        rules, players, random_spoons = map(list, zip(*tables, strict=True))
        seats = max(each.num_players for each in rules)
        batch = Batch(
            games,
            int(rng.integers(2**62)),
            players,
            history=_HISTORY,
            reward="shaped",
            random_spoons=np.array(random_spoons)[:, None].repeat(seats, axis=1),
            rules=rules,
        )
        notes = np.zeros((games, features.NOTES_SIZE), np.float32)
        self._games = Line(batch, batch.reset(), notes, np.zeros(games, np.float32))
        self._pending: deque[Comparison] = deque()
        self.decisions = 0
        """How many the network has made, in games and in branches."""

    def collect(self, network: CompiledNetwork, count: int) -> Lessons:
        """Play on until there are at least `count` lessons."""
        finished: list[Lessons] = []
        while sum(len(each.pairs) for each in finished) < count:
            found, logits = self._games.evaluate(network)
            self.decisions += len(logits) + sum(each.advance(network) for each in self._pending)
            if len(self._pending) == DEPTH:
                finished.append(self._pending.popleft().lessons)
            self._pending.append(self._compare(found, logits))
            self._games.play(logits.argmax(axis=1))
        return Lessons.joined(finished)

    def _compare(self, found: features.Features, logits: np.ndarray) -> Comparison:
        step = self._games.step
        rows, others = other_moves(logits, self._rng)
        pairs = np.column_stack([logits[rows].argmax(axis=1), others])
        # The network keeps to its teacher in the race and in etiquette, and never learns to stall.
        imitated = ~_IS_CARD_PLAY[step.phase[rows]] | _is_stalling(step.observation[rows])
        returns = self._games.values[rows, None].repeat(2, axis=1)
        arrays = found.positions[rows], _features_of(found, rows, pairs), pairs, returns, imitated
        return Comparison(Lessons(*map(torch.from_numpy, arrays)), self._games, rows)
