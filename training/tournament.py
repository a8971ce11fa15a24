"""`python -m training.tournament`: ratings for any agents, from mixed tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from training._cli import command
from training._cli.matches import MatchOptions
from training._cli.rows import printing_to_stderr
from training._common.files import write_csv
from training._common.progress import Bar


@dataclass(frozen=True, kw_only=True)
class Tournament(MatchOptions):
    """Seat the agents together at random, rotate each line-up through the seats, and rate them."""

    anchor: str = "expert"
    """The agent whose rating is 0. If it is not among the agents, it plays some further matches."""


def _print(found: Mapping[str, Any], played: str) -> None:
    from training.evaluation import report

    results = found["results"]
    title = f"Elo ratings from {played} ({report.how_played(found)}), with {found['anchor']} at 0"
    columns = {"rating (95%)": "rating:+.0f", "seats played": "seats_played:,"}
    columns |= {"fair shares": "fair_shares:.2f", "prompt": "prompt_version"}
    if any(row["prompt_version"] for row in results):
        columns["unanswered"] = "unanswered:,"
    report.print_rows(title, results, "agent", **columns)
    if any(row["rating"] is None for row in results):
        print("An agent has no rating until it has both beaten and lost to a rated one.")
    print(*report.notes_on(results), "", sep="\n")
    names = [row["agent"] for row in results]
    rows = [
        [name, *("" if share is None else f"{share:.1%}" for share in shares)]
        for name, shares in zip(names, found["cross_table"], strict=True)
    ]
    title = "The row's share of the wins that it and the column took at the same table"
    report.print_table(title, ["", *names], rows)


def main(options: Tournament) -> None:
    import numpy as np

    from training.evaluation import plots, ratings, report
    from training.evaluation.entrants import enter
    from training.evaluation.results import tables_for

    keywords, count = options.for_matches(), len(options.agents)
    with printing_to_stderr(), Bar("Playing") as bar:
        field = enter([*options.agents, *{options.anchor} - {*options.agents}])
        if len({each.spec.name for each in field[:count]}) < max(count, 2):
            raise ValueError("A tournament needs two or more agents, each named once.")
        players, given = options.tables(field[:count])
        tables = tables_for(field, players, given)
        stages = ratings.play_stages(field, count, tables, bar.advance, **keywords)
    rules = asdict(tables[0]) | ({"num_players": players} if len(players) > 1 else {})
    shared = {"anchor": options.anchor, "rules": rules}
    found: dict[str, Any] = {"players": players, "seed": options.seed, "mode": options.mode}
    found |= shared | ratings.standings(field, count, stages, options.anchor, options.seed)
    results = found["results"] = [row | shared for row in found["results"]]
    played = f"{found['matches']:,} matches at tables of {', '.join(map(str, players))}"
    if options.json:
        report.print_json(found)
    else:
        _print(found, played)
    if options.csv:
        write_csv(options.csv, map(report.flat, results))
    options.write_tables(stages)
    if options.plot:
        names = [row["agent"] for row in results]
        plots.plot_cross_table(options.plot, names, np.array(found["cross_table"], float), played)


if __name__ == "__main__":
    command(Tournament, main, "tournament")
