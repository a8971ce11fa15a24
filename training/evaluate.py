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


def _how_played(result: "Result") -> dict[str, Any]:
    return {name: getattr(result, name) for name in ("against", "players", "matches", "rules")}


def _differences(at_one_table: Sequence["Result"]) -> Iterator[dict[str, Any]]:
    from training.evaluation import difference

    for first, second in itertools.combinations(at_one_table, 2):
        gap = difference(first.to_frame(), second.to_frame())
        row = {"agent": first.agent, "minus": second.agent} | _how_played(first)
        yield row | {"difference": gap.score, "difference_ci": gap.score_ci}


def _across_seeds(at_one_table: Sequence["Result"]) -> Iterator[dict[str, Any]]:
    """A row for each method of two runs or more."""
    import pandas as pd

    from training.evaluation import estimate

    frames = (each.to_frame().assign(unfinished=each.finished is False) for each in at_one_table)
    for method, runs in pd.concat(frames).groupby("method", sort=False):
        if len(unfinished := runs.groupby("run")["unfinished"].any()) > 1:
            row = {"method": method, "runs": len(unfinished), "unfinished": int(unfinished.sum())}
            row |= _how_played(at_one_table[0])
            wins = estimate(runs)
            yield row | {"win_rate": wins.score, "win_rate_ci": wins.score_ci}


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
    for table in dict.fromkeys((each.against, each.players) for each in results):
        own = [each for each in results if (each.against, each.players) == table]
        found["differences"] += _differences(own)
        found["across_seeds"] += _across_seeds(own) if options.across_seeds else []
    if options.json:
        report.print_json(found)
    else:
        report.print_results(found["results"])
        title, where = "Differences in win rate, on the same deals", ("against", "players")
        figure = {"difference (95%)": "difference:+.1%"}
        report.print_rows(title, found["differences"], "agent", "minus", *where, **figure)
        title, figure = "Across training seeds", {"win rate (95%)": "win_rate:.1%"}
        report.print_rows(title, found["across_seeds"], "method", "runs", *where, **figure)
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
    keywords: dict[str, Any] = options.for_matches()
    keywords |= {"device": options.device, "graded": options.graded}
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
