"""Where a policy comes from. Official scores, the `uses` column and refusals read this alone."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from training._common.checks import by_name, checked

UNKNOWN = "unknown"
AIDS = ("teacher", "features", "shaping", "self-play", UNKNOWN)
STRANGERS = "strangers"
"""In `Origin.met`, it stands for any of them, and for any style or habit that only they have."""
SLACK = 0.01
"""A run ends with a whole step of its batch, and so may pass its budget by this share."""
MAX_STEPS = 10**13
_loaded: ContextVar[list["Origin"] | None] = ContextVar("loaded", default=None)


class Steps(NamedTuple):
    done: int
    planned: int
    """The same, had the run ended exactly where it meant to."""


def run_id(*described: object) -> str:
    """Whatever repeats a run exactly is that run again, and so has its id."""
    text = json.dumps(described, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Origin:
    """What we saw of a policy's training, or its user stated. With its defaults, nothing was
    trained, and it fits any game.
    """

    name: str = field(compare=False)
    steps: int | None = None
    """The steps of a checkpoint's own run."""
    finished: bool | None = None
    """Whether that run had finished, where that is known."""
    traits: frozenset[str] = frozenset()
    """What a learner meets in meeting it: the player itself, and a bot's styles and habits."""

    runs: Mapping[str, Steps] = field(default_factory=dict, hash=False)
    """Each run that is known to be behind it, with its teacher's and its start's, by its id."""
    is_known: bool = True
    """False if any part of it was trained elsewhere, so that more may be behind it."""
    met: frozenset[str] = frozenset()
    """The traits of all the players that it, or any of those runs, has learned from."""
    aids: tuple[str, ...] = ()
    """Which of `AIDS` helped it. Another reward than the task's is shaping too."""
    rewards: tuple[str, ...] = ()
    """The rewards that it learned from. A checkpoint's own comes first."""

    knows_calls: bool = True
    """Whether it can play with etiquette."""
    needs_usual_cards: bool = False
    """Whether it misreads other `powers` or another `deck`."""
    players: tuple[int, ...] = ()
    """The table sizes that it was trained at, if it was trained."""
    rules: Mapping[str, Any] | None = field(default=None, hash=False)
    """The rules that it plays unless others are given. Only a user's checkpoint has any."""

    @property
    def total_steps(self) -> int:
        return sum(run.done for run in self.runs.values())

    @property
    def planned_steps(self) -> int:
        return sum(run.planned for run in self.runs.values())

    @property
    def shows(self) -> frozenset[str]:
        """The traits that anything has met once it has learned from this policy."""
        return self.traits | self.met

    @property
    def met_strangers(self) -> bool:
        return STRANGERS in self.shows

    @property
    def was_trained(self) -> bool:
        """False only of rule bots, and of what is made from them alone."""
        return bool(self.runs or self.rewards or self.aids) or not self.is_known

    def including(self, others: Iterable["Origin"]) -> "Origin":
        """Add the training of the players that it is made from. Each run counts once."""
        others = list(others)
        parts, runs = [self, *others], dict[str, Steps]()
        for part in parts:
            for run, steps in part.runs.items():
                runs[run] = max(steps, runs.get(run, steps))  # one may be a kept checkpoint
        return replace(
            self,
            runs=runs,
            is_known=all(part.is_known for part in parts),
            met=self.met.union(*(other.shows for other in others)),
            aids=tuple(dict.fromkeys(aid for part in parts for aid in part.aids)),
            rewards=tuple(dict.fromkeys(reward for part in parts for reward in part.rewards)),
        )

    def of_other_weights(self) -> "Origin":
        """Their training is unknown. They may have grown from these, so what those met stays."""
        unknown: dict[str, Any] = {"steps": None, "finished": None, "runs": {}, "is_known": False}
        return replace(self, **unknown, traits=frozenset(), met=self.shows, knows_calls=True)

    def stated(self, steps: int, run: str) -> "Origin":
        """Take the user's word for all the steps behind it, but for no fewer than we know of."""
        more = max(steps - self.total_steps, 0)
        runs = {**self.runs, run: Steps(more, more)}
        return replace(self, runs=runs, is_known=True, aids=(*self.aids, UNKNOWN))

    def is_within(self, budget: int) -> bool | None:
        """None if nothing was trained, or if the answer is not known."""
        limit = budget * (1 + SLACK) if self.planned_steps <= budget else budget
        if self.total_steps > limit:
            return False
        if self.is_known and self.was_trained:
            return True
        return None

    def uses(self, task_reward: str) -> list[str] | None:
        """What helped it on a task that pays this reward, or None for a rule bot."""
        if not self.was_trained:
            return None
        used = set(self.aids) if self.is_known else {*self.aids, UNKNOWN}
        if any(reward != task_reward for reward in self.rewards):
            used.add("shaping")
        return [aid for aid in AIDS if aid in used]

    def stored(self) -> dict[str, Any]:
        """What a run keeps of its teacher and of its start, which may later be moved or changed."""
        return {
            "runs": {run: steps._asdict() for run, steps in self.runs.items()},
            "is_known": self.is_known,
            "met": sorted(self.shows),
            "aids": self.aids,
            "rewards": self.rewards,
        }

    @classmethod
    def from_stored(cls, name: str, stored: object) -> "Origin":
        given = by_name(f"The origin of {name}", stored)
        return cls(
            name,
            runs=checked("runs", given.get("runs"), dict[str, Steps]),
            is_known=checked("is_known", given.get("is_known"), bool),
            met=frozenset(checked("met", given.get("met"), tuple[str, ...])),
            aids=checked("aids", given.get("aids"), tuple[str, ...]),
            rewards=checked("rewards", given.get("rewards"), tuple[str, ...]),
        )


@contextmanager
def watching_loads() -> Iterator[list[Origin]]:
    """Give the origins of the checkpoints that this thread loads in the meantime."""
    seen: list[Origin] = []
    token = _loaded.set(seen)
    try:
        yield seen
    finally:
        _loaded.reset(token)


def note_load(origin: Origin) -> None:
    if (seen := _loaded.get()) is not None:
        seen.append(origin)
