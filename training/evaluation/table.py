"""The table of matches: all that play returns, and all that any figure is made from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from spoons_env import Batch
from training._common.checks import checked
from training.evaluation.stats import Sample

Unit = Literal["match", "round", "race"]
Columns = dict[str, np.ndarray]
_SHARED = ["players", "set", "match", "seat"], ["agent", "opponents", "run", "method", "task"]


class Table(NamedTuple):
    """`Result.to_frame` describes the columns.

    There are many rounds and races, so each has only its own few columns and its match's `row`.
    """

    matches: Any
    """A frame; in a shard, which must be quick to make, only its `Columns`."""
    rounds: Columns
    races: Columns
    replies: Counter[tuple[str, str]]
    """By agent, how many of its moves were "unanswered", and how many replies "replayed"."""

    def to_frame(self, each: Unit = "match") -> pd.DataFrame:
        if checked("to_frame's argument", each, Unit) == "match":
            return self.matches.drop(columns="record", errors="ignore")
        own = pd.DataFrame(self.rounds if each == "round" else self.races).astype({each: np.int32})
        rows = own.pop("row")
        keys, names = (self.matches.filter(some).iloc[rows] for some in _SHARED)
        return keys.reset_index(drop=True).join([own, names.reset_index(drop=True)])

    def sample(self, each: Unit, value: str) -> Sample:
        """For `stats`, a column of the rounds or of the races."""
        own = self.rounds if each == "round" else self.races
        return Sample.of(self.matches)._replace(rows=own["row"], amounts=own[value])


def _concatenated(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def joined(tables: Iterable[Table], as_runs: bool = False) -> Table:
    """With `as_runs`, each is of another seed, which every row then names."""
    matches, rounds, races, replies = zip(*tables, strict=True)
    counts = [len(each["match"]) for each in matches]
    if isinstance(matches[0], dict):
        frame = pd.DataFrame(_concatenated(matches), copy=False)
    else:
        frame = pd.concat(matches, ignore_index=True)
    if as_runs:
        frame["run"] = np.arange(len(counts)).repeat(counts)

    def renumbered(parts: Sequence[Columns]) -> Columns:
        whole, start = _concatenated(parts), 0
        for part, first_row in zip(parts, np.cumsum([0, *counts]).tolist(), strict=False):
            whole["row"][start : start + len(part["row"])] += first_row
            start += len(part["row"])
        return whole

    return Table(frame, renumbered(rounds), renumbered(races), sum(replies, Counter()))


def _counted_from_1(numbers: np.ndarray) -> np.ndarray:
    return (numbers + 1).astype(np.min_scalar_type(numbers.max(initial=0) + 1))


def _names_of(others: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A tuple for each row. Equal rows share theirs."""
    as_bytes = np.ascontiguousarray(others).view(f"V{others.shape[1] * others.itemsize}").ravel()
    _, firsts, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    distinct = np.array(names, object)[others[firsts]].tolist()
    return np.fromiter(map(tuple, distinct), object)[which]


def _shares(points: np.ndarray) -> np.ndarray:
    """The seats with the fewest points share one win."""
    lowest = points == points.min(axis=-1, keepdims=True)
    return lowest / lowest.sum(axis=-1, keepdims=True)


def rows_of(
    batch: Batch, first_match: int, watched: np.ndarray, race_only: bool
) -> tuple[Columns, Columns, Columns]:
    """The matches, rounds and races of a finished batch, for the seats that are `watched`."""
    past, size = batch.past(), watched.shape[1]
    was_played = past.points[:, :, 0] >= 0
    races_lost = np.zeros(past.points.shape, np.int16)
    np.add.at(races_lost, (past.race_game, past.race_round, past.race_loser), np.int16(1))
    row_of = (watched.cumsum().reshape(watched.shape) - 1).astype(np.int32)

    game, seat = np.nonzero(watched)
    match = (first_match + game).astype(np.int32)
    totals, lost = past.points.clip(0).sum(axis=1), races_lost.sum(axis=1)
    wins, races = _shares(totals)[game, seat], lost.sum(axis=1)[game]
    others = batch.lineups()[game[:, None], (seat[:, None] + np.arange(1, size)) % size]
    matches = {
        "players": np.full(len(game), size, np.int8),
        "set": match // size,
        "match": match,
        "seat": seat.astype(np.int8),
        "opponents": _names_of(others, batch.policy_names),
        "score": 1 - lost[game, seat] / races if race_only else wins,
        "win": wins,
        "points": totals[game, seat],
        "races_lost": lost[game, seat],
        "races": races,
        "rounds": was_played.sum(axis=1)[game],
    }

    at = game, number, seat = np.nonzero(was_played[:, :, None] & watched[:, None])
    wins = 1 - races_lost if race_only else _shares(past.points)  # every spoon wins a race
    rounds = {
        "row": row_of[game, seat],
        "round": _counted_from_1(number),
        "win": wins[at].astype(np.float32),
        "points": past.points[at].astype(np.int16),
        "races_lost": races_lost[at],
    }

    race, seat = np.nonzero(watched[past.race_game] & (not race_only))  # or they are its rounds
    game = past.race_game[race]
    first_races = np.searchsorted(past.race_game, np.arange(len(watched)))
    nth = _counted_from_1(race - first_races[game])
    is_lost = past.race_loser[race] == seat
    return matches, rounds, {"row": row_of[game, seat], "race": nth, "lost": is_lost}
