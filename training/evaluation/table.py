"""The table of matches: all that play returns, and all that any figure is made from."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from spoons_env import Batch
from training._common.checks import checked

Unit = Literal["match", "round", "race"]
_KEYS = ["players", "set", "match", "seat"]


class Table(NamedTuple):
    """`Result.to_frame` describes the columns. To save memory, only `matches` has the names."""

    matches: pd.DataFrame
    rounds: pd.DataFrame
    races: pd.DataFrame
    replies: Counter[tuple[str, str]]
    """By agent, how many of its moves were "unanswered", and how many replies "replayed"."""

    def to_frame(self, each: Unit = "match") -> pd.DataFrame:
        if checked("to_frame's argument", each, Unit) == "match":
            return self.matches.drop(columns="record", errors="ignore")
        names = self.matches.columns.intersection(["agent", "opponents", "run", "method", "task"])
        rows = self.rounds if each == "round" else self.races
        return rows.merge(self.matches[[*_KEYS, *names]], on=_KEYS)


def joined(tables: Iterable[Table], as_runs: bool = False) -> Table:
    """With `as_runs`, each is of another seed, which every row then names."""
    *frames, replies = zip(*tables, strict=True)
    if as_runs:
        frames = [[f.assign(run=np.int16(run)) for run, f in enumerate(own)] for own in frames]
    matches, rounds, races = (pd.concat(own, ignore_index=True) for own in frames)
    return Table(matches, rounds, races, sum(replies, Counter()))


def _shares(points: np.ndarray) -> np.ndarray:
    """The seats with the fewest points share one win."""
    lowest = points == points.min(axis=-1, keepdims=True)
    return lowest / lowest.sum(axis=-1, keepdims=True)


def rows_of(
    batch: Batch, first_match: int, watched: np.ndarray, race_only: bool, more: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The matches, rounds and races of a finished batch, for the seats that are `watched`."""
    past, size = batch.past(), watched.shape[1]
    was_played = past.points[:, :, 0] >= 0
    races_lost = np.zeros(past.points.shape, np.int16)
    np.add.at(races_lost, (past.race_game, past.race_round, past.race_loser), 1)

    def frame(game: np.ndarray, seat: np.ndarray, **columns: object) -> pd.DataFrame:
        match = (first_match + game).astype(np.int32)
        keys = np.int8(size), match // size, match, seat.astype(np.int8)
        return pd.DataFrame(dict(zip(_KEYS, keys, strict=True)) | columns, copy=False)

    game, seat = np.nonzero(watched)
    totals, lost = past.points.clip(0).sum(axis=1), races_lost.sum(axis=1)
    wins, races = _shares(totals)[game, seat], lost.sum(axis=1)[game]
    others = batch.lineups()[game[:, None], (seat[:, None] + np.arange(1, size)) % size]
    names = np.array(batch.policy_names, object)[others].tolist()
    matches = frame(
        game,
        seat,
        opponents=np.fromiter(map(tuple, names), object),
        score=1 - lost[game, seat] / races if race_only else wins,
        win=wins,
        points=totals[game, seat],
        races_lost=lost[game, seat],
        races=races,
        rounds=was_played.sum(axis=1)[game],
        **more,
    )

    at = game, number, seat = np.nonzero(was_played[:, :, None] & watched[:, None])
    wins = 1 - races_lost if race_only else _shares(past.points)  # every spoon wins a race
    results = {"points": past.points[at].astype(np.int16), "races_lost": races_lost[at]}
    nth = number.astype(np.int32) + 1
    rounds = frame(game, seat, round=nth, win=wins[at].astype(np.float32), **results)

    race, seat = np.nonzero(watched[past.race_game] & (not race_only))  # or they are its rounds
    game = past.race_game[race]
    nth = (race - np.searchsorted(past.race_game, game)).astype(np.int32) + 1
    return matches, rounds, frame(game, seat, race=nth, lost=past.race_loser[race] == seat)
