"""The benchmark's named tasks. A change to any of them takes a new version beside the old."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

__all__ = ["TASKS", "Task"]


@dataclass(frozen=True)
class Task:
    """Fixed rules, opponents, training budget and evaluation deals, so that scores compare."""

    env_id: str
    """The Gymnasium id, which has the task's version and seats its training opponents."""
    steps: int
    """The training budget, in the learner's decisions."""
    sets: int
    """Sets of deals in the evaluation at each table size. A set has a match for each seat."""
    seed: int
    """The evaluation's seed. Never train or tune with it."""
    opponents: str = "expert"
    """Who fills the other seats in training."""
    scored_against: str = "expert"
    """Who fills them in the evaluation."""
    players: tuple[int, ...] = (4,)
    """The table sizes, which count equally."""
    rules: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The other fields of `Rules` that differ from their defaults."""
    reward: str = "win"
    """What the environment pays."""

    @property
    def options(self) -> dict[str, Any]:
        """Keywords for `Batch`; with one table size, also for the PettingZoo environments."""
        sizes = self.players if len(self.players) > 1 else self.players[0]
        return {"num_players": sizes, "reward": self.reward, **self.rules}


_SEED = 2**42  # far from any that a user would pick by chance
_RACES = {"race_only": True, "max_rounds": 100, "target_score": 10_000}
_POOLS: dict[str, Any] = {"opponents": "regulars", "scored_against": "strangers"}
TASKS: Mapping[str, Task] = MappingProxyType(
    {
        "round": Task("Spoons-Round-v0", 1_000_000, 10_000, _SEED, rules={"max_rounds": 1}),
        "match": Task("Spoons-Match-v0", 15_000_000, 2500, _SEED + 1),
        "tables": Task(
            "Spoons-Tables-v0",
            15_000_000,
            400,
            _SEED + 2,
            players=(3, 4, 5, 6, 7, 8),
            rules={"etiquette": True},
        ),
        "strangers": Task("Spoons-Strangers-v0", 15_000_000, 2500, _SEED + 3, **_POOLS),
        "race": Task(
            "Spoons-Race-v0", 8_000_000, 1000, _SEED + 4, rules=_RACES, reward="points", **_POOLS
        ),
    }
)
"""The tasks by name: `round`, `match`, `tables`, `strangers` and `race`."""
