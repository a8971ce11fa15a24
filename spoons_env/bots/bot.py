"""A rule-based bot, as a policy."""

from collections.abc import Mapping

import numpy as np

from spoons_env._pickling import OwnsArrays
from spoons_env.bots import decide, search, weights
from spoons_env.bots.etiquette import AT_RANDOM
from spoons_env.bots.network.compiled import SHIPPED
from spoons_env.bots.population import HELD_OUT, MEMBERS, POOLS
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


def spell_call(function: str, /, *arguments: object, **options: object) -> str:
    """Write a call. Its `arguments` are written as text, and its `options` as Python."""
    keywords = (f"{option}={value!r}" for option, value in options.items())
    return f"{function}({', '.join([*map(str, arguments), *keywords])})"


class Bot(OwnsArrays):
    """A rule-based player in compiled code. `make`, `Member` and `Switching` build them.

    Its `repr` is Python that builds it again.
    """

    name: str
    """What results and records call it."""
    styles: frozenset[str] = frozenset()
    """The `STYLES` that it is made of, whether they were named or given as their changes."""
    habits: frozenset[str] = frozenset()
    """The `HABITS` that it is made of."""
    parts: frozenset[str] = frozenset()
    """A name for each way of playing that it has, whatever its own name and its manners."""
    held_out = False
    """Whether any part of it is one of the `strangers`, or has a style or habit in `HELD_OUT`."""
    thread_safe = True
    """Whether threads may share it."""

    _searches = False
    _options: Mapping[str, float] = {}

    def __init__(self, name: str, options: Mapping[str, float]) -> None:
        self.name = self._made_as = name
        self._options, self.parts = options, frozenset([name])
        self._searches = "playouts" in options
        # A search is better split by a batch's own threads, which also notice Ctrl-C sooner.
        self.thread_safe = not self._searches
        kind, slip, attention = _BOTS[name]
        usual = {"kind": kind, "slip": slip, "attention": attention, "weights": weights.changed(())}
        self._settings = decide.new_settings(**(usual | dict(options)))

    def __repr__(self) -> str:
        return spell_call("bots.make", repr(self._made_as), **self._options)

    def _label(self) -> str:
        """Its name and any options that `make` was given, which that name leaves out."""
        return spell_call(self.name, **self._options) if self._options else self.name

    def _note_parts(self, styles: set[str], habits: set[str], has_a_stranger: bool) -> None:
        self.styles, self.habits = frozenset(styles), frozenset(habits)
        self.held_out = has_a_stranger or bool(HELD_OUT & (styles | habits))

    def _take_name(self, name: object, default: str) -> None:
        if name is not None and not (isinstance(name, str) and name and name.isprintable()):
            raise ValueError(f"name must be one line of text, not {brief(name)}.")
        self.name, self._default_name = name or default, default

    def _given_name(self) -> dict[str, str]:
        return {} if self.name == self._default_name else {"name": self.name}

    def act(self, view: View, rng: np.random.Generator) -> int:
        """The bot's action for a seat that owes a choice."""
        if not isinstance(view, View) or not view.legal_actions:
            raise ValueError(f"A bot needs the View of a seat in game.to_act, not {brief(view)}.")
        stream = np.array([rng.integers(2**63)], np.uint64)
        if self._searches:
            scratch = blank(search.SCRATCH)
            return int(search.search_from_sight(self._settings, view._raw, scratch, stream))
        return int(decide.decide_from_sight(self._settings, view._raw, stream))


def is_plain_bot(policy: object) -> bool:
    """Whether its settings say how it plays. They do not once its methods have been replaced."""
    if not isinstance(policy, Bot) or hasattr(policy, "probabilities"):
        return False
    return type(policy).act is Bot.act and "act" not in vars(policy)
