"""The one entry to the built-in bots. It is handed the public part and one hand, and no more."""

from typing import Any, TypeAlias

from spoons_env._compile import compiled, kernel
from spoons_env.bots.etiquette import UNDECIDED, etiquette_action
from spoons_env.bots.expert import expert
from spoons_env.bots.quirks import QUIRKS, quirk
from spoons_env.bots.simple import eager, greedy
from spoons_env.bots.weights import WEIGHTS
from spoons_env.cards import ONCE
from spoons_env.engine.legal import Legal, legal_for, random_legal
from spoons_env.engine.state import SEATS, SIGHT, Array, Hand, Public, players, record

Settings: TypeAlias = Any

# The batched step must stop to ask the first two kinds, but picks the second's spoons itself.
ASKED, ASKED_OFF_THE_RACE, RANDOM, EAGER, GREEDY, EXPERT, MEMBER = range(7)
SETTINGS = record(
    ("kind", "i8"),
    ("slip", "f8"),
    ("attention", "f8"),
    ("playouts", "i8"),
    ("quirks", QUIRKS),
    ("weights", WEIGHTS, SEATS + 1),
)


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
    return decide(settings.view(SETTINGS)[0], public, hand, sight["seat"], legal, stream)
