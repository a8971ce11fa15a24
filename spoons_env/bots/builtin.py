"""The built-in bots, as policies."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spoons_env._checks import brief, one_of, real, whole
from spoons_env._pickling import OwnsArrays
from spoons_env.bots import decide, search, weights
from spoons_env.bots.manners import AT_RANDOM
from spoons_env.bots.trained import SHIPPED, shipped
from spoons_env.engine.state import blank
from spoons_env.view import View

# Each bot's kind, and its default rates of slipping and of razzing.
_BOTS = {
    "random": (decide.RANDOM, AT_RANDOM, AT_RANDOM),
    "eager": (decide.EAGER, AT_RANDOM, AT_RANDOM),
    "greedy": (decide.GREEDY, 0.0, 1.0),
    "expert": (decide.EXPERT, 0.0, 1.0),
    "search": (decide.EXPERT, 0.0, 1.0),
}
NAMES = tuple(_BOTS)
ALL_NAMES = (*NAMES, *SHIPPED)
DEFAULT_PLAYOUTS = 2048
MAX_PLAYOUTS = 1_000_000
_TUNED = weights.by_table_size(weights.TUNED)


class Bot(OwnsArrays):
    """A compiled player. `make` builds one."""

    def __init__(self, name: str, slip: float, attention: float, playouts: int) -> None:
        self.name = name
        self._searches = playouts > 0
        # A search is better split by a batch's own threads, which also notice Ctrl-C sooner.
        self.thread_safe = not self._searches
        self._settings = blank(decide.SETTINGS)
        self._settings.view(decide.SETTINGS)[0] = _BOTS[name][0], slip, attention, playouts, _TUNED

    def __repr__(self) -> str:
        return f"bots.make({self.name!r})"

    def _reweigh(self, rules: Mapping[str, Sequence[float]]) -> "Bot":
        self._settings.view(decide.SETTINGS)["weights"] = weights.by_table_size(rules)
        return self

    def act(self, view: View, rng: np.random.Generator) -> int:
        if not isinstance(view, View) or not view.legal_actions:
            raise ValueError(f"A bot needs the View of a seat in game.to_act, not {brief(view)}.")
        stream = np.array([rng.integers(2**63)], np.uint64)
        if self._searches:
            scratch = blank(search.SCRATCH)
            return int(search.search_from_sight(self._settings, view._raw, scratch, stream))
        return int(decide.decide_from_sight(self._settings, view._raw, stream))


def make(
    name: str,
    *,
    slip: float | None = None,
    attention: float | None = None,
    playouts: int | None = None,
) -> Any:
    """A built-in bot, or a shipped network.

    With etiquette, `slip` is how often it breaks a rule and `attention` how often it razzes. By
    default `random` and `eager` do both at random, and the others never slip and always razz.
    `playouts` is the budget of `search` for one move.
    """
    if one_of("A bot's name", name, ALL_NAMES) in SHIPPED:
        if any(option is not None for option in (slip, attention, playouts)):
            raise ValueError(f"{name} is a network, with no slip, attention or playouts to set.")
        return copy.copy(shipped(name))
    _, usual_slip, usual_attention = _BOTS[name]
    if name == "search":
        playouts = DEFAULT_PLAYOUTS if playouts is None else playouts
        playouts = whole("playouts", playouts, 1, MAX_PLAYOUTS)
    elif playouts is not None:
        raise ValueError(f"Only search takes playouts, not {name}. Leave it out.")
    return Bot(
        name,
        usual_slip if slip is None else real("slip", slip, 0, 1),
        usual_attention if attention is None else real("attention", attention, 0, 1),
        playouts or 0,
    )
