"""`python -m training.suite`: the scorecard of any agents on the benchmark's tasks."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from training._cli import command
from training._cli.rows import rows_of
from training._common.checks import MAX_MATCHES, MAX_THREADS, within
from training._common.files import check_new_folder, check_outputs, write_csv, write_whole
from training._common.flags import Flags
from training._common.machine import require
from training._common.messages import say, warn
from training._common.progress import Progress, part_of
from training.runs.options import TaskName

if TYPE_CHECKING:
    from training.agents.spec import AgentSpec
    from training.evaluation.methods import Method
    from training.suite.reference import Row
    from training.suite.scoring import Score

_NESTED = ("by_players", "by_round", "by_opponent", "runs")
_PICTURES = (".png", ".pdf")


@dataclass(frozen=True, kw_only=True)
class Suite(Flags):
    """Score agents on the benchmark's tasks, which fix the rules, the opponents and the deals."""

    agents: tuple[str, ...]
    """Bots, shipped checkpoints, checkpoint folders, module:Class or sb3:model.zip."""
    tasks: tuple[TaskName, ...] = get_args(TaskName)
    """The tasks to play."""
    across_seeds: bool = False
    """Group the runs by their settings, and compare the groups across their seeds."""
    name: str = "my method"
    """With --across-seeds, the method's name, if there is only one."""
    graded: bool = False
    """In the tasks against expert, also estimate the score by grading each move."""
    reference: bool = False
    """Show the reference results too."""
    json: bool = False
    """Print one JSON object in place of the table."""
    out: Path | None = None
    """A new folder for the scorecard as JSON, CSV, Markdown, LaTeX, PNG and PDF, with the scores
    by round and by opponent."""
    curves: Path | None = None
    """Score the checkpoints that each run kept, and draw them beside the reference curves in this
    .png, .svg or .pdf file."""
    sets: int | None = within(None, 1, MAX_MATCHES)
    """Play only so many sets of deals, for a quick look. The scores are then not official."""
    threads: int | None = within(None, 1, MAX_THREADS)
    """By default every core. The results do not depend on it."""
    ray: str | None = None
    """Play on the Ray cluster at this address, with the same results."""

    def for_matches(self) -> dict[str, Any]:
        return {"sets": self.sets, "threads": self.threads, "ray": self.ray}


def _graded_tasks(tasks: Sequence[str]) -> list[str]:
    """Those that can be graded. Warn of the others, or refuse them if there is no such task."""
    from training.suite.scoring import check_task_gradable

    refusals = {}
    for task in tasks:
        try:
            check_task_gradable(task)
        except ValueError as error:
            refusals[task] = error
    if refusals.keys() == set(tasks):
        raise refusals[tasks[0]]
    for refusal in refusals.values():
        warn(str(refusal))
    return [task for task in tasks if task not in refusals]


def _scores(
    options: Suite, specs: Sequence["AgentSpec"], graded: Sequence[str], progress: Progress
) -> Iterator["Score"]:
    from training.evaluation.entrants import entrant
    from training.evaluation.graded import check_agents_gradable
    from training.suite.scoring import cost, score_showing

    agents = [entrant(spec) for spec in specs]
    if graded:
        check_agents_gradable(agents)
    costs = {task: cost(task, options.sets, task in graded) for task in options.tasks}
    whole = len(agents) * sum(costs.values())
    for agent, task in itertools.product(agents, costs):
        part = part_of(progress, costs[task] / whole)
        yield score_showing(part, agent, task, **options.for_matches(), graded=task in graded)


def _write_parts(folder: Path, rows: Sequence["Row"]) -> None:
    """Write the scores by round and by opponent, and draw those that have several parts."""
    from training.evaluation.reports import flat
    from training.suite import pictures

    for kind, draw in (("round", pictures.plot_rounds), ("opponent", pictures.plot_opponents)):
        lines, several = [], []
        for row in rows:
            parts = row.get(f"by_{kind}", {})
            named = parts if isinstance(parts, dict) else dict(enumerate(parts, 1))
            whose = {"agent": row["agent"], "task": row["task"]}
            lines += [flat(whose | {kind: name} | part) for name, part in named.items()]
            if len(parts) > 1:
                several.append(row)
        write_csv(folder / f"by_{kind}.csv", lines)
        if several:
            for suffix in _PICTURES:
                draw(folder / f"by_{kind}{suffix}", several)


def _write_files(folder: Path, report: dict[str, Any], rows: Sequence["Row"]) -> None:
    from training.evaluation.reports import flat
    from training.suite import pictures, scorecard

    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "scorecard.json", json.dumps(report, indent=1).encode() + b"\n")
    plain = ({k: v for k, v in row.items() if k not in _NESTED} for row in rows)
    write_csv(folder / "scorecard.csv", map(flat, plain))
    if report["differences"]:
        write_csv(folder / "differences.csv", map(flat, report["differences"]))
    for suffix in scorecard.SUFFIXES:
        write_whole(folder / f"scorecard{suffix}", scorecard.for_a_paper(rows, suffix).encode())
    for suffix in _PICTURES:
        pictures.plot_scores(folder / f"scorecard{suffix}", rows)
    _write_parts(folder, rows)
    say(f"The scorecard's files are in {folder}.")


def _methods(options: Suite, specs: Sequence["AgentSpec"]) -> list["Method"]:
    from training.evaluation.methods import methods_of

    methods = methods_of(specs) if options.across_seeds else []
    if len(methods) == 1:
        if len(methods[0].runs) < 2:
            raise ValueError("--across-seeds needs two or more different runs. Name each one.")
        return [methods[0]._replace(name=options.name)]
    if "name" in options.typed:
        warn("--name is ignored: it needs --across-seeds, and runs with the same settings.")
    return methods


def _print_differences(rows: Sequence["Row"]) -> None:
    from training.evaluation.comparing import verdict
    from training.evaluation.reports import percent, print_table

    def cells(row: "Row") -> list[str]:
        gap, interval = row["difference"], row["difference_ci"]
        figures = percent(gap, interval, "+") if interval else f"{gap:+.1%}"
        seeds = "{} and {}".format(*row["seeds"])
        return [row["task"], row["method"], row["minus"], seeds, figures, verdict(row)]

    print()
    header = ["task", "method", "minus", "seeds", "difference (95%)", "verdict"]
    print_table("Differences across seeds, on the same deals", header, map(cells, rows))


def _report(
    options: Suite, scores: Sequence["Score"], methods: Sequence["Method"]
) -> tuple[dict[str, Any], list["Row"]]:
    from training.evaluation import comparing
    from training.evaluation.reports import print_json, print_table
    from training.suite import reference, scorecard, scoring

    by_task = {each.task: [s for s in scores if s.task == each.task] for each in scores}
    ours = [row for row in reference.read()["results"] if row["task"] in by_task]
    pooled, differences = [], []
    for task, own in by_task.items():
        by_run = {each.agent: each.by_set for each in own}
        differences += [{"task": task} | row for row in comparing.differences(methods, by_run)]
        for method in methods:
            if len(runs := comparing.runs_of(method, by_run)) > 1:
                pooled.append(
                    scoring.across_seeds(method.name, [s for s in own if s.agent in runs])
                )
    report: dict[str, Any] = {
        "format_version": reference.FORMAT,
        "results": [each.as_dict() for each in scores],
        "across_seeds": pooled,
        "differences": differences,
        # Those without matches are the exact rates of the race, which every score there needs.
        "reference": [row for row in ours if options.reference or not row["matches"]],
    }
    shown = [row | {"agent": f"{row['agent']} (reference)"} for row in report["reference"]]
    rows = [*report["results"], *report["across_seeds"], *shown]
    if options.json:
        print_json(report)
    else:
        header, *lines = scorecard.cells(rows)
        print_table("Scorecard", header, lines)
        print(*scorecard.notes(rows), sep="\n")
        if differences:
            _print_differences(differences)
    return report, rows


def main(options: Suite) -> None:
    from training import cluster
    from training.agents.spec import parse_agent
    from training.evaluation.plots import SUFFIXES
    from training.suite import curves

    if not (options.agents and options.tasks):
        raise ValueError("Name at least one agent and one task.")
    if options.out:
        check_new_folder("out", options.out)
    check_outputs(curves=(options.curves, SUFFIXES))
    graded = _graded_tasks(options.tasks) if options.graded else []
    specs = [parse_agent(name) for name in dict.fromkeys(options.agents)]
    methods = _methods(options, specs)
    labelled = [(method.name, run) for method in methods for run in method.runs]
    labelled = labelled or [(spec.name, spec) for spec in specs]
    kept = [(label, curves.checkpoints_of(run)) for label, run in labelled if options.curves]
    with ExitStack() as stack:
        if options.ray:
            require("ray")
            stack.enter_context(cluster.connected(options.ray))  # once, for all the tasks
        runs = [run for _, run in labelled]
        with rows_of("Scoring", partial(_scores, options, runs, graded)) as scores:
            report, rows = _report(options, scores, methods)
        if options.out:  # not after Ctrl-C, when a part could be taken for the whole
            _write_files(options.out, report, rows)
        if options.curves:
            scoring = partial(curves.curves_of, kept, options.tasks, options.for_matches())
            with rows_of("Scoring the curves", scoring) as rows:
                curves.draw(options.curves, rows, options.tasks)


if __name__ == "__main__":
    command(Suite, main, "suite")
