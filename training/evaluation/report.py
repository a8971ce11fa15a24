"""Estimates as tables, for the terminal or for a file."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from spoons_env import Rules
from training._common.messages import printable

Row = Mapping[str, Any]
_NESTED = ("by_players", "by_round", "by_race", "by_opponent")
_RESULT_COLUMNS = {
    "matches": "matches:,",
    "win rate (95%)": "win_rate:.1%",
    "graded estimate": "graded:.1%",
    "fair shares": "fair_shares:.2f",
    "points a round": "points_per_round:.1f",
    "races lost": "races_lost:.1%",
    "blocked": "blocked_rounds:.2%",
    "steps": "steps:,",
}


def one_line(text: object) -> str:
    return printable(text).replace("\n", "\\n")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are plain text, so brackets in a user's name for an agent are not read as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(Text(one_line(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(one_line(each)) for each in row))
    console = Console(width=None if sys.stdout.isatty() else 250)
    console.print(Text(printable(title), "bold"), table, "")


def cell(row: Row, column: str) -> str:
    """`column` is a key and its format, as in `win_rate:.1%`. Any interval follows the value."""
    key, _, form = column.partition(":")
    if row.get(key) is None:
        return ""
    ends = [format(end, form).removesuffix("%") for end in row.get(f"{key}_ci") or ()]
    return format(row[key], form) + (" ({} to {})".format(*ends) if ends else "")


def print_rows(title: str, rows: Sequence[Row], *keys: str, **more: str) -> None:
    """Columns are as for `cell`, under their keys or their keywords. An empty one is left out."""
    columns = dict(zip(keys, keys, strict=True)) | more
    shown = {name: each for name, each in columns.items() if any(cell(row, each) for row in rows)}
    if rows:
        print_table(title, [*shown], ([cell(row, each) for each in shown.values()] for row in rows))


def print_json(data: Row) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))


def how_played(row: Row) -> str:
    rules = {k: v for k, v in row["rules"].items() if k != "num_players" and v != getattr(Rules, k)}
    words = ["with etiquette" if k == "etiquette" else f"{k}={v}" for k, v in rules.items()]
    return ", ".join([f"seed {row['seed']}", f"{row['mode']} play", *words])


def notes_on(rows: Sequence[Row]) -> list[str]:
    """What any kind of result must say beside its figures."""
    notes = []
    for row in rows:
        agent = one_line(row["agent"])
        which = agent + (f" against {one_line(row['against'])}" if "against" in row else "")
        if row.get("graded") is not None:
            notes.append(
                "A graded estimate comes from what each move gained over expert's. Its interval "
                "includes the bias of grading, and it is never official."
            )
        if row.get("prompt_version"):
            notes.append(f"{agent} was given the prompt {one_line(row['prompt_version'])}.")
        if count := row.get("unanswered"):
            notes.append(f"In {which}, {count:,} moves were random, for want of a readable reply.")
        if count := row.get("replayed"):
            notes.append(f"In {which}, {count:,} replies were replayed from a transcript.")
    return [*dict.fromkeys(notes)]


def print_results(rows: Sequence[Row]) -> None:
    """Each row is a `Result`'s `as_dict()`."""
    marked = [
        {**r, "agent": f"{r['agent']} (unfinished)"} if r["finished"] is False else r for r in rows
    ]
    title = f"One seat against a table of each opponent ({how_played(rows[0])})"
    print_rows(title, marked, "agent", "against", "players", **_RESULT_COLUMNS)
    notes = ["A fair share is 1 win in as many matches as there are players.", *notes_on(rows)]
    if any(row["matches"] < 100 * row["players"] for row in rows):
        notes.append("Under 100 sets of deals give wide intervals. Raise --matches to narrow them.")
    print(*notes, "", sep="\n")


def flat(row: Row) -> dict[str, Any]:
    """A row for a CSV file, with each interval as two columns, and a column for each rule."""
    columns = {}
    for name, value in row.items():
        if name.endswith("_ci"):
            columns[f"{name}_low"], columns[f"{name}_high"] = value or (None, None)
        elif name == "against_checkpoints":
            columns[name] = json.dumps(value) if value else ""
        elif name == "rules":
            columns |= {f"rules_{rule}": option for rule, option in value.items()}
        elif name == "late_less_early" and isinstance(value, dict):
            columns |= flat({name: value["score"], f"{name}_ci": value["score_ci"]})
        elif name not in _NESTED:
            columns[name] = " ".join(map(str, value)) if isinstance(value, list) else value
    return columns
