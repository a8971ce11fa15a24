"""What an attentive player would remember about the others' hands.

Picture each hand in the order in which it was drawn. `may_hold[seat, kind]` is how many of the
newest cards may be of that rank or suit; the older ones are known not to be. It is 0 when the
seat proves a gap, grows with each draw, and tells nothing once it equals the hand's size.
"""

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.cards import ACE, QUEEN, TWO
from spoons_env.engine.state import KIND_BYTES, SEATS, Array, Hand, Public

FIRST_SUIT_KIND = 13
# The counts stay under 128, so one operation on a word updates eight of them.
_ONES, _TOPS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


@compiled
def forget_round(public: Public) -> None:
    public["holds_queen"] = public["holds_answer"] = 0
    for seat in range(SEATS):
        public["shown"][seat] = 0
        public["last_suit"][seat] = public["spoon_held"][seat] = -1
        for kind in range(KIND_BYTES):
            public["may_hold"][seat, kind] = 0


@inlined
def remember_draws(public: Public, seat: int, count: int) -> None:
    public["hand_sizes"][seat] += count
    words = public["may_hold"][seat].view(np.uint64)
    for word in range(KIND_BYTES // 8):
        words[word] += np.uint64(count) * _ONES


@inlined
def oldest_place(may_hold: Array, card: int) -> int:
    """How far back in a hand, the newest card being 1, this card could lie."""
    return int(np.int64(min(may_hold[card >> 2], may_hold[FIRST_SUIT_KIND + (card & 3)])))


@inlined
def close_place(may_hold: Array, card: int) -> None:
    """Account for a card. Taking it to be as old as it could be rules out no real hand."""
    place, words = np.uint64(oldest_place(may_hold, card)) * _ONES, may_hold.view(np.uint64)
    for word in range(KIND_BYTES // 8):  # take 1 from each count that is at least `place`
        words[word] -= (((words[word] | _TOPS) - place) & _TOPS) >> np.uint64(7)


@inlined
def remember_play(public: Public, seat: int, card: int) -> None:
    close_place(public["may_hold"][seat], card)
    public["hand_sizes"][seat] -= 1
    public["shown"][seat] &= ~(1 << card)
    public["last_suit"][seat] = card & 3
    public["holds_answer"] = 0
    if card >> 2 == QUEEN:
        public["holds_queen"] &= ~(1 << seat)


@inlined
def remember_no_match(public: Public, seat: int) -> None:
    public["may_hold"][seat, public["top"] >> 2] = 0
    public["may_hold"][seat, FIRST_SUIT_KIND + public["suit"]] = 0


@inlined
def remember_answers(public: Public, seat: int, newest: int) -> None:
    """Only that many of the seat's newest cards may be an Ace or a Two."""
    public["may_hold"][seat, ACE] = public["may_hold"][seat, TWO] = newest


@inlined
def unseen_by(public: Public, hand: Hand) -> tuple[int, int]:
    """The cards in neither this hand nor the pile: at least one copy, and both."""
    pile, deck = public["in_pile"], public["rules"]["deck"]
    in_neither = deck & ~(hand[0] | pile[0])
    if public["rules"]["copies"] == 1:
        return in_neither, 0
    return deck & ~(hand[1] | pile[1] | (hand[0] & pile[0])), in_neither
