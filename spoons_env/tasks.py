"""The benchmark's named tasks. A change to any of them takes a new version beside the old."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np

from spoons_env._checks import MAX_SEED, listed, one_of, whole
from spoons_env.messages import brief
from spoons_env.rules import rules_from

__all__ = ["TASKS", "Task"]


def _count(value: object) -> object:
    """Researchers write 1e6."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True)
class Task:
    """Fixed rules, opponents, training budget and evaluation deals, so that scores compare.

    Make your own, and give it to `training.train` and `training.score`, or to a command as
    `module:name`. A player, a style or a habit that is in `scored_against` and not in `opponents`
    is held out: the score of an agent that has learned from it is marked, and is not official.

    Raises:
        ValueError: A field is not valid. The message names it.
    """

    env_id: str
    """Its name, with a version. Ours are Gymnasium ids, which seat their training opponents."""
    steps: int
    """The training budget, in the learner's decisions."""
    sets: int
    """Sets of deals in the evaluation at each table size. A set has a match for each seat."""
    seed: int
    """The evaluation's seed. Never train or tune with it."""
    opponents: Any = "expert"
    """Who fills the other seats in training: a policy, a pool, an agent's name, or "self"."""
    scored_against: Any = "expert"
    """Who fills them in the evaluation."""
    players: tuple[int, ...] = (4,)
    """The table sizes, which count equally."""
    rules: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The other fields of `Rules` that differ from their defaults."""
    reward: str = "win"
    """What the environment pays."""

    def __post_init__(self) -> None:
        if not (isinstance(self.env_id, str) and self.env_id and self.env_id.isprintable()):
            raise ValueError(f"env_id must be a name such as 'Mine-v0', not {brief(self.env_id)}.")
        for name in ("opponents", "scored_against"):
            if isinstance(getattr(self, name), list | tuple | set):
                raise ValueError(f"{name} is one player. For several, give a bots.Pool of them.")
        sizes = listed("players", self.players) if np.ndim(self.players) else [self.players]
        whole("The number of table sizes in players", len(sizes), 1, 64)
        if not isinstance(self.rules, Mapping) or "num_players" in self.rules:
            raise ValueError(
                f"rules must be like {{'max_rounds': 1}}, not {brief(self.rules)}. "
                "Give the table's size as players."
            )
        tables = [rules_from({**self.rules, "num_players": size}) for size in sizes]
        checked = {
            "steps": whole("steps", _count(self.steps), 1, 10**13),
            "sets": whole("sets", _count(self.sets), 1, 10**6),
            "seed": whole("seed", self.seed, 0, MAX_SEED),
            "players": tuple(dict.fromkeys(table.num_players for table in tables)),
            "rules": dict(self.rules),
            "reward": one_of("reward", self.reward, ("win", "points", "shaped")),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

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
