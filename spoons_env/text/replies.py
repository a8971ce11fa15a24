"""Finding the move in a reply, as people and language models type one."""

import re
from collections.abc import Collection

from spoons_env import actions
from spoons_env.cards import SUIT_WORDS, card_id

_RANKS = "two three four five six seven eight nine ten jack queen king ace"
_RANK_OF = dict(zip(_RANKS.split(), "23456789TJQKA", strict=True))
_RANK, _SUIT = r"10|[2-9tjqka]", "|".join(word + "?" for word in SUIT_WORDS)
_SYMBOLS = "♣♦♥♠♧♢♡♤"
_CARD = re.compile(
    r"(?:\b(?P<verb>play|show|discard|reveal)(?:s|ing)?\W+(?:(?:the|my|an?|card)\W+)*)?\b(?:"
    rf"(?P<name>{'|'.join(_RANK_OF)}|{_RANK})\s+(?:of\s+)?(?P<suit>{_SUIT})\b"
    rf"|(?P<short>(?:{_RANK})(?:[cdhs]\b|\s?[{_SYMBOLS}])))",
    re.IGNORECASE,
)
_ALSO_WORDS = ("as", "ah", "ad")
_PHRASES = {
    r"draw(s|ing)?|hunt": actions.DRAW,
    r"(call\W+)(\w+\W+)?rank|^rank$": actions.CALL_RANK,
    r"roller\W*coaster": actions.CALL_ROLLER_COASTER,
    r"call\W+spoons|^spoons$": actions.CALL_SPOONS,
    r"repeat": actions.CALL_REPEAT,
    r"razz": actions.RAZZ,
    r"jump\W*in": actions.JUMP_IN,
    r"pass": actions.PASS,
    **{
        rf"{word}?|^[{word[0]}{_SYMBOLS[suit :: len(SUIT_WORDS)]}]$": actions.suit(word)
        for suit, word in enumerate(SUIT_WORDS)
    },
    **{rf"(seat|player)\s*\+?\s*{n}|^\+?{n}$": actions.seat(n) for n in range(8)},
    **{rf"spoon\W*(number\W*)?{n}|^{n}$": actions.spoon(n) for n in range(7)},
}
_THINKING = re.compile(r"<(think|thinking)>.*?(</\1>|$)", re.DOTALL | re.IGNORECASE)
_MARKER = re.compile(r"\b(?:move|answer|action|choice)\b[\s*_\"']*(?::|=|is\b:?)", re.IGNORECASE)
_DOUBT = re.compile(r"\b(not|never|avoid|cannot|instead of|rather than)\b|n['’]t\b", re.IGNORECASE)
_LONGEST = 20_000  # characters, at the reply's end


def _cards(text: str, legal: Collection[int]) -> tuple[set[int], set[int]]:
    """The moves that it names with a verb, and the legal ones whose cards it only mentions."""
    named, mentioned = set(), set()
    for found in _CARD.finditer(text):
        name, verb = (found["name"] or "").lower(), (found["verb"] or "").lower()
        typed = found["short"] or _RANK_OF.get(name, name) + found["suit"][0]
        if typed.lower() in _ALSO_WORDS and not typed.isupper() and found["short"]:
            is_a_card = found.end() == len(text) and (verb or not found.start())
            if not is_a_card:
                continue
        play, show = actions.play(card := card_id(typed)), actions.show(card)
        if verb:
            named.add(show if verb in ("show", "reveal") else play)
        elif play in legal or show in legal:
            mentioned.add(play if play in legal else show)
    return named, mentioned


def _only_move(text: str, legal: Collection[int]) -> int | None:
    text = re.sub(rf"^[^\w+{_SYMBOLS}]+|[^\w{_SYMBOLS}]+$", "", re.sub(r"[*_`]", " ", text))
    named, mentioned = _cards(text, legal)
    rest = _CARD.sub(lambda found: found[0] if found["short"] else " ", text).lower()
    for phrase, action in _PHRASES.items():
        if action in legal and re.search(rf"(?<!\w)(?:{phrase})(?!\w)", rest):
            named.add(action)
    moves = named or mentioned
    return (
        moves.pop() if len(moves) == 1 and moves <= set(legal) and not _DOUBT.search(text) else None
    )


def read_reply(reply: str, legal: Collection[int]) -> int | None:
    """None if it names no legal move, or several with nothing to say which is meant."""
    text = _THINKING.sub("", reply)[-_LONGEST:].strip()
    *before, marked = _MARKER.split(text)
    lines = [line for line in marked.splitlines() if re.search(rf"[\w{_SYMBOLS}]", line)]
    if not lines:
        return None
    if before:  # "Move: ...", and perhaps a reason after it
        tries = [lines[0], re.split(r"[.,;(]| - | because ", lines[0])[0]]
    else:
        heading = lines[0] if len(lines[0]) < 30 else ""
        tries = [text, lines[-1], heading, re.split(r"[.!?;]\s+|, so\b", text)[-1]]
    return next((move for each in tries if (move := _only_move(each, legal)) is not None), None)
