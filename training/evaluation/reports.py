"""Results as tables for the terminal."""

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
from training.evaluation.results import Result

GRADED_NOTE = (
    "A graded estimate comes from what each move gained over expert's. Its interval includes the "
    "bias of grading, and it is never official."
)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are plain text, so brackets in a user's name for an agent are not read as markup."""

    def plain(cell: object) -> Text:
        return Text(printable(cell).replace("\n", "\\n"))

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console(width=None if sys.stdout.isatty() else 250)
    console.print(Text(printable(title), "bold"), table, "")


def print_json(data: Mapping[str, Any]) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))


def percent(value: float, interval: Sequence[float], sign: str = "") -> str:
    return f"{value:{sign}.1%} ({interval[0] * 100:{sign}.1f} to {interval[1] * 100:{sign}.1f})"


def how_played(seed: int, mode: str, rules: Mapping[str, Any]) -> str:
    unusual = {k: v for k, v in rules.items() if k != "num_players" and v != getattr(Rules, k)}
    words = ["with etiquette" if k == "etiquette" else f"{k}={v}" for k, v in unusual.items()]
    return ", ".join([f"seed {seed}", f"{mode} play", *words])


def prompt_note(agent: str, version: str) -> str:
    return printable(f"{agent} was given the prompt {version}.").replace("\n", " ")


def print_results(results: Sequence[Result]) -> None:
    first = results[0]
    how = how_played(first.seed, first.mode, first.rules)
    rows = []
    for result in results:
        row = {
            "agent": f"{result.agent} (unfinished)" if result.finished is False else result.agent,
            "against": result.against,
            "players": result.players,
            "matches": f"{result.matches:,}",
            "win rate (95%)": percent(result.win_rate, result.win_rate_ci),
        }
        if result.graded is not None and result.graded_ci:
            row["graded estimate"] = percent(result.graded, result.graded_ci)
        row |= {
            "fair shares": f"{result.fair_shares:.2f}",
            "points a round": f"{result.points_per_round:.1f}",
            "races lost": percent(result.races_lost, result.races_lost_ci),
            "blocked": f"{result.blocked_rounds:.2%}",
        }
        if any(each.steps is not None for each in results):
            row["steps"] = "" if result.steps is None else f"{result.steps:,}"
        rows.append(row)
    title = f"One seat against a table of each opponent ({how})"
    print_table(title, list(rows[0]), (list(row.values()) for row in rows))
    print("A fair share is 1 win in as many matches as there are players.")
    if first.graded is not None:
        print(GRADED_NOTE)
    prompts = {r.agent: r.prompt_version for r in results if r.prompt_version}
    for agent, version in prompts.items():
        print(prompt_note(agent, version))
    for r in results:
        if r.unanswered:
            which = printable(f"{r.agent} against {r.against}")
            print(f"In {which}, {r.unanswered:,} moves were random, for want of a readable reply.")
    if any(r.matches < 100 * r.players for r in results):
        print("Under 100 sets of deals give wide intervals. Raise --matches to narrow them.")
    print()


def flat(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row for a CSV file, with each interval as two columns, and a column for each rule."""
    columns = {}
    for name, value in row.items():
        if name.endswith("_ci"):
            columns[f"{name}_low"], columns[f"{name}_high"] = value or (None, None)
        elif name == "against_checkpoints":
            columns[name] = json.dumps(value) if value else ""
        elif isinstance(value, list):
            columns[name] = " ".join(map(str, value))
        elif name == "rules":
            columns |= {f"rules_{rule}": option for rule, option in value.items()}
        else:
            columns[name] = value
    return columns
