"""`python -m training.tournament`: ratings for any agents, from mixed tables."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

from training._cli import command
from training._cli.matches import MatchOptions
from training._common.files import write_csv


@dataclass(frozen=True, kw_only=True)
class Tournament(MatchOptions):
    """Seat the agents together at random, rotate each line-up through the seats, and rate them."""

    anchor: str = "expert"
    """The agent whose rating is 0. If it is not among the agents, it plays some further matches."""


def _played(report: dict[str, Any]) -> str:
    sizes = ", ".join(map(str, report["players"]))
    return f"{report['matches']:,} matches at tables of {sizes}"


def _rating(row: dict[str, Any]) -> str:
    if row["rating"] is None:
        return "none"
    low, high = row["rating_ci"]
    return f"{row['rating']:+.0f} ({low:+.0f} to {high:+.0f})"


def _print(report: dict[str, Any]) -> None:
    from training.evaluation.reports import how_played, print_table

    how = how_played(report["seed"], report["mode"], report["rules"])
    results = report["results"]
    print_table(
        f"Elo ratings from {_played(report)} ({how}), with {report['anchor']} at 0",
        ["agent", "rating (95%)", "seats played", "fair shares"],
        (
            [
                row["agent"],
                _rating(row),
                f"{row['seats_played']:,}",
                f"{row['fair_shares']:.2f}",
            ]
            for row in results
        ),
    )
    if any(row["rating"] is None for row in results):
        print("An agent has no rating until it has both beaten and lost to a rated one.\n")
    names = [row["agent"] for row in results]
    print_table(
        "The row's share of the wins that it and the column took at the same table",
        ["", *names],
        (
            [name, *("" if share is None else f"{share:.1%}" for share in row)]
            for name, row in zip(names, report["cross_table"], strict=True)
        ),
    )


def main(options: Tournament) -> None:
    import numpy as np

    from training._common.progress import Bar
    from training.evaluation import plots, ratings, reports
    from training.evaluation.entrants import entrant

    with redirect_stdout(sys.stderr), Bar("Playing") as bar:  # a user's policy may print
        keywords = options.for_matches()
        agents = [entrant(name) for name in options.agents]
        players, rules = options.tables(agents)
        report = ratings.tournament(agents, players, rules, options.anchor, bar.advance, **keywords)
    if options.json:
        reports.print_json(report)
    else:
        _print(report)
    if options.csv:
        write_csv(options.csv, map(reports.flat, report["results"]))
    if options.plot:
        names = [row["agent"] for row in report["results"]]
        table = np.array(report["cross_table"], float)
        plots.plot_cross_table(options.plot, names, table, _played(report))


if __name__ == "__main__":
    command(Tournament, main, "tournament")
