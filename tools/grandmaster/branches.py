"""Compare two moves by playing both: the network's best in the game, and another in a copy of it.

The copy has the same hidden hands and the same stock, so much of the luck cancels.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from spoons_env import Phase, Rules, actions, features
from spoons_env.batch import starts
from spoons_env.batch.runner import Runner
from spoons_env.batch.step.buffers import AT_ONCE
from spoons_env.bots import Choices, CompiledNetwork
from spoons_env.features.notes import HISTORY
from tools.grandmaster.tables import draw_table
from training.learner.env import must_play
from training.networks import Inputs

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


@dataclass
class _Pending:
    """The comparisons that began at one step. The last axis has the best move, then the other."""

    lessons: dict[str, np.ndarray]
    rows: np.ndarray
    weights: np.ndarray
    """Of the next TD error in each return: a power of λ, or 0 once the round is over."""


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


class Branches:
    """The first `games` rows play whole matches. Each has `DEPTH` more rows for its branches."""

    def __init__(self, games: int, rng: np.random.Generator) -> None:
        self._games, self._rng = games, rng
        tables = [draw_table(rng) for _ in range(games)] * (1 + DEPTH)
        rules, players, random_spoons = map(list, zip(*tables, strict=True))
        runner = self._runner = Runner(
            len(tables),
            {},
            rules=rules,
            players=players,
            history=HISTORY,
            reward="shaped",
            restart=AT_ONCE,
        )
        runner.buffers = runner.buffers.without_moves()
        runner.set_random_spoons(np.array(random_spoons)[:, None].repeat(runner.width, axis=1))
        starts.seed_games(runner, int(rng.integers(2**62)))
        self._step = starts.deal(runner)
        self._notes = np.zeros((len(tables), features.NOTES_SIZE), np.float32)
        self._values = np.zeros(len(tables), np.float32)
        self._in_use = np.arange(len(tables)) < games
        self._pending: deque[_Pending] = deque()
        self.decisions = 0
        """How many the network has made, in games and in branches."""

    def collect(self, network: CompiledNetwork, count: int) -> Inputs:
        """Play on until there are at least `count` lessons, each about two moves in one position.

        They have `positions`, `moves`, `pairs` of actions, each move's λ-return in `returns`, and
        `imitated`, which marks the lessons whose second move was not played.
        """
        finished: list[Inputs] = []
        while sum(len(each.pairs) for each in finished) < count:
            found, logits, values = self._evaluate(network)
            self._add_td_errors(values)
            if len(self._pending) == DEPTH:
                finished.append(Inputs(self._pending.popleft().lessons))
            self._branch_and_play(found, logits)
        return Inputs._joined(finished)

    def _evaluate(
        self, network: CompiledNetwork
    ) -> tuple[features.Features, np.ndarray, np.ndarray]:
        """The features and the logits of the rows in use, and a value for every row."""
        step, rows = self._step, np.flatnonzero(self._in_use)
        choices = Choices(
            step.observation[rows],
            step.action_mask[rows],
            rows,
            step.first[rows],
            step.seats[rows],
            step.history[rows],
            step.history_total[rows],
        )
        self._notes[rows[choices.first]] = 0
        found = features.recall(choices, self._notes)
        values = np.zeros_like(self._values)
        logits, values[rows] = network.outputs(found)
        logits[choices.action_mask == 0] = -np.inf
        self.decisions += len(rows)
        return found, logits, values

    def _add_td_errors(self, values: np.ndarray) -> None:
        goes_on = ~self._step.round_over
        errors = self._step.rewards[:, _LEARNER] + values * goes_on - self._values
        for each in self._pending:
            each.lessons["returns"] += each.weights * errors[each.rows]
            each.weights *= LAMBDA * goes_on[each.rows]
        self._values = values

    def _branch_and_play(self, found: features.Features, logits: np.ndarray) -> None:
        step, runner, games = self._step, self._runner, self._games
        chosen = np.zeros(runner.count, np.int64)
        chosen[self._in_use] = logits.argmax(axis=1)
        rows, others = other_moves(logits[:games], self._rng)
        pairs = np.column_stack([chosen[rows], others])
        # The network keeps to its teacher in the race and in etiquette, and never learns to stall.
        imitated = ~_IS_CARD_PLAY[step.phase[rows]] | must_play(step.observation[rows], Rules())

        first = games * (1 + runner.steps_made % DEPTH)  # of the rows whose branches have ended
        branches = first + rows
        self._in_use[first : first + games] = False
        self._in_use[branches] = ~imitated
        self._copy(rows[~imitated], branches[~imitated])
        chosen[branches] = others

        lessons = {
            "positions": found.positions[rows],
            "moves": _features_of(found, rows, pairs),
            "pairs": pairs,
            "returns": self._values[rows, None].repeat(2, axis=1),
            "imitated": imitated,
        }
        both = np.column_stack([rows, branches])
        self._pending.append(_Pending(lessons, both, self._in_use[both].astype(np.float32)))
        runner.step(chosen, step, np.flatnonzero(self._in_use))
        self._in_use[games:] &= ~step.round_over[games:]

    def _copy(self, rows: np.ndarray, into: np.ndarray) -> None:
        buffers = self._runner.buffers
        of_games = buffers.games, buffers.lanes, buffers.events, buffers.event_totals
        for array in (*of_games, self._notes, self._values):
            by_row = array.reshape(self._runner.count, -1)
            by_row[into] = by_row[rows]
