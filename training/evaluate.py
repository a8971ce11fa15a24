"""`python -m training.evaluate`: one seat of each agent against a table of each opponent."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from training._cli import command
from training._cli.matches import MatchOptions
from training._cli.rows import printing_to_stderr, rows_of
from training._common.checks import PLAYERS, checked
from training._common.files import check_new_folder, write_csv
from training._common.messages import command_line, say

if TYPE_CHECKING:
    from training.evaluation import Result

_SETS_SAVED = 3


@dataclass(frozen=True, kw_only=True)
class Evaluation(MatchOptions):
    """Play one seat of each agent against a table of each opponent, all on the same deals."""

    against: tuple[str, ...] = ("expert",)
    """The opponents, named as agents are. Also --opponents."""
    mixed: bool = False
    """Seat the opponents together at one table, clockwise from the agent."""
    across_seeds: bool = False
    """Group the runs by their settings, and give an interval across each group's seeds."""
    graded: bool = False
    """Against expert, also estimate the win rate by grading each move. It needs fewer matches."""
    device: str = "cpu"
    """auto or cuda runs the networks on a GPU."""
    save_games: Path | None = None
    """A new folder for the records of each row's first three sets of deals."""


def _comparisons(results: Sequence["Result"]) -> Iterator[tuple[str, dict[str, Any]]]:
    """At each table: each pair of agents' difference, and each method of two runs or more."""
    import pandas as pd

    from training.evaluation import stats

    for against, players in dict.fromkeys((each.against, each.players) for each in results):
        own = [each for each in results if (each.against, each.players) == (against, players)]
        played = {
            "against": against,
            "players": players,
            "matches": own[0].matches,
            "rules": own[0].rules,
        }
        for first, second in itertools.combinations(own, 2):
            gap = stats.difference(first.table.matches, second.table.matches)
            row = {"agent": first.agent, "minus": second.agent} | played
            yield "differences", row | {"difference": gap.score, "difference_ci": gap.score_ci}
        rows = pd.concat(each.to_frame().assign(unfinished=each.finished is False) for each in own)
        for method, runs in rows.groupby("method", sort=False):
            if len(unfinished := runs.groupby("run")["unfinished"].any()) > 1:
                wins = stats.estimate(runs)
                row = {
                    "method": method,
                    "runs": len(unfinished),
                    "unfinished": int(unfinished.sum()),
                }
                yield (
                    "across_seeds",
                    row | played | {"win_rate": wins.score, "win_rate_ci": wins.score_ci},
                )


def _save_games(folder: Path, results: Sequence["Result"]) -> None:
    from spoons_env import records

    folder.mkdir(parents=True, exist_ok=True)
    for number, result in enumerate(results, 1):
        for row in result.table.matches.dropna(subset="record").itertuples():
            records.save(row.record, folder / f"row{number}-deals{row.set + 1}-seat{row.seat}.json")
    first = command_line("play", f"--replay={folder / 'row1-deals1-seat0.json'}")
    say(f"The records are in {folder}. See one with: {first}")


def _report(options: Evaluation, results: Sequence["Result"]) -> None:
    from training.evaluation import report
    from training.evaluation.plots import Point, plot

    found = {"results": [each.as_dict() for each in results], "differences": [], "across_seeds": []}
    for kind, row in _comparisons(results):
        if kind == "differences" or options.across_seeds:
            found[kind].append(row)
    if options.json:
        report.print_json(found)
    else:
        report.print_results(found["results"])
        title, columns = (
            "Differences in win rate, on the same deals",
            ["agent", "minus", "against", "players"],
        )
        report.print_rows(
            title, found["differences"], *columns, **{"difference (95%)": "difference:+.1%"}
        )
        title, columns = "Across training seeds", ["method", "runs", "against", "players"]
        report.print_rows(
            title, found["across_seeds"], *columns, **{"win rate (95%)": "win_rate:.1%"}
        )
    if options.csv:
        write_csv(options.csv, (report.flat({"table": k} | row) for k in found for row in found[k]))
    options.write_tables([each.table for each in results])
    if options.plot:
        points = []
        for each in results:
            panel, name = f"{each.players} players", f"against {each.against}"
            points.append(Point(panel, each.agent, name, each.win_rate, each.win_rate_ci))
            points.append(Point(panel, "fair share", None, 1 / each.players))
        plot(options.plot, points, f"win rate, % (95% interval; {options.matches:,} matches each)")


def main(options: Evaluation) -> None:
    from training.evaluation.entrants import enter
    from training.evaluation.results import evaluate_each

    against: list[Any] = [options.against] if options.mixed else [*dict.fromkeys(options.against)]
    if options.mixed and "players" not in options.typed:
        others = PLAYERS[0] - 1, PLAYERS[1] - 1
        checked("With --mixed, the number of --against", len(options.against), int, others)
    keywords: dict[str, Any] = options.for_matches() | {
        "device": options.device,
        "graded": options.graded,
    }
    if options.save_games:
        check_new_folder("save-games", options.save_games)
        keywords["recorded"] = _SETS_SAVED
    with printing_to_stderr():
        agents = enter(options.agents, distinct=options.across_seeds)
    if options.across_seeds and len({each.method for each in agents}) == len(agents):
        raise ValueError("--across-seeds needs two or more seeds of the same settings.")
    players, rules = options.tables(agents, len(options.against) + 1 if options.mixed else None)
    work = partial(evaluate_each, agents, against, players, rules, **keywords)
    with rows_of("Evaluating", work) as results:
        _report(options, results)
    if options.save_games:
        _save_games(options.save_games, results)


if __name__ == "__main__":
    command(Evaluation, main, "evaluate")
