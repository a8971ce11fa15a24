"""`search@policy=AGENT`: short roll-outs that improve on a network's move, and stay close to it."""

import copy
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np

from spoons_env import Batch, Phase, Step, View, bots, features
from spoons_env.bots import Choices, Trained
from training.agents.origin import Origin

_SEARCHED = (Phase.NAME_STARTER, Phase.TURN, Phase.ANSWER, Phase.TARGET, Phase.SUIT)
_MOST_CANDIDATES, _LEAST_SHARE = 4, 0.01  # of the likeliest move's probability
_ROWS = 4096  # roll-outs at a time


class Search:
    """It takes the move with the highest log π + β Q.

    Q is the mean of `samples` roll-outs. Each lasts for `depth` of the seat's decisions, and then
    ends with the critic's estimate. `rivals` play the other seats: a bot's name, or "self".
    """

    thread_safe = True

    def __init__(
        self,
        policy: Any,
        samples: Annotated[int, (1, 65_536)] = 32,
        depth: Annotated[int, (1, 1000)] = 2,
        beta: Annotated[float, (0, 10**6)] = 30.0,
        rivals: str = "expert",
        reward: Literal["shaped", "win", "points"] | None = None,
    ) -> None:
        if not isinstance(policy, Trained):
            raise ValueError(
                "search@policy= needs a network, whose critic ends the roll-outs. Name a "
                "checkpoint, or for a search over expert write search alone."
            )
        self.name = f"search@policy={policy.name}"
        self.origin: Origin | None = getattr(policy, "origin", None)
        self.random_spoons, self.blind_to = policy.random_spoons, getattr(policy, "blind_to", ())
        self.needs_usual_cards = policy.needs_usual_cards
        self.samples, self.depth, self.beta = samples, depth, beta
        self._rivals = policy if rivals == "self" else bots.make(rivals)
        self._reward = reward or (
            self.origin.rewards[0] if self.origin and self.origin.rewards else "win"
        )
        self._policy = copy.copy(policy)
        self._policy.temperature = 1.0  # as it was trained, where log π says how good a move is

    def act(self, view: View, rng: np.random.Generator) -> int:
        return self.act_many([view], [rng])[0]

    def act_many(self, views: Sequence[View], rngs: Sequence[np.random.Generator]) -> list[int]:
        twin, root = self._policy.at(views)
        if not root.action_mask.any(axis=1).all():
            raise ValueError("That seat owes no choice. Ask a seat in game.to_act.")
        chances = (twin.probabilities(root) * root.action_mask).astype(float)
        chosen, tables = chances.argmax(axis=1), dict[Any, list[int]]()
        candidates = [_candidates(row) for row in chances]
        for row, view in enumerate(views):
            if view.phase == Phase.SPOONS:  # where being predictable is a fault
                chosen[row] = rngs[row].choice(
                    chances.shape[1], p=chances[row] / chances[row].sum()
                )
            elif view.phase in _SEARCHED and len(candidates[row]) > 1:
                tables.setdefault((view.rules, view.seat), []).append(row)
        at_once = max(_ROWS // (self.samples * _MOST_CANDIDATES // 2), 1)
        for rows in tables.values():
            for some in (rows[at : at + at_once] for at in range(0, len(rows), at_once)):
                asked = {row: (views[row], candidates[row], rngs[row]) for row in some}
                for row, q in zip(some, self.estimates(twin, root, asked), strict=True):
                    own = candidates[row]
                    chosen[row] = own[(np.log(chances[row, own]) + self.beta * q).argmax()]
        return chosen.tolist()

    def estimates(
        self,
        twin: Trained,
        root: Choices,
        asked: dict[int, tuple[View, np.ndarray, np.random.Generator]],
    ) -> list[np.ndarray]:
        """Q for some rows' candidates, all from one seat. A row's candidates share its samples."""
        starts, seeds, owners, first_moves = [], [], [], []
        memories = twin.memories
        for row, (view, moves, rng) in asked.items():
            if memories.shape[1] == features.NOTES_SIZE:
                view = view.believing(features.beliefs(memories[[row]])[0, : len(view.scores)])
            starts += [view] * (len(moves) * self.samples)
            seeds.append(
                np.tile(rng.integers(2**64, size=self.samples, dtype=np.uint64), len(moves))
            )
            owners.append(np.full(len(moves) * self.samples, row))
            first_moves.append(moves.repeat(self.samples))
        owner = np.concatenate(owners)
        players = [None if seat == view.seat else self._rivals for seat in range(len(view.scores))]
        batch = Batch(
            len(starts),
            np.concatenate(seeds),
            players,
            twin.history,
            reward=self._reward,
            restart=False,
            random_spoons=twin.random_spoons,
            rules=view.rules,
        )
        player = twin.fork(memories[owner]) if twin.remembers else twin
        step, moves = batch.reset(start=starts), np.concatenate(first_moves)
        returns, goes_on = np.zeros(len(batch)), np.ones(len(batch), bool)
        for decisions_left in reversed(range(self.depth)):
            step = batch.step(moves, out=step)
            returns += step.rewards[:, view.seat] * goes_on
            goes_on &= ~(step.done if self._reward == "win" else step.round_over)
            if not len(rows := np.flatnonzero(goes_on)):
                break
            choices = _continuing(step, rows, root, owner[rows])
            if decisions_left:
                moves = step.action_mask.view(bool).argmax(axis=1)
                moves[rows] = player.probabilities(choices).argmax(axis=1)
            else:
                returns[rows] += player.values(choices)
        q = returns.reshape(-1, self.samples).mean(axis=1)
        return np.split(q, np.cumsum([len(moves) for _, moves, _ in asked.values()])[:-1])


def _candidates(chances: np.ndarray) -> np.ndarray:
    best = np.argsort(-chances, kind="stable")[:_MOST_CANDIDATES]
    return best[chances[best] >= _LEAST_SHARE * chances[best[0]]]


def _continuing(step: Step, rows: np.ndarray, root: Choices, owners: np.ndarray) -> Choices:
    """Those rows' choices, with the events of each roll-out after those of the real match."""
    seen = step.observation[rows], step.action_mask[rows], rows, np.zeros(len(rows), bool)
    if root.history is None or root.history_total is None:
        return Choices(*seen, step.seats[rows])
    kept, news = root.history.shape[1], step.history_total[rows]
    places = np.arange(kept) + news[:, None]
    older = root.history[owners[:, None], places.clip(max=kept - 1)]
    events = np.where((places < kept)[:, :, None], older, step.history[rows])
    return Choices(*seen, step.seats[rows], events, root.history_total[owners] + news)
