"""Where each fact lies in the observation: four suit blocks, then one block for the rest."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from spoons_env.rules import MAX_PLAYERS, PHASES

# A row has a fact's name, width, scale, largest stored value and meaning.
_Row = tuple[str, int, float, float, str]

_SUIT: list[_Row] = [
    ("hand", 13, 1, 2, "Copies of each rank in the observer's hand"),
    ("pile", 13, 2, 1, "Copies of each rank in the pile"),
    ("shown_by", 13, 1, 2, "For each rank, the sum of 2^-k over players k who showed and hold it"),
    ("top_suit", 1, 1, 1, "The top card is of this suit"),
    ("suit_in_force", 1, 1, 1, "This suit is in force"),
]
_SUIT_PLAYER: list[_Row] = [
    ("suit_gap", 1, 1, 1, "1/(1+n) if known to lack the suit but for n cards drawn since"),
    ("last_suit", 1, 1, 1, "Last played or named this suit"),
    ("shown", 1, 2, 6.5, "Cards of this suit shown and not yet played"),
]
_TABLE: list[_Row] = [
    ("phase", len(PHASES), 1, 1, "The phase, one-hot"),
    ("top_rank", 13, 1, 1, "The top card's rank, one-hot"),
    ("kings", 1, 2, 4, "Kings that lie together on top of the pile"),
    ("stock_size", 1, 104, 1, "Cards in the stock"),
    ("turns", 1, 1, 1, "Turns this round, over `max_turns`"),
    ("spoons_left", 7, 1, 1, "Spoons still on the table in a race"),
    ("clockwise", 1, 1, 1, "Play goes clockwise"),
    ("etiquette", 1, 1, 1, "The rule option"),
    ("reshuffle", 1, 1, 1, "The rule option"),
    ("target_score", 1, 6, 1, "log10 of the rule option"),
    ("max_turns", 1, 6, 1, "log10 of the rule option"),
    ("rounds_left", 1, 1, 1, "1/n with n rounds left, this one included; 0 with no limit"),
]
_PLAYER: list[_Row] = [
    ("present", 1, 1, 1, "Somebody sits here"),
    ("hand_size", 1, 8, 13, "Cards in hand"),
    ("score", 1, 1, 2, "Total over `target_score`; a final total is cut off at 2"),
    ("dealer", 1, 1, 1, "Dealt this round"),
    ("on_turn", 1, 1, 1, "Has the turn, or played the card that is being dealt with"),
    ("racing", 1, 1, 1, "Has no spoon yet in a race"),
    ("offender", 1, 1, 1, "May be razzed now"),
    ("holds_queen", 1, 1, 1, "Known to hold a Queen"),
    ("holds_answer", 1, 1, 1, "Known to hold an Ace or a Two"),
    ("rank_gap", 13, 1, 1, "As `suit_gap`, for each rank"),
    ("last_spoon", 7, 1, 1, "The spoon last picked in this match, one-hot"),
]


def _width(rows: list[_Row]) -> int:
    return sum(width for _, width, *_ in rows)


SUIT_PLAYER_WIDTH = _width(_SUIT_PLAYER)
SUIT_WIDTH = _width(_SUIT) + MAX_PLAYERS * SUIT_PLAYER_WIDTH
PLAYER_WIDTH = _width(_PLAYER)
TABLE_START = 4 * SUIT_WIDTH
PLAYERS_START = TABLE_START + _width(_TABLE)
OBSERVATION_SIZE = PLAYERS_START + MAX_PLAYERS * PLAYER_WIDTH
"""How many numbers an observation has."""


@dataclass(frozen=True, eq=False)
class Slice:
    """One fact. `observation[..., slice.indices] * slice.scale` gives it back."""

    indices: np.ndarray
    """Positions, with an axis for the suit, the player and the width where the fact has them."""
    scale: float
    high: float
    meaning: str

    @property
    def start(self) -> int:
        return int(self.indices.flat[0])


def _slices() -> dict[str, Slice]:
    suits = np.arange(4) * SUIT_WIDTH
    players = np.arange(MAX_PLAYERS)
    blocks = [
        (_SUIT, suits),
        (_SUIT_PLAYER, suits[:, None] + _width(_SUIT) + players * SUIT_PLAYER_WIDTH),
        (_TABLE, np.array(TABLE_START)),
        (_PLAYER, PLAYERS_START + players * PLAYER_WIDTH),
    ]
    slices = {}
    for rows, origins in blocks:
        offset = 0
        for name, width, scale, high, meaning in rows:
            indices = np.array(origins + offset)
            if width > 1:
                indices = indices[..., None] + np.arange(width)
            indices.flags.writeable = False
            slices[name] = Slice(indices, scale, high, meaning)
            offset += width
    return slices


LAYOUT = MappingProxyType(_slices())
"""Maps the name of each fact in the observation to its `indices`, `scale` and `meaning`."""


def observation_high() -> np.ndarray:
    high = np.zeros(OBSERVATION_SIZE, np.float32)
    for part in LAYOUT.values():
        high[part.indices] = part.high
    return high
