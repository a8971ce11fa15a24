"""`python -m training.people`: the win rates of the people in a folder of records."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from training._cli import command
from training._common.files import check_outputs, write_csv
from training._common.flags import Flags

if TYPE_CHECKING:
    import pandas as pd

_HINTS = {"no": "without hints", "yes": "with hints", "unknown": "with hints not recorded"}
_COLUMNS = {"win rate (95%)": "win_rate:.1%", "graded estimate": "graded:.1%"}


@dataclass(frozen=True, kw_only=True)
class People(Flags):
    """Score the people in a folder of records, apart by rules, opponents and hints."""

    folder: Path
    """The folder in which training.play --web kept the records."""
    json: bool = False
    """Print one JSON object in place of the tables."""
    csv: Path | None = None
    """Also write the results to this file."""
    matches_csv: Path | None = None
    """Write a row for each match to this file, for statistics of your own."""


def _title(row: dict[str, Any]) -> str:
    from spoons_env import Rules

    names = row["opponents"]
    against = f"{len(names)} × {names[0]}" if len(set(names)) == 1 else " + ".join(names)
    usual = vars(Rules(row["rules"]["num_players"]))
    rules = [f"{name}={value}" for name, value in row["rules"].items() if value != usual[name]]
    if row["set_up"]:
        rules.append("from a set-up position")
    return ", ".join([f"Against {against}", _HINTS[row["hinted"]], *rules])


def _print(rows: list[dict[str, Any]]) -> None:
    from training.evaluation import report

    for title, alike in itertools.groupby(rows, _title):
        columns = "visitor", "matches", "unfinished"
        report.print_rows(report.one_line(title), list(alike), *columns, **_COLUMNS)
    if any(row["unfinished"] for row in rows):
        print("Unfinished matches are left out, which flatters anybody who left when behind.")
    print("Only matches of cards against expert in every other seat have a graded estimate.")


def _plain_rows(matches: "pd.DataFrame") -> Iterator[dict[Any, Any]]:
    for row in matches.astype(object).where(matches.notna(), None).to_dict("records"):
        yield row | {"rules": vars(row["rules"]), "opponents": " + ".join(row["opponents"])}


def main(options: People) -> None:
    from training.evaluation import people, report

    check_outputs(csv=(options.csv, ()), **{"matches-csv": (options.matches_csv, ())})
    matches = people.read_matches(options.folder)
    rows = people.scores(matches)
    if options.json:
        report.print_json({"results": rows})
    else:
        _print(rows)
    if options.csv:
        write_csv(options.csv, map(report.flat, rows))
    if options.matches_csv:
        write_csv(options.matches_csv, map(report.flat, _plain_rows(matches)))


if __name__ == "__main__":
    command(People, main, "people")
