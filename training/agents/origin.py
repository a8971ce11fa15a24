"""Where a policy comes from. Official scores, the `uses` column and refusals read this alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from training._common.checks import by_name, checked

UNKNOWN = "unknown"
AIDS = ("teacher", "features", "shaping", "self-play", UNKNOWN)
SLACK = 0.01
"""A run ends with a whole step of its batch, and so may pass its budget by this share."""

# What a run stores of its teacher and of its start, which may later be moved or trained on.
_STORED = {
    "total_steps": int,
    "planned_steps": int,
    "is_known": bool,
    "aids": tuple[str, ...],
    "rewards": tuple[str, ...],
}


@dataclass(frozen=True)
class Origin:
    """With its defaults, it describes a rule bot: nothing was trained, and it fits any game."""

    name: str = field(compare=False)
    folder: str | None = None
    """A checkpoint's real path, which tells one run from another."""
    steps: int | None = None
    """The steps of a checkpoint's own run."""
    finished: bool | None = None
    """Whether that run had finished, where that is known."""

    total_steps: int = 0
    """The steps that are known to be behind it, with those of its teacher and its start."""
    planned_steps: int = 0
    """The same, had every run ended exactly where it meant to."""
    is_known: bool = True
    """False if any part of it was trained elsewhere, so that more may be behind it."""
    met_strangers: bool = False
    """Whether it is one of the `strangers`, or learned from something that met them."""
    aids: tuple[str, ...] = ()
    """Which of `AIDS` helped it, apart from shaping, which `rewards` shows."""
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
    def was_trained(self) -> bool:
        """False only of rule bots, and of what is made from them alone."""
        return bool(self.rewards or self.aids) or not self.is_known

    def including(self, others: Iterable["Origin"]) -> "Origin":
        """Add the training of the players that it is made from. Each counts once."""
        parts = list(dict.fromkeys([self, *others]))
        return replace(
            self,
            total_steps=sum(part.total_steps for part in parts),
            planned_steps=sum(part.planned_steps for part in parts),
            is_known=all(part.is_known for part in parts),
            met_strangers=any(part.met_strangers for part in parts),
            aids=tuple(dict.fromkeys(aid for part in parts for aid in part.aids)),
            rewards=tuple(dict.fromkeys(reward for part in parts for reward in part.rewards)),
        )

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
        return {name: getattr(self, name) for name in _STORED}

    @classmethod
    def from_stored(cls, name: str, stored: object) -> "Origin":
        given = by_name(f"The origin of {name}", stored)
        values = {key: checked(key, given.get(key), kind) for key, kind in _STORED.items()}
        return cls(name, folder=name, **values)
