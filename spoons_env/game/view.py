"""What one seat knows (`View`), and where all the cards are (`Table`)."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from spoons_env.actions import NUM_ACTIONS
from spoons_env.cards import NAMES, RANKS, SUITS
from spoons_env.engine import entry
from spoons_env.engine.bits import members
from spoons_env.engine.legal import legal_ids
from spoons_env.engine.sampling import checked_beliefs
from spoons_env.engine.state import KIND_BYTES, PUBLIC, RULES, SIGHT, blank
from spoons_env.events import Event, as_events
from spoons_env.house import ALL_POWERS, deck_text
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.rules import PHASES, RULE_NAMES, Phase, Rules
from spoons_env.text.position import position_text


def _readers(fields: Any, start: int = 0) -> dict[str, Callable[[bytes], tuple[Any, ...]]]:
    """For each field, a function that reads its numbers from bytes, far faster than NumPy does."""
    readers: dict[str, Any] = {}
    for name, (kind, offset) in fields.items():
        if kind.fields:
            readers |= _readers(kind.fields, start + offset)
        else:
            count = kind.itemsize // kind.base.itemsize
            readers[name] = struct.Struct(f"{start + offset}x{count}{kind.base.char}").unpack_from
    return readers


_READ = _readers(SIGHT.fields)
_RULES_START = SIGHT.fields["public"][1] + PUBLIC.fields["rules"][1]  # type: ignore[index]


def _names(cards: Iterable[int]) -> tuple[str, ...]:
    return tuple([NAMES[card] for card in cards])


def hand_names(hand: Iterable[int]) -> tuple[str, ...]:
    once, twice = hand
    return _names(sorted(members(once) + members(twice)))


def stored_rules(public: Any) -> Rules:
    return _rules_in(public["rules"].tobytes())


@lru_cache(256)
def _rules_in(stored: bytes) -> Rules:
    fields = np.frombuffer(stored, RULES)[0]
    options = {name: fields[name].item() for name in RULE_NAMES}
    options |= {name: options[name] or None for name in ("max_rounds", "hand_size")}
    powers = options["powers"]
    options["powers"] = "".join(r for r in ALL_POWERS if powers >> 4 * RANKS.index(r) & 1)
    options["deck"] = deck_text(options["deck"], int(fields["copies"]))
    return Rules(**options)


@dataclass(frozen=True)
class Table:
    """Every card, by name."""

    hands: tuple[tuple[str, ...], ...]
    """Each seat's cards."""
    stock: tuple[str, ...]
    """Top first."""
    discard: tuple[str, ...]
    """Top last."""


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """What one seat knows now. Per-player tuples are indexed by absolute seat."""

    _bytes: bytes
    _move_log: Any = None
    _moves: int = 0
    _beliefs: np.ndarray | None = None

    @classmethod
    def _of(cls, game: np.ndarray, seat: int, move_log: Any = None, moves: int = 0) -> "View":
        sight = blank(SIGHT)
        entry.copy_sight(game, seat, sight)
        return cls(sight.tobytes(), move_log, moves)

    @classmethod
    def _made(cls, sight: bytes, move_log: Any, moves: int, legal: tuple[int, ...]) -> "View":
        """A batch makes one for every choice, so this skips the slow, frozen `__init__`."""
        view = cls.__new__(cls)
        own = view.__dict__
        own["_bytes"], own["_move_log"], own["_moves"] = sight, move_log, moves
        own["legal_actions"] = legal
        return view

    def __post_init__(self) -> None:
        if not isinstance(self._bytes, bytes) or len(self._bytes) != SIGHT.itemsize:
            raise ValueError("A View cannot be built by hand. Get one from Game.view(seat).")

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self._bytes, None, 0, self._beliefs)  # a move log has the hidden cards

    def __copy__(self) -> "View":
        return self

    def __deepcopy__(self, _: object) -> "View":
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return (
            f"View(seat={self.seat}, phase={self.phase.value!r}, hand={self.hand}, "
            f"top={self.discard[-1]!r}, suit={self.suit!r}, hand_sizes={self.hand_sizes}, "
            f"scores={self.scores}, round={self.round}, turns={self.turns})"
        )

    @property
    def _key(self) -> bytes:
        # The seat's pending pick is kept only for `Game.from_view`.
        return self._bytes[: SIGHT.fields["pick"][1]]  # type: ignore[index]

    @cached_property
    def _raw(self) -> np.ndarray:
        return np.frombuffer(self._bytes, np.uint8).copy()

    def _number(self, field: str) -> int:
        return _READ[field](self._bytes)[0]

    def _by_seat(self, field: str) -> tuple[Any, ...]:
        return _READ[field](self._bytes)[: self._number("num_players")]

    def _flags(self, field: str) -> tuple[bool, ...]:
        return tuple(seat in members(self._number(field)) for seat in range(len(self.scores)))

    def _gaps(self, names: str, first: int) -> tuple[dict[str, int], ...]:
        may_hold, gaps = _READ["may_hold"](self._bytes), []
        for seat, size in enumerate(self.hand_sizes):
            counts = zip(names, may_hold[seat * KIND_BYTES + first :], strict=False)
            gaps.append({name: count for name, count in counts if count < size})
        return tuple(gaps)

    @property
    def rules(self) -> Rules:
        """The options that the match is played under."""
        return _rules_in(self._bytes[_RULES_START : _RULES_START + RULES.itemsize])

    @property
    def seat(self) -> int:
        """The seat whose view this is."""
        return self._number("seat")

    @property
    def phase(self) -> Phase:
        """What the game is waiting for."""
        return PHASES[self._number("phase")]

    @cached_property
    def legal_actions(self) -> tuple[int, ...]:
        """Its legal action ids in ascending order, or none if it owes no choice."""
        return legal_ids(entry.sight_legal(self._raw))

    @cached_property
    def hand(self) -> tuple[str, ...]:
        """Its cards, by name."""
        return hand_names(_READ["hand"](self._bytes))

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """How many cards each player holds."""
        return self._by_seat("hand_sizes")

    @property
    def scores(self) -> tuple[int, ...]:
        """Each player's total of penalty points."""
        return self._by_seat("scores")

    @cached_property
    def discard(self) -> tuple[str, ...]:
        """The pile, top last."""
        return _names(_READ["pile"](self._bytes)[: self._number("pile_size")])

    @property
    def suit(self) -> str:
        """The suit in force."""
        return SUITS[self._number("suit")]

    @property
    def direction(self) -> int:
        """1 for clockwise, -1 for counter-clockwise."""
        return self._number("direction")

    @property
    def dealer(self) -> int:
        """Who dealt this round."""
        return self._number("dealer")

    @property
    def player(self) -> int:
        """Who has the turn, or played the card that is being dealt with."""
        return self._number("player")

    @property
    def stock_size(self) -> int:
        """How many cards are left to draw before the pile is reused."""
        return self._number("stock_size")

    @property
    def turns(self) -> int:
        """The turns taken in this round, which ends blocked at `max_turns`."""
        return self._number("turns")

    @property
    def round(self) -> int:
        """The number of this round, counted from 0."""
        return self._number("round")

    @property
    def kings(self) -> int:
        """How many Kings lie together on top of the pile."""
        return self._number("kings")

    @property
    def spoons_left(self) -> tuple[int, ...]:
        """The spoons still on the table in a race."""
        return members(self._number("spoons_left"))

    @property
    def spoon_held(self) -> tuple[int | None, ...]:
        """The spoon that each player got in this round's current or latest race."""
        return tuple(None if spoon < 0 else spoon for spoon in self._by_seat("spoon_held"))

    @property
    def offender(self) -> int | None:
        """Who may be razzed now."""
        return None if (seat := self._number("offender")) < 0 else seat

    @property
    def shown(self) -> tuple[tuple[str, ...], ...]:
        """Cards shown and not yet played."""
        return tuple(_names(members(cards)) for cards in self._by_seat("shown"))

    @property
    def suit_gaps(self) -> tuple[dict[str, int], ...]:
        """Suits each player is known to lack, but for that many cards drawn since and kept."""
        return self._gaps(SUITS, len(RANKS))

    @property
    def rank_gaps(self) -> tuple[dict[str, int], ...]:
        """As `suit_gaps`, for ranks. A hunt shows a gap in both "A" and "2"."""
        return self._gaps(RANKS, 0)

    @property
    def holds_queen(self) -> tuple[bool, ...]:
        """Who is known to hold a Queen, having reversed the direction as the dealer."""
        return self._flags("holds_queen")

    @property
    def holds_answer(self) -> tuple[bool, ...]:
        """Who is known to hold an Ace or a Two."""
        return self._flags("holds_answer")

    @property
    def last_suit(self) -> tuple[str | None, ...]:
        """The suit each player last played or named in this round."""
        return tuple(None if suit < 0 else SUITS[suit] for suit in self._by_seat("last_suit"))

    @property
    def last_spoon(self) -> tuple[int | None, ...]:
        """The spoon each player last picked in this match."""
        return tuple(None if spoon < 0 else spoon for spoon in self._by_seat("last_spoon"))

    @cached_property
    def observation(self) -> np.ndarray:
        """The 532 numbers that the environments give for this view, as `LAYOUT` describes."""
        observation = np.empty(OBSERVATION_SIZE, np.float32)
        entry.sight_observation(self._raw, observation)
        observation.flags.writeable = False
        return observation

    @cached_property
    def action_mask(self) -> np.ndarray:
        """For each of the 131 actions, 1 if it is legal and 0 if not."""
        mask = np.zeros(NUM_ACTIONS, np.int8)
        mask[list(self.legal_actions)] = 1
        mask.flags.writeable = False
        return mask

    @property
    def _past(self) -> Any:
        if self._move_log is None or not self._move_log.is_whole:
            raise ValueError(
                "This view's past is not known: it has been pickled, or comes from a batch that "
                "keeps no moves. Pickle the Game instead, or make the batch with records=True."
            )
        return self._move_log

    def text(self) -> str:
        """Every fact of the observation in words, with seats and cards as `actions` writes them."""
        return position_text(self)

    def history(self) -> tuple[Event, ...]:
        """The events that the seat had seen by then, oldest first."""
        return as_events(self._past.history(self.seat, self._moves))

    def earlier(self) -> tuple["View", ...]:
        """The seat's view at each of its earlier real choices in the match, oldest first."""
        return tuple(view for _, view in self._past.choices(self.seat, self._moves))

    def believing(self, weights: Any) -> "View":
        """The same view, whose samples deal the hidden cards by weight.

        Args:
            weights: Of shape (players, 52): how likely each absolute seat is to hold each card,
                beside the other cards. With shape (players, 3, 52), they are for its newest
                card, the one before, and all the older ones.
        """
        return replace(self, _beliefs=checked_beliefs(weights, len(self.scores)))
