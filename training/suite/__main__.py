"""`python -m training.suite`: the scorecard of any agents on the benchmark's tasks."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from training._cli import command
from training._cli.checks import MAX_MATCHES, MAX_THREADS, within
from training._cli.files import check_new_folder, check_outputs, write_csv, write_whole
from training._cli.machine import require
from training._cli.messages import say, warn
from training.learner.settings import TaskName

if TYPE_CHECKING:
    from training._cli.progress import Progress
    from training.suite.reference import Row
    from training.suite.scoring import Score


@dataclass(frozen=True, kw_only=True)
class Suite:
    """Score agents on the benchmark's tasks, which fix the rules, the opponents and the deals."""

    agents: tuple[str, ...]
    """Bots, shipped checkpoints, checkpoint folders, module:Class or sb3:model.zip."""
    tasks: tuple[TaskName, ...] = get_args(TaskName)
    """The tasks to play."""
    across_seeds: bool = False
    """The agents are runs of one method from different seeds: give an interval across them."""
    name: str = "my method"
    """With --across-seeds, the method's name in the tables and the plots."""
    reference: bool = False
    """Show the reference results too."""
    json: bool = False
    """Print one JSON object in place of the table."""
    out: Path | None = None
    """A new folder for the scorecard as JSON, CSV, Markdown, LaTeX, PNG and PDF."""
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


def _scores(options: Suite, progress: "Progress") -> Iterator["Score"]:
    from dataclasses import replace

    from training._cli.progress import part_of
    from training.agents import load
    from training.evaluation.results import distinct_runs
    from training.suite.scoring import cost, score_showing

    agents = distinct_runs(options.agents) if options.across_seeds else options.agents
    policies, tasks = {agent: load(agent) for agent in agents}, dict.fromkeys(options.tasks)
    whole = len(policies) * sum(map(cost, tasks))
    for (agent, policy), task in itertools.product(policies.items(), tasks):
        part = part_of(progress, cost(task) / whole)
        yield replace(score_showing(part, policy, task, **options.for_matches()), agent=agent)


def _write_files(folder: Path, report: dict[str, Any], rows: Sequence["Row"]) -> None:
    from training.evaluation.reports import flat
    from training.suite import pictures, scorecard

    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "scorecard.json", json.dumps(report, indent=1).encode() + b"\n")
    plain = ({k: v for k, v in row.items() if k not in ("by_players", "runs")} for row in rows)
    write_csv(folder / "scorecard.csv", map(flat, plain))
    for suffix in scorecard.SUFFIXES:
        write_whole(folder / f"scorecard{suffix}", scorecard.for_a_paper(rows, suffix).encode())
    for suffix in (".png", ".pdf"):
        pictures.plot_scores(folder / f"scorecard{suffix}", rows)
    say(f"The scorecard's files are in {folder}.")


def _report(options: Suite, scores: Sequence["Score"]) -> tuple[dict[str, Any], list["Row"]]:
    from training.evaluation.reports import print_json, print_table
    from training.suite import reference, scorecard, scoring

    by_task = {each.task: [s for s in scores if s.task == each.task] for each in scores}
    ours = [row for row in reference.read()["results"] if row["task"] in by_task]
    pooled = [runs for runs in by_task.values() if options.across_seeds and len(runs) > 1]
    report: dict[str, Any] = {
        "format_version": reference.FORMAT,
        "results": [each.as_dict() for each in scores],
        "across_seeds": [scoring.across_seeds(options.name, runs) for runs in pooled],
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
    return report, rows


def main(options: Suite) -> None:
    from training import cluster
    from training._cli.flags import typed
    from training._cli.progress import rows_of
    from training.evaluation.plots import SUFFIXES
    from training.suite import curves

    if not (options.agents and options.tasks):
        raise ValueError("Name at least one agent and one task.")
    if options.out:
        check_new_folder("out", options.out)
    check_outputs(curves=(options.curves, SUFFIXES))
    kept = {agent: curves.kept_by(agent) for agent in options.agents if options.curves}
    if "name" in typed(options) and not options.across_seeds:
        warn("--name is ignored: it needs --across-seeds.")
    with ExitStack() as stack:
        if options.ray:
            require("ray")
            stack.enter_context(cluster.connected(options.ray))  # once, for all the tasks
        with rows_of("Scoring", lambda progress: _scores(options, progress)) as scores:
            report, rows = _report(options, scores)
        if options.out:  # not after Ctrl-C, when a part could be taken for the whole
            _write_files(options.out, report, rows)
        if options.curves:
            method = options.name if options.across_seeds else None
            kept = {each.agent: kept[each.agent] for each in scores}  # a run counts once
            curves.draw(options.curves, kept, options.tasks, method, options.for_matches())


if __name__ == "__main__":
    command(Suite, main, "suite")
