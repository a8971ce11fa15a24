"""Events as sentences."""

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


def narrate(
    events: Iterable[Event], names: Sequence[str], spell: Callable[[str], str] = card_text
) -> list[str]:
    """A sentence for each event, but one for all the cards that a seat gets at a time.

    `names` has a name for each absolute seat, and `spell` writes a card's name.
    """
    lines: list[str] = []
    receiving = None
    for event in events:
        actor, kind, value, count = event
        who = names[actor]
        # What `value` means depends on the kind. Each reading is made, and a template uses one.
        card = spell(NAMES[value % len(NAMES)])
        s, es = ("", "") if who == YOU else ("s", "es")
        if kind not in PRIVATE:
            text = _template(event).format(
                who=who,
                s=s,
                es=es,
                card=card,
                value=value,
                count=count,
                whom=names[value % len(names)],
                way=direction_text(value),
                suit=SUIT_WORDS[value % len(SUIT_WORDS)],
                cause=_CAUSES.get(PHASES[value % len(PHASES)]),
            )
            lines.append(capitalised(text))
        elif receiving == (actor, kind):
            lines[-1] = f"{lines[-1][:-1]} {card}."
        else:
            lines.append(capitalised(f"{who} get{s} {card}."))
        receiving = actor, kind
    return lines
