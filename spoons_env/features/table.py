"""Every feature's name and meaning. Compiled code writes them by name, into records of floats.

Most are shifted and scaled to lie near the range -1 to 1. Stored checkpoints depend on their
order and values, so a new feature belongs in a new table.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from spoons_env.rules import MAX_PLAYERS, PHASES

Record: TypeAlias = Any
"""One row of a `Block`, as compiled code sees it."""


@dataclass(frozen=True, eq=False)
class Feature:
    """`rows[..., feature.indices]` gives its values, with an axis for each that it repeats on."""

    indices: np.ndarray
    meaning: str


class Block:
    """Each keyword is a meaning or another block, or one of those and how often it repeats."""

    def __init__(self, **fields: "str | Block | tuple[str | Block, int]") -> None:
        self._parts = {k: v if isinstance(v, tuple) else (v, ()) for k, v in fields.items()}
        self.dtype: np.dtype[np.void] = np.dtype(
            [
                (name, part.dtype if isinstance(part, Block) else np.float32, repeats)
                for name, (part, repeats) in self._parts.items()
            ],
            align=True,
        )
        self.size = self.dtype.itemsize // 4

    def followed_by(self, **fields: "str | Block | tuple[str | Block, int]") -> "Block":
        return Block(**self._parts, **fields)  # type: ignore[arg-type]

    def _features(self, indices: np.ndarray) -> Iterator[tuple[str, Feature]]:
        for name, (part, _) in self._parts.items():
            if isinstance(part, Block):
                yield from ((f"{name}.{k}", v) for k, v in part._features(indices[name]))
            else:
                found = indices[name].astype(np.int64)
                found.flags.writeable = False
                yield name, Feature(found, part)

    def features(self) -> Mapping[str, Feature]:
        indices = np.arange(self.size, dtype=np.float32).view(self.dtype).reshape(())
        return MappingProxyType(dict(self._features(indices)))


HAND = Block(
    powers=("Twos, Eights, Tens, Jacks, Queens, Kings and Aces held, each up to 3", 7),
    cards="Cards held, up to 24",
    points="Their points, up to 300",
    turns=("Playing them all takes 0, 1, 2 or 3 turns, one-hot", 4),
    nearness="Falls with the turns that playing them all takes",
    has_answer="It holds an Ace or a Two",
    has_eight="It holds an Eight",
    tens_stuck="It holds Tens with no card to follow the last of them",
    tens_followed="Tens that another card of their suit can follow",
    longest_suit="Cards in its longest suit, up to 6",
    single_suits="Suits in which it has one card",
    suits="Suits in which it has a card",
    shared_ranks="Cards whose rank it also holds in another suit, up to 3",
    doubles="Cards held twice, up to 2",
    can_follow="The share of unseen cards that it could follow",
    stuck="The share that it could not follow; 0 with an Eight",
    ways_out="The share of unseen cards on which it could go out in one turn",
    only_eights_left="It needs no turn but for its Eights",
    one_hard_turn="It needs one turn but for its Eights",
)

SUIT = Block(
    in_force="This suit is in force",
    void="The hand has none of it. Eights count for no suit",
    length="Cards of it in the hand, up to 6",
    points="Their points",
    has_ten="One of them is a Ten",
    has_answer="One of them is an Ace or a Two",
    unseen="Its share of the unseen cards",
    lacked=("The chance that the next, second and previous player lack it and an Eight", 3),
)

PLAYER = Block(
    present="Somebody sits here",
    place="How far round the table they sit",
    cards="Cards held, up to 24",
    nearness="Falls with the cards held",
    on_last_card="They hold exactly one card",
    on_two_cards="They hold exactly two",
    rivalry="Their share of the other players' chance to win",
    exit_gain="What the observer gains if they go out now",
    lag="Their total less the observer's, over the luck still to come",
    ends_match="How near their total and their hand come to the target",
    points="The points expected in their hand",
    must_hunt="The chance that they hold no Ace or Two",
    lacks_suit="The chance that they lack the suit in force and an Eight",
    shown="Cards shown and not yet played, up to 2",
    offender="They may be razzed now",
    near_exit_gain="`exit_gain`, weighted by how few cards they hold",
)

TABLE = Block(
    phase=("The phase, one-hot", len(PHASES)),
    top_power=("The top card is a Two, Eight, Ten, Jack, Queen, King or Ace", 7),
    unseen_powers=("Each of those ranks' share of the unseen cards", 7),
    smallness="Falls with the number of players",
    three_players="The table has three players",
    kings="Kings together on top of the pile, up to 4",
    stock="Cards in the stock",
    turns="Turns this round, up to 40% of `max_turns`",
    spoons_left=("Spoons still on the table", 7),
    spoons_wanted=("For each of those, the racing rivals who picked it last", 7),
    chance="The observer's chance to win the match",
    luck="The luck still to come in the match, in points",
    no_match="The hand holds no match but perhaps an Eight",
    ten_matches="It holds a Ten that matches",
    can_go_out="It can be played out in this turn",
    previous_lacks_two="The chance that the previous player holds no Two",
    next_lacks_king="The chance that the next player holds no King",
    two_matches="The hand holds a Two that matches",
)

POSITION = Block(
    table=TABLE,
    hand=HAND,
    near=(PLAYER, 3),  # the observer, the next player and the previous one
    suits=(SUIT, 4),
    players=(PLAYER, MAX_PLAYERS),
)

LEAD = Block(
    void="The hand is left with none of the suit in force",
    single="It is left with one",
    length="How many it is left with, up to 6",
    points="Their points, up to 120",
    has_ten="One of them is a Ten",
    has_answer="One of them is an Ace or a Two",
    has_rank="It still holds the top card's rank",
    can_go_out="It could be played out on this top card",
    unseen_suit="The suit's share of the unseen cards",
    unseen_rank="The rank's share of the unseen cards",
)

NEIGHBOUR = Block(
    cannot_follow="The chance that they hold no card that matches",
    nearness="Falls with the cards held",
    on_last_card="They hold exactly one card",
    rivalry="Their share of the other players' chance to win",
    exit_gain="What the observer gains if they go out now",
    threat="The chance that they can follow, weighted by how few cards they hold",
    threat_gain="The same, weighted by `exit_gain`",
    last_suit="They last played or named this suit",
    suit_gap="As in the observation, for this suit",
)

OUTLOOK = Block(
    gain_soon="The gain expected from an exit in the next lap of the table",
    ends_soon="The chance of such an exit",
    gain="The gain expected from the round's end, however late",
    shift="How far the move changes the gain of a late exit",
    own_shift="How far it changes the gain of the observer's own exit",
    pace="How soon the round is likely to end",
    late_gain="The gain expected from a late exit",
    next_eight_gap="The observation's `rank_gap` of Eights, for who plays next",
    next_gain="The gain of that player's exit, less `late_gain`",
    victim_gain="The same for the player whom the move makes draw",
)

MOVE = Block(
    hand=HAND,  # as the move leaves it
    kind=("Plays one of the 7 powers or another card, holds back, names a suit or a seat", 11),
    lead=LEAD,
    named_place="How far round the table the player named sits",
    named_cards="The cards that they hold, up to 16",
    next_hunts="For a Two, the chance that the next player must hunt",
    neighbours=(NEIGHBOUR, 3),  # next, second and previous; or named, next and previous
    outlook=OUTLOOK,
)

CLASH = Block(
    rivals="The rivals expected to pick it, beyond what random pickers would",
    rivalry="The same, weighted by each one's share of the other players' chance to win",
    nearness="The same, weighted by how few cards each holds",
    exit_gain="The same, weighted by what the observer gains if each goes out now",
)

RECALLED_MOVE = MOVE.followed_by(
    own_powers=("Its Twos, Eights, Tens, Jacks, Queens, Kings and Aces that could follow", 7),
    their_powers=(Block(matching=("The same, as expected of each of the `neighbours`", 7)), 3),
    their_suit=("The share of each one's hand that is expected to be of the suit in force", 3),
    readable="For a Jack, the rivals' mean chance of picking by a habit",
    free="For a spoon, the chance that no rival picks it, beyond that with random pickers",
    meets_head_start="The same for the chance that the Jack's player picks it",
    meets=CLASH,  # without the head start
    bumps=CLASH,  # with it
)

SECRET = Block(
    present="Somebody sits here",
    is_observer="It is the observer",
    is_next="It is the next player",
    is_previous="It is the previous player",
    place="How far round the table they sit",
    points="The points in their hand, up to 300",
    has_answer="They hold an Ace or a Two",
    turns="The turns that playing their hand takes, up to 24",
    nearness="Falls with those turns",
    one_turn="It takes one turn",
    can_follow="They hold a match that is no Eight",
    suits="Suits in which they have a card",
    ways_out="The top cards on which they could go out",
    can_go_out="They could go out on this one",
    nearly_out="They need at most one turn but for their Eights",
    exit_gain="What the observer gains if they go out now",
    near_exit_gain="The same, weighted by `nearness`",
    powers=("Twos, Eights, Tens, Jacks, Queens, Kings and Aces held, each up to 3", 7),
)
