"""`expert`: every choice gets a score from weighted rules of thumb, and the best is made.

`w` holds the weights, by the rules' names. A positive score is a reason for the choice.
"""

from typing import Any, TypeAlias

from spoons_env import actions, cards
from spoons_env._compile import compiled, inlined
from spoons_env.bots.estimates import (
    Unseen,
    exit_margin,
    hunt_length,
    lacks_answer,
    lacks_rank,
    lacks_suit,
    nearness,
    rivalry,
    share,
)
from spoons_env.cards import ONCE, TWICE
from spoons_env.engine import state
from spoons_env.engine.bits import (
    ANSWERS,
    EIGHTS,
    JACKS,
    KINGS,
    QUEENS,
    TENS,
    TWOS,
    copies,
    has,
    lowest,
    of_rank,
    of_suit,
    size,
)
from spoons_env.engine.legal import MAY_DRAW, Legal, first_legal
from spoons_env.engine.memory import unseen_by
from spoons_env.engine.scoring import CARD_POINTS
from spoons_env.engine.state import (
    Array,
    Hand,
    Public,
    as_seat,
    players,
    seat_after,
    with_power,
)
from spoons_env.engine.streams import any_of

Weights: TypeAlias = Any
_COSTLY = TENS | JACKS | QUEENS | KINGS
_WORST = -1e9


@inlined
def _unseen(public: Public, hand: Hand) -> Unseen:
    once, twice = unseen_by(public, hand)
    return once, twice, 64 / max(size(once) + size(twice), 1)


@inlined
def _answers(public: Public) -> int:
    return ANSWERS if with_power(public, TWOS) else 0


@inlined
def _danger(public: Public, seat: int) -> float:
    """Estimate the chance that somebody else goes out soon."""
    safe = 1.0
    for other in range(players(public)):
        safe *= 1 - (0.0 if other == seat else 0.7 * nearness(public, other))
    return 1 - safe


@inlined
def _threat(w: Weights, public: Public, seat: int, other: int) -> float:
    """A short hand is a threat, and more so from somebody who is ahead in the match."""
    return nearness(public, other) * (1 + w["mind_the_leader"] * rivalry(public, seat, other))


@inlined
def _runs_out(once: int, twice: int, suit: int, wild: int) -> bool:
    """Whether this hand can all be played in one go on a Ten of that suit."""
    others = once & ~TENS
    if copies(once, twice, ~TENS) > 1:
        return False
    if others & ~wild == 0:
        return True
    last = lowest(others) & 3
    return once & TENS & of_suit(last) != 0 if once & TENS else last == suit


@inlined
def _score_hand_shape(
    w: Weights, public: Public, once: int, twice: int, card: int, is_wild: bool, near: float
) -> float:
    """Score what playing this card does to the rest of the hand."""
    wild, tens = with_power(public, EIGHTS), with_power(public, TENS)
    in_suit = of_suit(card & 3) & ~wild
    score = 0.0
    if not is_wild:
        length = copies(once, twice, in_suit)
        score += (w["play_long_suit"] + w["play_long_suit_late"] * near) * min(length, 4)
        score -= (w["keep_every_suit"] + w["keep_every_suit_late"] * near) * (length == 0)
        score += w["lead_to_costly_cards"] * copies(once, twice, in_suit & _COSTLY)
        score -= w["keep_partner_for_ten"] * ((once & in_suit & tens != 0) & (length == 1))
    score += w["play_from_a_pair"] * (once & of_rank(card >> 2) != 0)
    score += w["play_a_duplicate"] * ((once >> card) & 1)
    score += w["spend_spare_eight"] * (is_wild & (once & wild != 0))
    ready = (once & tens != 0) and _runs_out(once, twice, 0, wild)
    return score + w["leave_a_run_of_tens"] * ready


@inlined
def _score_ten(w: Weights, once: int, twice: int, card: int, wild: int) -> float:
    """A Ten is a free move if something can follow it, and costs a card if nothing can."""
    if _runs_out(once, twice, card & 3, wild):
        return w["run_out"]
    in_suit = once & of_suit(card & 3) & ~wild
    if in_suit & ~TENS:
        return w["chain_ten"] + w["chain_ten_to_costly"] * (in_suit & _COSTLY != 0)
    if once & TENS:
        return w["chain_ten_to_ten"]
    return w["chain_ten_to_eight"] if once & wild else -w["avoid_stranded_ten"]


@inlined
def _score_lead(
    w: Weights, public: Public, unseen: Unseen, seat: int, card: int, way: int
) -> float:
    """Leave a card that the next players cannot follow, above all if they are nearly out."""
    rank, suit = card >> 2, card & 3
    first, second = seat_after(public, seat, way), seat_after(public, seat, 2 * way)
    stuck = lacks_suit(public, unseen, first, suit) * lacks_rank(public, unseen, first, rank)
    score = stuck * (w["lead_into_gap"] + w["block_next"] * _threat(w, public, seat, first))
    second_lacks = lacks_suit(public, unseen, second, suit)
    score += w["block_second"] * second_lacks * _threat(w, public, seat, second)
    score -= w["avoid_suit_of_next"] * (public["last_suit"][first] == suit)
    score -= w["avoid_live_suit"] * (4 * share(unseen, of_suit(suit)) - 1)
    return score


@inlined
def _score_power(
    w: Weights, public: Public, unseen: Unseen, seat: int, once: int, rank: int, danger: float
) -> float:
    after, before = seat_after(public, seat, 1), seat_after(public, seat, -1)
    score = 0.0
    if rank == cards.TWO:
        hunts = lacks_answer(public, unseen, after)
        score += hunts * (w["force_a_hunt"] + w["hunt_a_threat"] * _threat(w, public, seat, after))
        rival = rivalry(public, seat, after)
        score += hunts * (w["hunt_a_rival"] * rival + w["force_a_long_hunt"] * hunt_length(unseen))
        score += hunts * danger * (w["hunt_in_danger"] + w["hunt_a_rival_in_danger"] * rival)
        score -= w["avoid_feeding_answer"] * (1 - hunts) * nearness(public, after)
        score += w["pass_demand_on"] * (public["phase"] == state.ANSWER)
    elif rank == cards.QUEEN:
        away = _threat(w, public, seat, after) - _threat(w, public, seat, before)
        score += w["reverse_from_threat"] * away
    elif rank == cards.KING:
        score += w["stack_kings"] * public["kings"]
        score -= w["avoid_king_on_king"] * (1 - lacks_rank(public, unseen, after, cards.KING))
    if (rank == cards.TWO or rank == cards.ACE) and not once & ANSWERS:
        twos_about = 13 * share(unseen, TWOS) * (1 - lacks_rank(public, unseen, before, cards.TWO))
        score -= w["keep_an_answer"] + w["keep_answer_to_live_twos"] * twos_about
        score -= w["keep_answer_to_long_hunt"] * twos_about * hunt_length(unseen)
        score += w["spend_answer_in_danger"] * danger
    return score


@inlined
def _score_holding_back(
    w: Weights, public: Public, unseen: Unseen, seat: int, danger: float
) -> float:
    """Score showing or drawing, which keeps every card."""
    after = seat_after(public, seat, 1)
    stuck = lacks_suit(public, unseen, after, public["suit"])
    score = -w["avoid_drawing"] - w["avoid_drawing_in_danger"] * danger
    score -= w["avoid_drawing_late"] * nearness(public, seat)
    score += w["sit_on_a_block"] * stuck * _threat(w, public, seat, after)
    if public["hand_sizes"][seat] <= 2:
        losing = max(-exit_margin(public, seat), 0.0)
        score += w["refuse_losing_exit"] * losing * nearness(public, seat)
    return score


@inlined
def card_to_show(public: Public, seat: int, shows: int) -> int:
    """Show a card that everybody has seen already, or else the cheapest."""
    shows = shows & public["shown"][seat] or shows
    best = lowest(shows)
    while shows:
        if CARD_POINTS[lowest(shows)] < CARD_POINTS[best]:
            best = lowest(shows)
        shows &= shows - 1
    return actions.FIRST_SHOW + best


@compiled
def _take_turn(w: Weights, public: Public, hand: Hand, seat: int, legal: Legal) -> int:
    seat = as_seat(seat)
    plays, shows, others = legal
    unseen = _unseen(public, hand)
    danger = _danger(public, seat)
    near = nearness(public, seat)
    big_hand = min(public["hand_sizes"][seat], 12) / 6 - 1
    action, best = first_legal(legal), _WORST
    playable = plays
    special = public["rules"]["powers"] | _answers(public)
    while playable:
        card = lowest(playable)
        playable &= playable - 1
        # A card without its power is as costly as ever, but there is no reason to keep it.
        rank = card >> 2 if has(special, card) else state.PLAIN
        once, twice = hand[ONCE] & (~(1 << card) | hand[TWICE]), hand[TWICE] & ~(1 << card)
        score = w["shed"][card >> 2] * danger - w["hold"][rank]
        score -= w["finish_with"][rank] * near + w["keep_in_big_hand"][rank] * big_hand
        if once == 0:
            score = w["run_out"]
        else:
            score += _score_hand_shape(w, public, once, twice, card, rank == cards.EIGHT, near)
            score += _score_power(w, public, unseen, seat, once, rank, danger)
            if rank == cards.TEN:
                score += _score_ten(w, once, twice, card, with_power(public, EIGHTS))
            elif rank != cards.EIGHT and rank != cards.TWO:
                score += _score_lead(
                    w, public, unseen, seat, card, -1 if rank == cards.QUEEN else 1
                )
        if score > best:
            action, best = card, score
    if shows or others & MAY_DRAW:
        # Late in a round that nobody ends, holding back only runs the clock down.
        score = _score_holding_back(w, public, unseen, seat, danger) - max(public["turns"] - 200, 0)
        saves = 1 << action if public["hand_sizes"][seat] > 1 else 0
        if with_power(public, saves & EIGHTS):
            score += w["draw_to_save_eight"] + w["draw_to_save_eight_when_safe"] * (1 - 2 * danger)
            score += w["draw_to_save_eight_late"] * near
        elif saves & _answers(public):
            score += w["show_to_save_answer"] + w["show_to_save_answer_late"] * near
        if score > best:
            return card_to_show(public, seat, shows) if shows else actions.DRAW
    return action


@compiled
def _name_suit(w: Weights, public: Public, hand: Hand, seat: int) -> int:
    unseen = _unseen(public, hand)
    action, best = actions.FIRST_SUIT, _WORST
    for suit in range(4):
        mine = of_suit(suit) & ~EIGHTS
        length = copies(hand[ONCE], hand[TWICE], mine)
        score = w["name_long_suit"] * min(length, 5) + w["name_held_suit"] * (length > 0)
        score += w["name_costly_suit"] * copies(hand[ONCE], hand[TWICE], mine & _COSTLY)
        score += w["name_suit_of_ten"] * (hand[ONCE] & with_power(public, mine & TENS) != 0)
        score += w["name_with_a_block"] * _score_lead(
            w, public, unseen, seat, 4 * cards.EIGHT + suit, 1
        )
        if score > best:
            action, best = actions.FIRST_SUIT + suit, score
    return action


@compiled
def _aim_king(w: Weights, public: Public, seat: int) -> int:
    count = players(public)
    action, best = actions.FIRST_SEAT + 1, _WORST
    for places in range(1, count):
        other = seat_after(public, seat, places)
        near, rival = nearness(public, other), rivalry(public, seat, other)
        progress = public["scores"][other] / public["rules"]["target_score"]
        score = near * (w["aim_at_short_hand"] + w["aim_at_short_hand_soon"] * (1 - places / count))
        score += rival * (w["aim_at_leader"] + w["aim_at_leader_late"] * progress)
        closeness = 1 - abs(rival)
        score += w["aim_at_close_rival"] * closeness + w["aim_at_short_leader"] * near * rival
        score -= w["spare_big_hand"] * min(public["hand_sizes"][other], 12) / 6
        score += w["aim_at_next"] * (places == 1) + w["aim_at_previous"] * (places == count - 1)
        if score > best:
            action, best = actions.FIRST_SEAT + places, score
    return action


@inlined
def expert(w: Weights, public: Public, hand: Hand, seat: int, legal: Legal, stream: Array) -> int:
    phase = public["phase"]
    if phase == state.TURN or phase == state.ANSWER:
        return _take_turn(w, public, hand, seat, legal)
    if phase == state.SPOONS:
        return actions.DRAW + any_of(stream, legal[actions.OTHERS])
    if phase == state.SUIT:
        return _name_suit(w, public, hand, seat)
    if phase == state.TARGET:
        return _aim_king(w, public, seat)
    return first_legal(legal)  # any King, and itself to start
