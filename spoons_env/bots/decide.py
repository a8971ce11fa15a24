"""The one entry to the built-in bots. It is handed the public part and one hand, and no more."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from spoons_env._compile import compiled, inlined, kernel
from spoons_env.bots.etiquette import UNDECIDED, etiquette_action
from spoons_env.bots.expert import expert
from spoons_env.bots.quirks import QUIRKS, quirk
from spoons_env.bots.simple import eager, greedy
from spoons_env.bots.weights import WEIGHT_ROW
from spoons_env.cards import ONCE
from spoons_env.engine.legal import Legal, legal_for, random_legal
from spoons_env.engine.state import SEATS, SIGHT, Array, Hand, Public, blank, players, record

Settings: TypeAlias = Any

# The batched step must stop to ask the first two kinds, but picks the second's spoons itself.
ASKED, ASKED_OFF_THE_RACE, RANDOM, EAGER, GREEDY, EXPERT, MEMBER, SWITCHING = range(8)
SETTINGS = record(
    ("kind", "i8"),
    ("slip", "f8"),
    ("attention", "f8"),
    ("playouts", "i8"),
    ("quirks", QUIRKS),
    # A switching bot has a record for each of its parts, further on in the same array.
    ("every", "i8"),
    ("parts", "i8"),
    ("first_part", "i8"),  # counted from this record
    ("weights", WEIGHT_ROW, SEATS + 1),
)


def new_settings(**fields: Any) -> Array:
    raw = blank(SETTINGS)
    for name, value in fields.items():
        raw.view(SETTINGS)[0][name] = value
    return raw


def side_by_side(bots: Sequence[Array]) -> Array:
    """Join bots' settings, so that record i is bot i's own. The records of their parts follow."""
    size = SETTINGS.itemsize
    joined = np.concatenate([*(bot[:size] for bot in bots), *(bot[size:] for bot in bots)])
    first_parts, start = joined.view(SETTINGS)["first_part"], len(bots)
    for index, bot in enumerate(bots):
        if len(bot) > size:
            first_parts[index] = start - index
            start += len(bot) // size - 1
    return joined


@inlined
def on_duty(bots: Array, index: int, public: Public) -> Settings:
    """Return that bot's settings or, if it switches, those of the part that plays this round."""
    index = int(np.int64(index))
    while bots[index]["kind"] == SWITCHING:
        bot = bots[index]
        index += bot["first_part"] + public["round"] // bot["every"] % bot["parts"]
    return bots[index]


@compiled
def decide(
    bot: Settings, public: Public, hand: Hand, seat: int, legal: Legal, stream: Array
) -> int:
    if public["rules"]["etiquette"]:
        action, legal = etiquette_action(public, legal, bot["slip"], bot["attention"], stream)
        if action != UNDECIDED:
            return action
    if bot["kind"] == RANDOM:
        return random_legal(legal, stream)
    if bot["kind"] == EAGER:
        return eager(legal, stream)
    if bot["kind"] == GREEDY:
        return greedy(public, hand, seat, legal)
    if bot["kind"] == MEMBER:
        action = quirk(bot["quirks"], public, seat, legal, stream)
        if action != UNDECIDED:
            return action
    return expert(bot["weights"][players(public)], public, hand, seat, legal, stream)


@kernel
def decide_from_sight(settings: Array, raw: Array, stream: Array) -> int:
    sight = raw.view(SIGHT)[0]
    public, hand = sight["public"], sight["hand"]
    legal = legal_for(public, hand[ONCE])
    bot = on_duty(settings.view(SETTINGS), 0, public)
    return decide(bot, public, hand, sight["seat"], legal, stream)
