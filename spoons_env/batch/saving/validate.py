"""Whether games from a stranger's bytes could have been played."""

import numpy as np

from spoons_env.actions import FIRST_SPOON
from spoons_env.engine import state
from spoons_env.engine.bits import ALL_CARDS, KINGS, card_counts
from spoons_env.engine.state import DECK, SEATS

_RANGES = {
    "phase": (0, state.OVER),
    "offence": (0, state.OVER),
    "round": (0, 2**31),
    "turns": (0, 2**31),
    "top": (0, 51),
    "suit": (0, 3),
    "kings": (0, 8),
    "stock_size": (0, DECK - 1),
    "pile_size": (1, DECK),
    "pile": (0, 51),
    "scores": (0, 2**30),
    "last_suit": (-1, 3),
    "last_spoon": (-1, 6),
    "spoon_held": (-1, 6),
    "last_attacker": (-1, SEATS - 1),
    "last_loser": (-1, SEATS - 1),
}


def _counted(cards: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    rows, places = np.nonzero(np.arange(DECK) < sizes[:, None])
    return np.bincount(rows * 52 + cards[rows, places], minlength=52 * len(cards)).reshape(-1, 52)


def _cards_are_valid(games: np.ndarray) -> bool:
    public, hands, stock = games["public"], games["hands"], games["secret"]["stock"]
    held, pile = card_counts(hands), _counted(public["pile"], public["pile_size"])
    in_deck = state.deck_counts(public["rules"])
    sets = np.concatenate([hands, public["in_pile"][:, None]], axis=1)
    return bool(
        stock.max() < 52
        and not (sets & ~ALL_CARDS).any()
        and not (sets[..., 1] & ~sets[..., 0]).any()
        and not (public["shown"] & ~hands[..., 0]).any()
        and (held.sum(axis=1) + pile + _counted(stock, public["stock_size"]) == in_deck).all()
        and (held.sum(axis=2) == public["hand_sizes"]).all()
        and not (public["hand_sizes"] * (np.arange(SEATS) >= _sizes(games)[:, None])).any()
        and (card_counts(public["in_pile"]) == pile).all()
        and (public["pile"][np.arange(len(games)), public["pile_size"] - 1] == public["top"]).all()
        and (public["may_hold"] <= public["hand_sizes"][..., None]).all()
    )


def _sizes(games: np.ndarray) -> np.ndarray:
    return games["public"]["rules"]["num_players"]


def _seats_are_valid(games: np.ndarray) -> bool:
    public, to_act, size = games["public"], games["secret"]["to_act"], _sizes(games)
    phase, racing, spoons = public["phase"], public["racing"], public["spoons_left"]
    sets = np.stack([to_act, racing, spoons << 1, public["holds_queen"], public["holds_answer"]])
    named = public["offender"], public["last_loser"], public["last_attacker"].max(axis=1)
    seats = np.stack([public["player"], public["dealer"], *np.maximum(named, 0)])
    if (sets >> size).any() or spoons.min() < 0 or (seats < 0).any() or (seats >= size).any():
        return False
    picked = (racing & ~to_act)[:, None] >> np.arange(SEATS) & 1
    picks = games["secret"]["picks"].astype(np.int64) - FIRST_SPOON
    race = (np.bitwise_count(racing) == np.bitwise_count(spoons) + 1) & (to_act & ~racing == 0)
    race &= (spoons > 0) & (picked <= spoons[:, None] >> picks.clip(-1, 7) % 8 & 1).all(axis=1)
    kings = games["hands"][np.arange(len(games)), public["player"], 0] & KINGS
    sound = np.select(
        [phase == state.SPOONS, phase == state.RAZZ, phase == state.REVERSAL, phase == state.OVER],
        [race, public["offender"] >= 0, np.bitwise_count(to_act) == 1, True],
        (to_act == 1 << public["player"]) & ((phase != state.SHOW_KING) | (kings != 0)),
    )
    sound &= ((to_act == 0) == (phase == state.OVER)) & (abs(public["direction"]) == 1)
    return bool(sound.all())


def is_valid(games: np.ndarray) -> bool:
    """Whether compiled code, which checks no bounds, can safely play on from these records."""
    public = games["public"]
    in_range = all(
        lo <= public[k].min() and public[k].max() <= hi for k, (lo, hi) in _RANGES.items()
    )
    return in_range and _seats_are_valid(games) and _cards_are_valid(games)
