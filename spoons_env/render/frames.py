"""A match as frames: the JSON-ready pictures of the table that `assets/table.js` draws."""

from collections.abc import Iterator, Sequence
from typing import Any

from spoons_env import actions
from spoons_env.cards import NAMES, SUIT_WORDS
from spoons_env.engine.state import GAME
from spoons_env.events import PRIVATE, Event, Kind
from spoons_env.game import Game, View
from spoons_env.render.wording import CALLS, SEATS, card_reasons, race_reasons
from spoons_env.rules import Phase, Rules
from spoons_env.text import card_text, narrate
from spoons_env.text.names import YOU, by_suit
from spoons_env.text.position import status_text

Frame = dict[str, Any]
_FACE_DOWN = "??"
_CARDS_OF_THE_PILE = 3
_CALL_OF_RANK = {
    "Q": actions.CALL_ROLLER_COASTER,
    "J": actions.CALL_SPOONS,
    "T": actions.CALL_REPEAT,
}
_CALLS = {**CALLS, actions.PASS: "…"}
_TURNS = {Kind.PLAY, Kind.DRAW, Kind.PASS, Kind.HUNT, Kind.GRAB, Kind.ROUND_START}
_REMARKS = {
    Kind.DRAW: "Draws",
    Kind.PASS: "Passes",
    Kind.HUNT: "Hunts: +{count}",
    Kind.PENALTY: "Draws {count}",
    Kind.RAZZ: "Bzzz!",
    Kind.OUT: "Out!",
}


def _remark(event: Event, rules: Rules, top: str) -> str | None:
    """A word or two for the speech bubble at the actor's seat."""
    if event.kind == Kind.PLAY:
        rank = NAMES[event.value][0]
        is_called_for_them = rank in rules.powers and not rules.etiquette
        return _CALLS[_CALL_OF_RANK[rank]] if is_called_for_them and rank in _CALL_OF_RANK else None
    if event.kind == Kind.CALL:
        return _CALLS.get(event.value, f"{card_text(top)[:-1]}!")
    if event.kind == Kind.SUIT:
        return f"{SUIT_WORDS[event.value].title()}!"
    if event.kind == Kind.SHOW:
        return f"Shows {card_text(NAMES[event.value])}"
    if event.kind in _REMARKS:
        return _REMARKS[event.kind].format(count=event.count)
    return None


def _remarks(events: Sequence[Event], rules: Rules, top: str) -> list[tuple[int, str]]:
    """Each seat's first remark, which is the cause of any later one."""
    said: dict[int, str] = {}
    for event in events:
        if remark := _remark(event, rules, top):
            said.setdefault(event.actor, remark)
    return list(said.items())


def _news(events: Sequence[Event], names: Sequence[str]) -> Iterator[str | tuple[int, str]]:
    """Yield a sentence for each event. A private one is paired with the seat that saw it."""
    # Whoever gets a spoon has reached for it, which goes without saying.
    got = {(event.actor, event.value) for event in events if event.kind == Kind.GRAB}
    events = [e for e in events if e.kind != Kind.PICK or (e.actor, e.value) not in got]
    run: list[Event] = []
    for event, after in zip(events, [*events[1:], None], strict=False):
        run.append(event)
        if event.kind not in PRIVATE:
            yield from narrate([run.pop()], names)
        elif after is None or (after.actor, after.kind) != (event.actor, event.kind):
            yield event.actor, narrate(run, names)[0]
            run = []


def _race(events: Sequence[Event], before: Sequence[list[int]]) -> list[list[int]]:
    """For each spoon, the seat that got it, and then those that reached for it in vain."""
    race = list(before)
    picks = [event for event in events if event.kind == Kind.PICK]
    losers = [event.actor for event in events if event.kind == Kind.RACE_LOST]
    for grab in (event for event in events if event.kind == Kind.GRAB):
        # Nobody picks the last spoon, which goes by lot.
        reached = [pick.actor for pick in picks if pick.value == grab.value] or losers
        race[grab.value] = [grab.actor, *(seat for seat in reached if seat != grab.actor)]
    return race


def _actor(events: Sequence[Event], kind: Kind) -> int | None:
    return next((event.actor for event in events if event.kind == kind), None)


def _before_the_deal(game: Game, seat: int, action: int) -> Game:
    """Make a round's last move, and stop before the engine clears the table for the next deal."""
    state = game._state.copy()
    public = state.view(GAME)[0]["public"]
    public["rules"]["max_rounds"] = public["round"] + 1
    ended = Game._at(state)
    ended.apply(seat, action)
    return ended


class Film:
    """Follows a match, and makes a frame of the table for each move that can be seen.

    With a `seat`, the frames hold only what that seat knows, and call it "you". As a round ends,
    the hands are turned over for it.
    """

    def __init__(self, seat: int | None = None) -> None:
        self.frames: list[Frame] = []
        """Oldest first. Their keys are for the scripts in `ASSETS`, and may change with them."""
        self._seat = seat
        self._names = [YOU if each == seat else name for each, name in enumerate(SEATS)]
        self._told = 0
        self._before: Game | None = None

    def add(self, game: Game) -> None:
        """Call it with the game as it was dealt, and again after each move."""
        events = game._events(self._told)
        self._told += len(events)
        if self._seat is not None:
            events = tuple(event for event in events if event.is_seen_by(self._seat))
        kinds = [event.kind for event in events]
        if self._before is not None and Kind.ROUND_START in kinds:
            deal = kinds.index(Kind.ROUND_START)
            ended = self._frame(_before_the_deal(self._before, *game._moves[-1]), events[:deal])
            self.frames.append(ended | {"due": f"Round {ended['round'] + 1} is over", "phase": ""})
            events = events[deal:]
        if events or not self.frames or game.view(0).phase != self.frames[-1]["phase"]:
            self.frames.append(self._frame(game, events))
        self._before = game.clone()

    def _hands(self, game: Game) -> list[list[str]]:
        if self._seat is None or game.is_over:  # as is a round's last position, before the deal
            return [by_suit(hand) for hand in game.reveal().hands]
        view = game.view(self._seat)
        hands = [
            by_suit(shown) + [_FACE_DOWN] * (size - len(shown))
            for shown, size in zip(view.shown, view.hand_sizes, strict=True)
        ]
        hands[self._seat] = by_suit(view.hand)
        return hands

    def _reasons(self, events: Sequence[Event], view: View) -> list[str]:
        reasons = card_reasons(events, view)
        if self._seat is not None and self._before is not None:
            reasons += race_reasons(events, self._before.view(self._seat))
        return reasons

    def _frame(self, game: Game, events: Sequence[Event]) -> Frame:
        view = game.view(self._seat or 0)
        count = view.rules.num_players
        race: list[list[int]] = [[] for _ in range(count - 1)]
        if self.frames and self.frames[-1]["phase"] == Phase.SPOONS:
            race = _race(events, self.frames[-1]["race"])
        reasons = self._reasons(events, view)
        # A reason stays in view until the next turn, through a dealer's choices.
        is_a_turn = any(event.kind in _TURNS for event in events)
        standing = self.frames[-1]["why"] if self.frames and not is_a_turn else []
        frame: Frame = {
            "phase": view.phase.value,
            "due": status_text(view, self._names[:count]),
            "acts": game.to_act,
            "top": "".join(view.discard[-_CARDS_OF_THE_PILE:]),
            "pile": len(view.discard),
            "stock": view.stock_size,
            "suit": view.suit,
            "way": view.direction,
            "dealer": view.dealer,
            "round": view.round,
            "scores": view.scores,
            "points": [event.value for event in events if event.kind == Kind.SCORE],
            "race": race,
            "loser": _actor(events, Kind.RACE_LOST),
            "played": _actor(events, Kind.PLAY),
            "says": _remarks(events, view.rules, view.discard[-1]),
            "news": [*_news(events, self._names), *reasons],
            "why": standing + reasons,
        }
        for seat, (hand, shown) in enumerate(zip(self._hands(game), view.shown, strict=True)):
            frame[f"hand{seat}"] = "".join(hand)
            frame[f"shown{seat}"] = "".join(by_suit(shown))
        return frame
