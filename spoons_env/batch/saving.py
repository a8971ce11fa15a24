"""A batch's games as bytes, and back. Bytes may come from a stranger, so they are checked first."""

import numpy as np

from spoons_env.actions import FIRST_SPOON
from spoons_env.batch import archives, starting
from spoons_env.batch.lanes import LANE, Step
from spoons_env.batch.runner import Runner
from spoons_env.engine import state
from spoons_env.engine.bits import ALL_CARDS, KINGS, card_counts
from spoons_env.engine.state import DECK, GAME, SEATS

_OF_A_LANE = ("root", "episode", "asked", "unseen")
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


def _arrays(games: np.ndarray, lanes: np.ndarray, *history: np.ndarray) -> dict[str, np.ndarray]:
    arrays = dict(archives.leaves(games.view(GAME), "game"))
    arrays |= {f"lane.{name}": lanes.view(LANE)[name] for name in _OF_A_LANE}
    return arrays | dict(zip(("events", "event_totals"), history, strict=True))


def save(runner: Runner) -> bytes:
    runner.started()
    return archives.pack("Batch", _arrays(runner.games, runner.lanes, runner.rings, runner.totals))


def _counted(cards: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    rows, places = np.nonzero(np.arange(DECK) < sizes[:, None])
    return np.bincount(rows * 52 + cards[rows, places], minlength=52 * len(cards)).reshape(-1, 52)


def _cards_are_sound(games: np.ndarray) -> bool:
    public, hands, stock = games["public"], games["hands"], games["secret"]["stock"]
    held, pile = card_counts(hands), _counted(public["pile"], public["pile_size"])
    sets = np.concatenate([hands, public["in_pile"][:, None]], axis=1)
    return bool(
        stock.max() < 52
        and not (sets & ~ALL_CARDS).any()
        and not (sets[..., 1] & ~sets[..., 0]).any()
        and not (public["shown"] & ~hands[..., 0]).any()
        and (held.sum(axis=1) + pile + _counted(stock, public["stock_size"]) == 2).all()
        and (held.sum(axis=2) == public["hand_sizes"]).all()
        and not (public["hand_sizes"] * (np.arange(SEATS) >= _sizes(games)[:, None])).any()
        and (card_counts(public["in_pile"]) == pile).all()
        and (public["pile"][np.arange(len(games)), public["pile_size"] - 1] == public["top"]).all()
        and (public["may_hold"] <= public["hand_sizes"][..., None]).all()
    )


def _sizes(games: np.ndarray) -> np.ndarray:
    return games["public"]["rules"]["num_players"]


def _seats_are_sound(games: np.ndarray) -> bool:
    public, owing, size = games["public"], games["secret"]["owing"], _sizes(games)
    phase, racing, spoons = public["phase"], public["racing"], public["spoons_left"]
    sets = np.stack([owing, racing, spoons << 1, public["holds_queen"], public["holds_answer"]])
    named = public["offender"], public["last_loser"], public["last_attacker"].max(axis=1)
    seats = np.stack([public["player"], public["dealer"], *np.maximum(named, 0)])
    if (sets >> size).any() or spoons.min() < 0 or (seats < 0).any() or (seats >= size).any():
        return False
    picked = (racing & ~owing)[:, None] >> np.arange(SEATS) & 1
    picks = games["secret"]["picks"].astype(np.int64) - FIRST_SPOON
    race = (np.bitwise_count(racing) == np.bitwise_count(spoons) + 1) & (owing & ~racing == 0)
    race &= (spoons > 0) & (picked <= spoons[:, None] >> picks.clip(-1, 7) % 8 & 1).all(axis=1)
    kings = games["hands"][np.arange(len(games)), public["player"], 0] & KINGS
    sound = np.select(
        [phase == state.SPOONS, phase == state.RAZZ, phase == state.REVERSAL, phase == state.OVER],
        [race, public["offender"] >= 0, np.bitwise_count(owing) == 1, True],
        (owing == 1 << public["player"]) & ((phase != state.SHOW_KING) | (kings != 0)),
    )
    sound &= ((owing == 0) == (phase == state.OVER)) & (abs(public["direction"]) == 1)
    return bool(sound.all())


def _is_sound(games: np.ndarray) -> bool:
    """Whether compiled code, which checks no bounds, can safely play on from these records."""
    public = games["public"]
    in_range = all(
        lo <= public[k].min() and public[k].max() <= hi for k, (lo, hi) in _RANGES.items()
    )
    return in_range and _seats_are_sound(games) and _cards_are_sound(games)


def restore(runner: Runner, data: bytes) -> Step:
    runner.check_idle()
    saved = archives.unpack("Batch", data)
    games, lanes = runner.tables.new_games(), runner.lanes.copy()
    rings, totals = np.zeros_like(runner.rings), np.zeros_like(runner.totals)
    other_batch = ValueError(
        "This was saved from a batch with another number of games, other rules or another length "
        "of history. Restore it into a batch that was made with the same arguments."
    )
    for name, array in _arrays(games, lanes, rings, totals).items():
        if name not in saved or (saved[name].shape, saved[name].dtype) != (
            array.shape,
            array.dtype,
        ):
            raise other_batch
        if name.endswith(".num_players"):
            drawn = runner.tables.drawn_sizes
            if not (np.isin(saved[name], drawn) if drawn else saved[name] == array).all():
                raise other_batch
        elif ".rules." in name and not np.allclose(saved[name], array, rtol=2e-7):
            raise other_batch
        array[...] = saved[name]
    if not _is_sound(games.view(GAME)) or (totals < 0).any():
        raise ValueError("These saved games could not have been played. Save the batch again.")
    runner.games[:], runner.rings[:], runner.totals[:] = games, rings, totals
    own, restored = runner.lanes.view(LANE), lanes.view(LANE)
    own["root"], own["episode"] = restored["root"], restored["episode"] - 1
    starting.open_lanes(runner.lanes, runner.all_rows, runner.seating.pools)
    own["asked"], own["unseen"] = restored["asked"], restored["unseen"]
    return runner.run_on()
