"""A rule-based bot, as a policy."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from spoons_env._pickling import OwnsArrays
from spoons_env.bots import decide, search, weights
from spoons_env.bots.etiquette import AT_RANDOM
from spoons_env.bots.network.compiled import SHIPPED
from spoons_env.bots.population import MEMBERS, POOLS
from spoons_env.engine.state import blank
from spoons_env.game import View
from spoons_env.messages import brief

# Each bot's kind, and its default rates of slipping and of razzing.
_BOTS = {
    "random": (decide.RANDOM, AT_RANDOM, AT_RANDOM),
    "eager": (decide.EAGER, AT_RANDOM, AT_RANDOM),
    "greedy": (decide.GREEDY, 0.0, 1.0),
    "expert": (decide.EXPERT, 0.0, 1.0),
    "search": (decide.EXPERT, 0.0, 1.0),
}
NAMES = tuple(_BOTS)
"""The rule-based bots that `make` builds, apart from the population."""
LISTED_NAMES = (*NAMES, *SHIPPED, *POOLS)
ALL_NAMES = (*LISTED_NAMES, *MEMBERS)


@functools.cache
def _usual_settings(name: str) -> bytes:
    raw = blank(decide.SETTINGS)
    settings = raw.view(decide.SETTINGS)[0]
    changes: dict[str, float] = {}
    if member := MEMBERS.get(name):
        changes = member.style.changes
        settings["kind"] = decide.MEMBER
        settings["slip"], settings["attention"] = member.slip, member.attention
        style = member.style
        settings["quirks"] = *member.habit, member.lapse, style.noise, style.strikes_back
    else:
        settings["kind"], settings["slip"], settings["attention"] = _BOTS[name]
    changed = {rule: np.add(weights.TUNED[rule], by).tolist() for rule, by in changes.items()}
    settings["weights"] = weights.by_table_size(weights.TUNED | changed)
    return raw.tobytes()


class Bot(OwnsArrays):
    """A compiled player. `make` builds one."""

    def __init__(self, name: str, options: Mapping[str, float]) -> None:
        self.name = name
        self._searches = "playouts" in options
        # A search is better split by a batch's own threads, which also notice Ctrl-C sooner.
        self.thread_safe = not self._searches
        self._settings = np.frombuffer(_usual_settings(name), np.uint8).copy()
        for option, value in options.items():
            self._settings.view(decide.SETTINGS)[option] = value

    def __repr__(self) -> str:
        return f"bots.make({self.name!r})"

    def _reweigh(self, rules: Mapping[str, Sequence[float]]) -> "Bot":
        self._settings.view(decide.SETTINGS)["weights"] = weights.by_table_size(rules)
        return self

    def act(self, view: View, rng: np.random.Generator) -> int:
        """The bot's action for a seat that owes a choice."""
        if not isinstance(view, View) or not view.legal_actions:
            raise ValueError(f"A bot needs the View of a seat in game.to_act, not {brief(view)}.")
        stream = np.array([rng.integers(2**63)], np.uint64)
        if self._searches:
            scratch = blank(search.SCRATCH)
            return int(search.search_from_sight(self._settings, view._raw, scratch, stream))
        return int(decide.decide_from_sight(self._settings, view._raw, stream))
