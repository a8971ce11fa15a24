"""The features of a position: for each suit, for each player, and for the table."""

from spoons_env._compile import compiled, inlined
from spoons_env.cards import KING, TWO
from spoons_env.engine.bits import ANSWERS, EIGHTS, TENS, TWOS, copies, has, of_rank, of_suit
from spoons_env.engine.observation import AT
from spoons_env.engine.state import SEATS, Array
from spoons_env.layout import PLAYER_WIDTH
from spoons_env.rules import PHASES
from training.features.hands import HAND, POWERS, describe_hand, points, ways_out
from training.features.reading import Reading, lacks_rank, live
from training.features.standings import TARGET

SUIT, PLAYER = 10, 16
_GENERAL = 52
TABLE = _GENERAL + HAND + 3 * PLAYER
SIZES = (TABLE, 4 * SUIT, SEATS * PLAYER)


@inlined
def _suit(read: Reading, suit: int, out: Array) -> None:
    cards = of_suit(suit) & ~EIGHTS
    once, twice = read["once"] & cards, read["twice"] & cards
    out[0], out[1], out[2] = suit == read["top"] & 3, once == 0, min(copies(once, twice, -1), 6) / 2
    out[3], out[4], out[5] = points(once, twice) / 40, once & TENS != 0, once & ANSWERS != 0
    out[6] = 12 * live(read, cards) - 2.8
    for role, place in enumerate((1, 2, read["count"] - 1)):
        out[7 + role] = 2 * read["no_suit"][place, suit]


@inlined
def _player(seen: Array, read: Reading, place: int, out: Array) -> None:
    held, count = read["held"][place], read["count"]
    out[0], out[1], out[2] = 1, place / count, min(held, 24) / 4 - 1
    out[3], out[4], out[5] = 3 / (held + 1) - 0.7, held == 1, held == 2
    out[6], out[7] = 2 * read["rivalry"][place], read["exit"][place]
    out[8] = min(max((read["scores"][place] - read["scores"][0]) / read["luck"], -3), 3) / 2
    beyond = read["scores"][place] + read["points"][place] - TARGET
    out[9] = min(max(1 + beyond / 60, 0), 2)
    out[10], out[11] = min(read["points"][place], 300) / 50 - 1, 2 * read["hunts"][place] - 1
    out[12] = 2 * read["no_suit"][place, read["top"] & 3]
    out[13] = min(copies(read["shown"][place], 0, -1), 2)
    out[14], out[15] = (
        seen[AT.offender + place * PLAYER_WIDTH],
        read["exit"][place] * 2 / (held + 1),
    )


@inlined
def _table(seen: Array, read: Reading, out: Array) -> None:
    count, once, twice = read["count"], read["once"], read["twice"]
    for phase in range(len(PHASES)):
        out[phase] = seen[AT.phase + phase]
    for index, rank in enumerate(POWERS):
        out[11 + index] = read["top"] >> 2 == rank
        out[18 + index] = 13 * live(read, of_rank(rank)) - 1
    out[25], out[26], out[27] = 12 / count - 2.5, count == 3, min(seen[AT.kings], 2)
    out[28], out[29] = 2 * seen[AT.stock_size] - 1, min(5 * seen[AT.turns], 2)
    for spoon in range(7):
        out[30 + spoon] = seen[AT.spoons_left + spoon]
        for place in range(1, count if out[30 + spoon] else 0):
            at = place * PLAYER_WIDTH
            out[37 + spoon] += seen[at + AT.racing] * seen[at + AT.last_spoon + spoon] / 2
    out[44], out[45] = 3 * read["chance"][0] - 1, read["luck"] / 60 - 2
    matching = (of_suit(read["top"] & 3) | of_rank(read["top"] >> 2)) & ~EIGHTS
    out[46], out[47] = once & matching == 0, once & matching & TENS != 0
    out[48] = has(ways_out(once, twice), read["top"])
    out[49] = 2 * lacks_rank(seen, read, count - 1, TWO) - 1
    out[50] = 2 * lacks_rank(seen, read, 1, KING) - 1
    out[51] = once & matching & TWOS != 0
    describe_hand(once, twice, read["unseen"], read["unseen_twice"], out[_GENERAL:])


@compiled
def describe_position(seen: Array, read: Reading, out: Array) -> None:
    """`out` must hold zeros."""
    _table(seen, read, out)
    for suit in range(4):
        _suit(read, suit, out[TABLE + suit * SUIT :])
    players = out[TABLE + 4 * SUIT :]
    for place in range(read["count"]):
        _player(seen, read, place, players[place * PLAYER :])
    for role, place in enumerate((0, 1, read["count"] - 1)):
        for index in range(PLAYER):
            out[_GENERAL + HAND + role * PLAYER + index] = players[place * PLAYER + index]
