"""The tree of one round for three players, with each deal, draw and lot as a chance node.

It has no rules of its own. It lets the engine make a move, sees what luck that took, and makes it
again for each way that the luck could have fallen.
"""

import functools
import itertools
import math
from collections import Counter
from typing import Any

import numpy as np

from spoons_env.cards import NAMES
from spoons_env.engine import entry
from spoons_env.engine.bits import members
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import legal_ids
from spoons_env.engine.state import GAME
from spoons_env.events import Event, Kind, as_events
from spoons_env.game import Game, View
from spoons_env.game.move_log import new_journal
from spoons_env.house import cards_of
from spoons_env.openspiel.common import events_key, win_rewards
from spoons_env.rules import Rules

SEATS, DEALER = 3, 2
CHANCE, TERMINAL = -1, -4  # as OpenSpiel numbers them
_STREAMS = 64  # enough to show both ends of a lot
Events = tuple[Event, ...]


class Node:
    """Its children are made when first wanted. `chances` is by outcome, at a chance node."""

    __slots__ = (
        *("_children", "_make", "_seen", "action", "actions", "chances", "news", "parent"),
        *("picks", "player", "returns", "state"),
    )

    def __init__(self, parent: "Node | None", chances: dict[int, float], make: Any) -> None:
        self.parent = parent
        self.chances = chances
        self._make = make
        self.player = CHANCE
        self.action = 0  # the one that led here
        self.actions = tuple(chances)
        self.state: np.ndarray | None = None
        self.returns: tuple[float, ...] = (0.0,) * SEATS
        self.news: Events = ()
        self.picks: tuple[int | None, ...] = parent.picks if parent else (None,) * SEATS
        """The secret choices that are not yet resolved."""
        self._children, self._seen = dict[int, Node](), dict[int, str]()

    def child(self, action: int) -> "Node":
        if action not in self._children:
            if action not in self.actions:
                raise ValueError(f"{action} is not legal here. Take one of {self.actions}.")
            child = self._make(self, action)
            child.action = action
            if child.player == TERMINAL:  # most nodes are, and their states would fill the memory
                child.state = None
            self._children[action] = child
        return self._children[action]

    @property
    def path(self) -> tuple[int, ...]:
        return (*self.parent.path, self.action) if self.parent else ()

    def _own_news(self, seat: int) -> Events:
        return tuple(e for e in self.news if e.is_seen_by(seat))

    def history(self, seat: int) -> Events:
        return (self.parent.history(seat) if self.parent else ()) + self._own_news(seat)

    def seen(self, seat: int) -> str:
        """The seat's history, in words."""
        if seat not in self._seen:
            before = self.parent.seen(seat) if self.parent else f"seat {seat}: "
            self._seen[seat] = before + events_key(self._own_news(seat))
        return self._seen[seat]

    def information_state(self, seat: int) -> str:
        return f"{self.seen(seat)}picked {self.picks[seat]}"

    def view(self, seat: int) -> View | None:
        """The seat's view of the latest position, with its past, or None during the deal."""
        if self.parent is None or self.player == CHANCE:
            return self.parent.view(seat) if self.parent else None
        state = (
            self.parent._make(self.parent, self.action).state if self.state is None else self.state
        )
        return View._of(state, seat, _Past(self))


def nodes_alike(node: Node, seat: int, root: Node) -> list[tuple[Node, float]]:
    """List the nodes that the seat cannot tell from this one, each with the chance of its luck."""
    wanted, found = node.information_state(seat), []
    waiting = [(root, 1.0)]
    while waiting:
        other, luck = waiting.pop()
        if other.player == node.player and other.information_state(seat) == wanted:
            found.append((other, luck))
            continue
        for action in other.actions:
            if wanted.startswith(other.child(action).seen(seat)):
                waiting.append((other.child(action), luck * other.chances.get(action, 1.0)))
    return found


class _Past:
    """Stands in for a `MoveLog`, which cannot replay luck that was chosen."""

    is_whole = True

    def __init__(self, node: Node) -> None:
        self._node, self.memories = node, dict[Any, Any]()

    def history(self, seat: int, _: int) -> np.ndarray:
        return np.array(self._node.history(seat), np.int16).reshape(-1, len(Event._fields))

    def choices(self, seat: int, _: int) -> list[tuple[int, Any]]:
        found, node = [], self._node.parent
        while node:
            if node.player == seat:
                found.append((0, node.view(seat)))
            node = node.parent
        return found[::-1]


def _apply(state: np.ndarray, seat: int, action: int) -> Events:
    raw = new_journal()
    journal = raw.view(JOURNAL)[0]
    entry.apply(state, raw, seat, action)
    return as_events(journal["rows"][: journal["count"]])


def _stock(state: np.ndarray) -> np.ndarray:
    game = state.view(GAME)[0]
    return game["secret"]["stock"][: game["public"]["stock_size"]]


def _arranged(state: np.ndarray, drawn: tuple[int, ...], stream: int) -> np.ndarray:
    """A copy with those cards on top of the stock, and that stream for its lots."""
    state = state.copy()
    state.view(GAME)["secret"]["chance"] = stream
    if drawn:
        rest = Counter(_stock(state).tolist()) - Counter(drawn)
        _stock(state)[:] = [*rest.elements(), *drawn[::-1]]
    return state


def _position(parent: Node, state: np.ndarray, news: Events) -> Node:
    """A forced move is made at once, as in a `Batch`."""
    to_act = members(entry.to_act(state))
    legal = legal_ids(entry.legal(state, to_act[0])) if to_act else ()
    if len(legal) == 1:
        return _moved(parent, state, news, to_act[0], legal[0])
    node = Node(parent, {}, _chosen)
    node.player = min(to_act, default=TERMINAL)
    node.actions, node.state, node.news = legal, state, news
    node.picks = tuple(
        each or None for each in state.view(GAME)[0]["secret"]["picks"][:SEATS].tolist()
    )
    if not to_act:
        node.returns = tuple(win_rewards(state, SEATS))
    return node


def _chosen(node: Node, action: int) -> Node:
    assert node.state is not None
    return _moved(node, node.state, (), node.player, action)


_LOTS: dict[tuple[Any, ...], dict[int, int]] = {}


def _lots(before: np.ndarray, seat: int, action: int) -> dict[int, int]:
    """For the last pick of a race, map each seat that may lose to a stream under which it does.

    Three players leave at most one lot, between two of them, so those seats are equally likely.
    """
    game = before.view(GAME)[0]
    key = game["public"]["player"], game["secret"]["picks"].tobytes(), action
    if key not in _LOTS:
        tries = {s: _apply(_arranged(before, (), s), seat, action) for s in range(_STREAMS)}
        _LOTS[key] = {_kinds(each, Kind.RACE_LOST)[0].actor: s for s, each in tries.items()}
    return _LOTS[key]


def _kinds(events: Events, kind: Kind) -> Events:
    return tuple(event for event in events if event.kind == kind)


def _moved(
    parent: Node,
    before: np.ndarray,
    news: Events,
    seat: int,
    action: int,
    stream: int | None = None,
    drawn: tuple[int, ...] = (),
) -> Node:
    """`news` led to the state `before`. `stream` and `drawn` are the luck that is settled."""
    again = functools.partial(_moved, before=before, news=news, seat=seat, action=action)
    state = _arranged(before, drawn, stream or 0)
    events = _apply(state, seat, action)
    lots = _lots(before, seat, action) if stream is None and _kinds(events, Kind.GRAB) else {}
    if len(lots) > 1:
        chances = {len(NAMES) + loser: 1 / len(lots) for loser in sorted(lots)}
        return Node(parent, chances, lambda node, lot: again(node, stream=lots[lot - len(NAMES)]))
    draws_more = len(_kinds(events, Kind.DREW)) > len(drawn)
    # A stock that was the pile has been turned over, and its order is known.
    if draws_more and not _kinds(parent.history(seat) + news, Kind.REFILL):
        left = Counter(_stock(before).tolist()) - Counter(drawn)
        if len(left) > 1:
            chances = {card: left[card] / left.total() for card in sorted(left)}
            settled = functools.partial(again, stream=stream or 0)
            return Node(parent, chances, lambda node, card: settled(node, drawn=(*drawn, card)))
    return _position(parent, state, news + events)


class Tree:
    """A chance outcome is a card's id; or after those, a lot's loser; or after those, a hand."""

    def __init__(self, rules: Rules) -> None:
        self.rules, deck = rules, cards_of(rules.deck)
        hands = itertools.combinations_with_replacement(deck.cards, rules.cards_dealt)
        self.hands = dict(enumerate(hands, len(NAMES) + SEATS))
        self.root = self._dealing(None, (), Counter(deck.cards * deck.copies))

    def describe(self, outcome: int) -> str:
        if outcome in self.hands:
            return "deal " + " ".join(NAMES[card] for card in self.hands[outcome])
        return (
            NAMES[outcome] if outcome < len(NAMES) else f"seat {outcome - len(NAMES)} loses a lot"
        )

    def _dealing(self, parent: Node | None, dealt: tuple[Any, ...], left: Counter[int]) -> Node:
        """Deal the hands in the order of the seats, and then the top card."""
        if len(dealt) > SEATS:
            assert parent
            game = Game(self.rules, 0, dealer=DEALER, hands=dealt[:SEATS], discard=dealt[SEATS])
            return _position(parent, game._state, game.events())
        options = self.hands if len(dealt) < SEATS else {card: (card,) for card in sorted(left)}
        ways = {
            outcome: math.prod(math.comb(left[card], n) for card, n in Counter(cards).items())
            for outcome, cards in options.items()
        }
        return Node(
            parent,
            {outcome: count / sum(ways.values()) for outcome, count in ways.items() if count},
            lambda n, o: self._dealing(n, (*dealt, options[o]), left - Counter(options[o])),
        )
