"""Events as sentences."""

import functools
from collections.abc import Callable, Iterable, Sequence

from spoons_env import actions
from spoons_env.cards import NAMES, SUIT_WORDS
from spoons_env.events import PRIVATE, Event, Kind
from spoons_env.rules import PHASES, Phase
from spoons_env.text.names import YOU, capitalised, card_text, direction_text

_CALLS = {
    actions.CALL_RANK: "call{s} its rank",
    actions.CALL_ROLLER_COASTER: 'call{s} "roller coaster"',
    actions.CALL_SPOONS: 'call{s} "Spoons!"',
    actions.CALL_REPEAT: 'call{s} "repeat"',
    actions.PASS: "say{s} nothing",
}
_CAUSES = {Phase.TARGET: "the King", Phase.SPOONS: "missing a spoon", Phase.RAZZ: "the razz"}
_SLIPS = {
    Phase.CALL: "miss{es} the right call",
    Phase.SUIT: "forget{s} to name a suit",
    Phase.REVERSAL: "play{s} on in the old direction",
}
_SENTENCES = {
    Kind.ROUND_START: "{who} deal{s}.",
    **dict.fromkeys(PRIVATE, "{who} get{s} {card}."),
    Kind.UPCARD: "The pile starts with {card}.",
    Kind.REVERSE: "Play now goes {way}.",
    Kind.STARTER: "{who} name{s} {whom} to start.",
    Kind.PLAY: "{who} play{s} {card}.",
    Kind.SHOW: "{who} show{s} {card}.",
    Kind.DRAW: "{who} draw{s} a card.",
    Kind.PASS: "{who} pass{es}: there is nothing to draw.",
    Kind.DEMAND: "The demand for an Ace or a Two goes to {who}.",
    Kind.LAPSE: "Nobody has an Ace or a Two, so the demand lapses.",
    Kind.PENALTY: "{who} draw{s} {count} for {cause}.",
    Kind.REFILL: "The pile becomes a new stock of {count}.",
    Kind.SUIT: "{who} name{s} {suit}.",
    Kind.TARGET: "{who} aim{s} the King at {whom}.",
    Kind.PICK: "{who} reach{es} for spoon {value}.",
    Kind.GRAB: "{who} get{s} spoon {value}.",
    Kind.RACE_LOST: "{who} end{s} up without a spoon.",
    Kind.RAZZ: "{who} razz{es} {whom}.",
    Kind.OUT: "{who} go{es} out.",
    Kind.BLOCKED: "The round is blocked: it has run out of turns.",
    Kind.SCORE: "{who} score{s} {value}.",
    Kind.WIN: "{who} win{s} the match.",
}


def _template(event: Event) -> str:
    if event.kind == Kind.CALL:
        return "{who} " + _CALLS[event.value] + "."
    if event.kind == Kind.VIOLATION:
        return "{who} " + _SLIPS[PHASES[event.value]] + "."
    if event.kind == Kind.HUNT:
        found = "find{s} one" if event.value else "find{s} none"
        return "{who} hunt{s} for an Ace or a Two, draw{s} {count} and " + found + "."
    if event.kind == Kind.WIN and event.count > 1:
        return "{who} share{s} the win."
    return _SENTENCES[event.kind]


def _sentence(names: Sequence[str], spell: Callable[[str], str], event: Event) -> str:
    actor, _, value, count = event
    who = names[actor]
    s, es = ("", "") if who == YOU else ("s", "es")
    # What `value` means depends on the kind. Each reading is made, and a template uses one.
    text = _template(event).format(
        who=who,
        s=s,
        es=es,
        card=spell(NAMES[value % len(NAMES)]),
        value=value,
        count=count,
        whom=names[value % len(names)],
        way=direction_text(value),
        suit=SUIT_WORDS[value % len(SUIT_WORDS)],
        cause=_CAUSES.get(PHASES[value % len(PHASES)]),
    )
    return capitalised(text)


@functools.lru_cache(256)
def _teller(names: tuple[str, ...], spell: Callable[[str], str]) -> Callable[[Event], str]:
    """It keeps its sentences, because a prompt tells of each event many times."""
    return functools.cache(functools.partial(_sentence, names, spell))


def narrate(
    events: Iterable[Event], names: Sequence[str], spell: Callable[[str], str] = card_text
) -> list[str]:
    """A sentence for each event, but one for all the cards that a seat gets at a time.

    `names` has a name for each absolute seat, and `spell` writes a card's name.
    """
    tell = _teller(tuple(names), spell)
    lines: list[str] = []
    last = None
    for event in events:
        if event.kind in PRIVATE and last and (last.actor, last.kind) == (event.actor, event.kind):
            lines[-1] = f"{lines[-1][:-1]} {spell(NAMES[event.value])}."
        else:
            lines.append(tell(event))
        last = event
    return lines
