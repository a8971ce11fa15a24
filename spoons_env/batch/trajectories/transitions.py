"""Decisions whose outcome is known, with their returns and advantages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spoons_env._checks import real
from spoons_env._compile import kernel
from spoons_env.batch.trajectories.columns import gather
from spoons_env.engine.state import Array, record
from spoons_env.messages import brief, suggestion

NONE = -1
DECISION = record(
    ("following", "i8"),  # the same seat's next decision in the episode, which always lies later
    ("action", "i8"),
    ("game", "i8"),
    ("seat", "i8"),
    ("reward", "f4"),
    ("done", "?"),
)


@kernel
def _gae(raw: Array, values: Array, gamma: float, gae_lambda: float, out: Array) -> None:
    """Generalised advantage estimation. A decision whose outcome is open only lends its value."""
    decisions = raw.view(DECISION)
    for index in range(len(out) - 1, -1, -1):
        decision = decisions[index]
        after = decision["following"]
        if after != NONE:
            future = gamma * (values[after] + gae_lambda * out[after])
            out[index] = decision["reward"] + future - values[index]
        elif decision["done"]:
            out[index] = decision["reward"] - values[index]


class Transitions:
    """In the order of their decisions. Each attribute is a fresh array with a row for each.

    They are `game`, `seat`, `action`, `reward`, `done`, and all that was kept or attached, such as
    `observation`. With `next_` before it, a name gives that of the seat's next decision, or zeros
    where `done`. Index it first to copy only a minibatch: `transitions[rows].observation`.
    """

    def __init__(self, decisions: Array, columns: Mapping[str, Any], rows: Array) -> None:
        self._decisions, self._columns, self._rows = decisions, columns, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> "Transitions":
        return Transitions(self._decisions, self._columns, np.atleast_1d(self._rows[rows]))

    def __dir__(self) -> list[str]:
        return ["game", "seat", "action", "reward", "done", *self._columns, "advantages", "returns"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # asked of a copy before it has been filled in
            raise AttributeError(name)
        plain = name if name in self._columns else name.removeprefix("next_")
        if plain not in dir(self) or plain in ("advantages", "returns"):
            raise AttributeError(
                f"Nothing was kept as {brief(plain)}.{suggestion(plain, dir(self))}"
            )
        column = self._columns[plain] if plain in self._columns else self._decisions[plain]
        if plain == name:
            return gather(column, self._rows)
        following = self._decisions["following"][self._rows]
        ended = following == NONE
        found = gather(column, np.where(ended, self._rows, following))
        if isinstance(found, tuple):
            values, counts = found
            return values[~ended.repeat(counts)], counts * ~ended
        found[ended] = 0
        return found

    def _estimate(self, values: Array, gamma: float, gae_lambda: float) -> Array:
        out, raw = np.zeros(len(values)), self._decisions.view(np.uint8)
        _gae(raw, values, real("gamma", gamma, 0, 1), real("gae_lambda", gae_lambda, 0, 1), out)
        return out[self._rows].astype(np.float32)

    def _values(self, name: str) -> Array:
        column = self._columns.get(name) if isinstance(name, str) else None
        if not isinstance(column, np.ndarray) or column.ndim != 1:
            raise ValueError(
                f"No number for each decision was attached as {brief(name)}. "
                "Attach the critic's estimates, as in add(step, actions, after, value=values)."
            )
        return column.astype(float)

    def advantages(
        self, gamma: float = 1.0, gae_lambda: float = 1.0, values: str = "value"
    ) -> Array:
        """By GAE along each seat's own decisions, from the estimates attached under `values`."""
        return self._estimate(self._values(values), gamma, gae_lambda)

    def returns(self, gamma: float = 1.0) -> Array:
        """Each decision's discounted rewards, to the end of its episode."""
        if not self._decisions["done"][last_of_episode(self._decisions)[self._rows]].all():
            raise ValueError(
                "Some of these episodes have not ended. Use take(whole_episodes=True), "
                "or add the attached values to advantages()."
            )
        return self._estimate(np.zeros(len(self._decisions)), gamma, 1)


@kernel
def _find_last(raw: Array, out: Array) -> None:
    decisions = raw.view(DECISION)
    for index in range(len(out) - 1, -1, -1):
        after = decisions[index]["following"]
        out[index] = index if after == NONE else out[after]


def last_of_episode(decisions: Array) -> Array:
    """For each decision, find the index of its seat's latest decision in the same episode."""
    last = np.empty(len(decisions), np.int64)
    _find_last(decisions.view(np.uint8), last)
    return last
