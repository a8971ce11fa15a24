"""`python -m training.evaluate`: one seat of each agent against a table of each opponent."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from training._cli import command
from training._cli.matches import MatchOptions
from training._cli.rows import rows_of
from training._common.checks import PLAYERS, checked
from training._common.files import check_new_folder, write_csv
from training._common.messages import command_line, say
from training._common.progress import Progress

if TYPE_CHECKING:
    from training.evaluation import Result
    from training.evaluation.methods import Method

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
    """auto or cuda plays networks that need no prepare against rule bots on a GPU."""
    save_games: Path | None = None
    """A new folder for the records of each row's first three sets of deals."""


def _print_comparisons(report: dict[str, list[dict[str, Any]]]) -> None:
    from training.evaluation.reports import percent, print_table

    if report["differences"]:
        columns = ["agent", "minus", "against", "players"]
        print_table(
            "Differences in win rate, on the same deals",
            [*columns, "difference (95%)"],
            (
                [*(row[c] for c in columns), percent(row["difference"], row["difference_ci"], "+")]
                for row in report["differences"]
            ),
        )
    if report["across_seeds"]:
        columns = ["method", "runs", "against", "players"]
        print_table(
            "Across training seeds",
            [*columns, "win rate (95%)"],
            (
                [*(row[c] for c in columns), percent(row["win_rate"], row["win_rate_ci"])]
                for row in report["across_seeds"]
            ),
        )


def _save_games(folder: Path, results: Sequence["Result"]) -> None:
    from spoons_env import records

    folder.mkdir(parents=True, exist_ok=True)
    for row, result in enumerate(results, 1):
        for match, record in enumerate(result._records):
            deals, seat = divmod(match, result.players)
            records.save(record, folder / f"row{row}-deals{deals + 1}-seat{seat}.json")
    first = command_line("play", f"--replay={folder / 'row1-deals1-seat0.json'}")
    say(f"The records are in {folder}. See one with: {first}")


def _report(options: Evaluation, results: Sequence["Result"], methods: Sequence["Method"]) -> None:
    from training.evaluation import plots, reports
    from training.evaluation.comparing import across_seeds, paired_differences

    report = {
        "results": [result.as_dict() for result in results],
        "differences": paired_differences(results),
        "across_seeds": across_seeds(results, methods),
    }
    if options.json:
        reports.print_json(report)
    else:
        reports.print_results(results)
        _print_comparisons(report)
    if options.csv:
        rows = ({"table": name} | row for name, table in report.items() for row in table)
        write_csv(options.csv, map(reports.flat, rows))
    if options.plot:
        plots.plot_results(options.plot, results)


def main(options: Evaluation) -> None:
    from training.agents.spec import parse_agent
    from training.evaluation.entrants import entrant
    from training.evaluation.methods import methods_of
    from training.evaluation.results import evaluate_each

    against: list[Any] = list(dict.fromkeys(options.against))
    if options.mixed:
        against = [options.against]
        if "players" not in options.typed:
            others = PLAYERS[0] - 1, PLAYERS[1] - 1
            checked("With --mixed, the number of --against", len(options.against), int, others)
    keywords: dict[str, Any] = options.for_matches()
    keywords |= {"device": options.device, "graded": options.graded}
    specs = [parse_agent(name) for name in options.agents]
    methods = methods_of(specs) if options.across_seeds else []
    if options.across_seeds and not any(len(method.runs) > 1 for method in methods):
        raise ValueError(
            "--across-seeds needs two or more seeds of the same settings. Name each run."
        )
    if options.save_games:
        check_new_folder("save-games", options.save_games)
        keywords["recorded"] = _SETS_SAVED
    with redirect_stdout(sys.stderr):  # a user's policy may print
        agents = [*map(entrant, [run for method in methods for run in method.runs] or specs)]
    players, rules = options.tables(agents, len(options.against) + 1 if options.mixed else None)

    def work(progress: Progress) -> Iterator["Result"]:
        return evaluate_each(agents, against, players, progress=progress, **keywords, **rules)

    with rows_of("Evaluating", work) as results:
        _report(options, results, methods)
    if options.save_games:
        _save_games(options.save_games, results)


if __name__ == "__main__":
    command(Evaluation, main, "evaluate")
