"""People's records as a table of matches, and the scores that it gives."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spoons_env import Game, Rules, bots, grading, records
from training._common.progress import Bar
from training.evaluation import stats

EVERYBODY = "all"
UNKNOWN = "unknown"
_CONDITIONS = ["rules", "set_up", "opponents", "hinted"]


def _opponent(name: str) -> str:
    """A visitor chooses a pool, and its members are then a matter of luck."""
    pool = name.partition(".")[0]
    return pool if pool in bots.POOLS else name


def _row(game: Game, seat: int) -> dict[str, Any]:
    record, view, size = game.record(), game.view(seat), game.rules.num_players
    hinted = UNKNOWN
    if "hints" in record:
        hinted = "yes" if record["hints"] else "no"
    row = {
        "visitor": record.get("visitor", UNKNOWN),
        "started": record.get("started"),
        "rules": game.rules,
        "set_up": bool(record["setup"]),
        "opponents": tuple(_opponent(game.names[(seat + n) % size]) for n in range(1, size)),
        "hinted": hinted,
        "players": size,
        "seed": str(record["seed"]),  # which a float or a spreadsheet would round
        "seat": seat,
        "finished": game.is_over,
        "rounds": view.round + game.is_over,
        "points": view.scores[seat],
        "win": (seat in game.winners) / len(game.winners) if game.is_over else np.nan,
        "graded": np.nan,
    }
    # A gain is over expert's win rate, which is the fair share only among experts on a usual deal.
    is_fair = set(row["opponents"]) == {"expert"} and not row["set_up"]
    if game.is_over and is_fair and grading.applies(game.rules):
        row["graded"] = 1 / size + grading.match_gain(game, seat, record["seed"] ^ seat)
    return row


def _replayed(path: Path) -> Game:
    record = records.load(path)
    try:
        return Game.replay(record)
    except ValueError as error:
        raise ValueError(f"{path}: {error} If it is no record, move it elsewhere.") from None


def read_matches(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """A row for each match that a person played, from the records in a folder.

    As in `Result.to_frame`, a row has `players`, `set`, `seat`, `opponents`, `rounds`, `points`,
    `win` and `graded`. The last two are NaN unless the match is `finished`, and `graded` also
    unless every opponent is `expert`. A row also has its record's `file`, `visitor`, `started`,
    `rules` and `seed`, whether that has a `set_up`, and `hinted`: "yes", "no" or "unknown".
    """
    if not Path(folder).is_dir():
        raise ValueError(f"{folder} is not a folder. Name the one that --record named.")
    paths = sorted(Path(folder).glob("[!.]*.[jJ][sS][oO][nN]"))
    games = [_replayed(path) for path in paths]  # so that a fault is found before the slow part
    rows = []
    with Bar("Grading") as bar:
        for path, game in zip(paths, games, strict=True):
            seats = [seat for seat, name in enumerate(game.names) if name == records.HUMAN]
            rows += [{"file": path.name} | _row(game, seat) for seat in seats]
            bar.advance(1 / len(paths))
    if not rows:
        raise ValueError(
            f"{folder} has no record with a player named {records.HUMAN}. "
            "Name the folder of a table that people have played at."
        )
    matches = pd.DataFrame(rows)
    return matches.assign(set=pd.factorize(matches["seed"])[0])


def _figures(matches: pd.DataFrame, rules: Rules) -> dict[str, Any]:
    finished = matches[matches["finished"]]
    figures: dict[str, Any] = {"matches": len(finished), "unfinished": len(matches) - len(finished)}
    figures |= dict.fromkeys(["win_rate", "win_rate_ci", "graded", "graded_ci"])
    if finished.empty:
        return figures
    finished = finished.assign(set=pd.factorize(finished["set"])[0], run=0)
    wins = stats.estimate(finished)
    figures |= {"win_rate": wins.score, "win_rate_ci": wins.score_ci}
    if finished["graded"].notna().all():
        graded = stats.graded(finished, grading.allowance(rules))
        figures |= {"graded": graded.score, "graded_ci": graded.score_ci}
    return figures


def _visitors(matches: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    yield from matches.groupby("visitor")
    yield EVERYBODY, matches


def scores(matches: pd.DataFrame) -> list[dict[str, Any]]:
    """Win rates with 95% intervals, from any rows of `read_matches`.

    Matches are kept apart by their rules, opponents and hints. Each such group has a row for each
    visitor, and then one for "all". A figure that cannot be had is None.
    """
    rows = []
    for _, alike in matches.groupby(_CONDITIONS, sort=False):
        first = alike.iloc[0]
        condition = {
            "rules": asdict(first["rules"]),
            "set_up": bool(first["set_up"]),
            "opponents": list(first["opponents"]),
            "hinted": first["hinted"],
        }
        for visitor, own in _visitors(alike):
            rows.append({"visitor": visitor} | condition | _figures(own, first["rules"]))
    return rows
