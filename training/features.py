"""The network's inputs: the observation, rearranged so that weights can be shared.

They have no weights, so the learner computes them once for each decision, not once an epoch.
Stored checkpoints depend on them, so a change needs a new checkpoint format beside the old.
The rule options are left out: they are constant in a run, so a network cannot learn their meaning.
"""

import numpy as np

from spoons_env._compile import inlined, kernel
from spoons_env.cards import ACE, EIGHT, JACK, KING, POINTS, QUEEN, TEN, TWO
from spoons_env.engine.bits import EIGHTS, copies, lowest, of_rank, of_suit
from spoons_env.engine.observation import AT
from spoons_env.engine.scoring import hand_points
from spoons_env.engine.state import GAME, seat_after
from spoons_env.layout import OBSERVATION_SIZE, PLAYER_WIDTH, SUIT_PLAYER_WIDTH, SUIT_WIDTH
from spoons_env.rules import MAX_PLAYERS as SEATS
from spoons_env.rules import PHASES, Phase

SUIT, PLAYER, TABLE, SECRET = 56, 24, 240, 16
"""Widths: for each suit, for each player, for the rest, and for each player's hidden hand."""
SIZES = (4 * SUIT, SEATS * PLAYER, TABLE)
SIZE = sum(SIZES)
RACING = SIZES[0] + SIZES[1] + PHASES.index(Phase.SPOONS)
CALLING = SIZES[0] + SIZES[1] + PHASES.index(Phase.CALL)
BELIEFS = 4 * 26
"""For each suit, the ranks that the next and the previous player hold."""

_POINTS = np.array(POINTS)
_ALL_MISS = (1 - np.arange(65)[:, None] / 64) ** np.arange(16)
_POWERS = (TWO, EIGHT, TEN, JACK, QUEEN, KING, ACE)
Array = np.ndarray


@inlined
def _count_players(seen: Array) -> int:
    count = 0
    for place in range(SEATS):
        count += 1 if seen[AT.present + place * PLAYER_WIDTH] else 0
    return count


@inlined
def _cards_held(seen: Array, place: int) -> float:
    return max(8 * seen[AT.hand_size + place * PLAYER_WIDTH], 1.0)


@inlined
def _chance_of_none(seen: Array, place: int, gap: int, share: float) -> float:
    """That a player has no card of a kind which makes up this share of the unseen cards."""
    unknown = 1 / seen[gap] - 1 if seen[gap] else _cards_held(seen, place)
    return _ALL_MISS[int(min(max(share, 0), 1) * 64), int(min(max(unknown + 0.5, 0), 15))]


@inlined
def _suit(
    seen: Array, suit: int, count: int, unseen_cards: float, out: Array, table: Array
) -> None:
    at = suit * SUIT_WIDTH
    for rank in range(13):
        held = seen[at + AT.hand + rank]
        unseen = 1 - held / 2 - seen[at + AT.pile + rank]
        out[rank], out[13 + rank] = held, unseen - 0.75
        out[28] += held / 3 if rank != EIGHT else 0
        out[29] += (unseen - 0.75) / 3
        out[30] += held * _POINTS[4 * rank] / 50
        out[31] += held * seen[AT.top_rank + rank]
        table[24 + rank] += held
        table[37 + rank] += (unseen - 0.75) / 2
    out[26], out[27] = seen[at + AT.top_suit], seen[at + AT.suit_in_force]
    for role, place in enumerate((0, 1, 2, count - 1)):
        block = at + place * SUIT_PLAYER_WIDTH
        out[32 + 3 * role] = seen[block + AT.suit_gap]
        out[33 + 3 * role] = seen[block + AT.last_suit]
        out[34 + 3 * role] = min(2 * seen[block + AT.shown], 2)
    for place in range(1, count):
        block, near = at + place * SUIT_PLAYER_WIDTH, 1 / _cards_held(seen, place)
        out[44] += near * seen[block + AT.suit_gap]
        out[45] += near * seen[block + AT.last_suit]
        out[46] += near * min(2 * seen[block + AT.shown], 2)
    out[47] = out[28] == 0
    out[48], out[49], out[50] = (
        out[28] == 1 / np.float32(3),
        out[TEN] * (out[28] > 0.4),
        out[TWO] > 0,
    )
    live = (3 * out[29] + 0.75 * 13) * 2 / unseen_cards
    out[51] = 8 * live - 2
    for role, place in enumerate((1, 2, count - 1)):
        out[52 + role] = _chance_of_none(
            seen, place, at + place * SUIT_PLAYER_WIDTH + AT.suit_gap, live
        )
        out[55] += out[52 + role] / _cards_held(seen, place)


@inlined
def _player(seen: Array, place: int, count: int, best: float, out: Array) -> None:
    at, held = place * PLAYER_WIDTH, _cards_held(seen, place)
    score = seen[at + AT.score]
    out[0], out[1], out[2], out[3] = 1, place == 0, place == 1, place == count - 1
    out[4], out[5], out[6] = place / count, min(held, 24) / 6 - 1, 2 / held
    out[7], out[8] = held == 1, held == 2
    out[9], out[10] = 2 * score - 1, 4 * (score - seen[AT.score])
    out[11] = 1 / (1 + 10 * (score - best))
    out[12] = max(5 * score - 4, 0)
    out[13], out[14] = seen[at + AT.rank_gap + ACE], seen[at + AT.rank_gap + TWO]
    out[15], out[16] = seen[at + AT.rank_gap + KING], seen[at + AT.rank_gap + EIGHT]
    out[17], out[18] = seen[at + AT.holds_queen], seen[at + AT.dealer]
    out[19] = seen[at + AT.offender]
    for suit in range(4):
        block = suit * SUIT_WIDTH + place * SUIT_PLAYER_WIDTH
        gap = seen[block + AT.suit_gap]
        out[20] += gap * seen[suit * SUIT_WIDTH + AT.suit_in_force]
        out[21] += gap / 2
        out[22] += min(seen[block + AT.shown], 1)
    out[23] = seen[at + AT.on_turn]


@inlined
def _table(seen: Array, count: int, unseen_cards: float, players: Array, out: Array) -> None:
    for phase in range(len(PHASES)):
        out[phase] = seen[AT.phase + phase]
    for rank in range(13):
        out[11 + rank] = seen[AT.top_rank + rank]
        out[50 + rank] = seen[AT.rank_gap + PLAYER_WIDTH + rank]
        out[63 + rank] = seen[AT.rank_gap + (count - 1) * PLAYER_WIDTH + rank]
    out[76 + count - 3] = 1
    out[82], out[83] = min(seen[AT.kings], 2), 2 * seen[AT.stock_size] - 1
    out[84] = min(5 * seen[AT.turns], 2)
    for spoon in range(7):
        out[85 + spoon] = seen[AT.spoons_left + spoon]
    for place in range(1, count):
        at = place * PLAYER_WIDTH
        out[99] = max(out[99], players[place * PLAYER + 6])
        out[100] = max(out[100], seen[at + AT.score])
        out[101] += players[place * PLAYER + 6] / 3
        if seen[at + AT.racing]:
            for spoon in range(7):
                out[92 + spoon] += seen[at + AT.last_spoon + spoon] / 2
    for rank in range(13):
        out[102] += out[24 + rank] * _POINTS[4 * rank] / 100
    out[103] = out[24 + ACE] + out[24 + TWO] == 0
    twos, aces = (4 * out[37 + TWO] + 6) / unseen_cards, (4 * out[37 + ACE] + 6) / unseen_cards
    out[176], out[177] = 13 * twos - 1, 2 / 13 / max(twos + aces, 2 / 39) - 1
    for role, place in enumerate((1, count - 1)):
        gaps = AT.rank_gap + place * PLAYER_WIDTH
        no_two = _chance_of_none(seen, place, gaps + TWO, twos)
        hunts = no_two * _chance_of_none(seen, place, gaps + ACE, aces)
        out[178 + 3 * role], out[179 + 3 * role] = 2 * no_two - 1, 2 * hunts - 1
        out[180 + 3 * role] = 2 * hunts / _cards_held(seen, place)
    for role, place in enumerate((0, 1, count - 1)):
        for feature in range(PLAYER):
            out[104 + role * PLAYER + feature] = players[place * PLAYER + feature]


@kernel
def _fill(observations: Array, features: Array) -> None:
    for row in range(len(observations)):
        seen, out = observations[row], features[row]
        players, table = out[SIZES[0] :], out[SIZES[0] + SIZES[1] :]
        count = max(_count_players(seen), 3)
        best, unseen_cards = seen[AT.score], 104 * seen[AT.stock_size]
        for place in range(1, count):
            unseen_cards += _cards_held(seen, place)
            best = min(best, seen[AT.score + place * PLAYER_WIDTH])
        for suit in range(4):
            _suit(seen, suit, count, unseen_cards, out[suit * SUIT :], table)
            if seen[suit * SUIT_WIDTH + AT.suit_in_force]:
                for feature in range(SUIT):
                    table[TABLE - SUIT + feature] = out[suit * SUIT + feature]
        for place in range(count):
            _player(seen, place, count, best, players[place * PLAYER :])
        _table(seen, count, unseen_cards, players, table)


@kernel
def _fill_hidden(raw_games: Array, seats: Array, beliefs: bool, hidden: Array) -> None:
    games = raw_games.view(GAME)
    for row in range(len(games)):
        public = games[row]["public"]
        count, in_force = public["rules"]["num_players"], of_suit(public["suit"])
        for place in range(count):
            hand = games[row]["hands"][seat_after(public, seats[row], place)]
            once, twice, out = hand[0], hand[1], hidden[row, place * SECRET :]
            for index, rank in enumerate(_POWERS):
                out[index] = copies(once, twice, of_rank(rank))
            held = max(copies(once, twice, -1), 1)
            out[7], out[8] = hand_points(hand) / 100, copies(once, twice, in_force) / 2
            out[9] = once & (in_force | of_rank(public["top"] >> 2) | EIGHTS) != 0
            out[10], out[13], out[14], out[15] = held / 6, 2 / held, place / count, 1
            out[12] = out[0] + out[6] == 0
            for suit in range(4):
                out[11] += (once & of_suit(suit) != 0) / 4
            while beliefs and once and (place == 1 or place == count - 1):
                card = lowest(once)
                hidden[row, SEATS * SECRET + (card & 3) * 26 + (place > 1) * 13 + (card >> 2)] = 1
                once &= once - 1


def public_features(observations: np.ndarray) -> np.ndarray:
    observations = np.ascontiguousarray(observations, np.float32)
    if observations.shape[1:] != (OBSERVATION_SIZE,):
        raise ValueError(f"Expected rows of Spoons observations, not shape {observations.shape}.")
    features = np.zeros((len(observations), SIZE), np.float32)
    _fill(observations, features)
    return features


def hidden_size(beliefs: bool) -> int:
    return SEATS * SECRET + beliefs * BELIEFS


def hidden_features(games: np.ndarray, seats: np.ndarray, beliefs: bool) -> np.ndarray:
    """What the actor must not see: a summary of each hand, then the beliefs' targets."""
    hidden = np.zeros((len(seats), hidden_size(beliefs)), np.float32)
    _fill_hidden(games, seats, beliefs, hidden)
    return hidden
