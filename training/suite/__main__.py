"""`python -m training.suite`: the scorecard of any agents on the benchmark's tasks."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from training._cli import command
from training._cli.matches import TableFiles
from training._cli.rows import printing_to_stderr, rows_of
from training._common.checks import MAX_MATCHES, MAX_THREADS, within
from training._common.files import check_new_folder, check_outputs
from training._common.machine import require
from training._common.messages import say, warn

if TYPE_CHECKING:
    from training.evaluation.entrants import Entrant


@dataclass(frozen=True, kw_only=True)
class Suite(TableFiles):
    """Score agents on the benchmark's tasks, which fix the rules, the opponents and the deals."""

    agents: tuple[str, ...]
    """Bots, shipped checkpoints, checkpoint folders, module:Class or sb3:model.zip."""
    tasks: tuple[str, ...] = ("round", "match", "tables", "strangers", "race")
    """Some of ours, or module:name for a Task of your own. Also --task."""
    steps: int | None = within(None, 0, 10**13)
    """All the steps behind any agent whose origin is unknown. Without them it is not official."""
    across_seeds: bool = False
    """Group the runs by their settings, and compare the groups across their seeds. Agents of your
    own class are grouped by their options, apart from paths and seed. sb3: models are grouped by
    the settings in their files, which leave out the environment's."""
    name: str = "my method"
    """With --across-seeds, the method's name, if there is only one."""
    graded: bool = False
    """In the tasks against expert, also estimate the score by grading each move."""
    reference: bool = False
    """Show the reference results too."""
    json: bool = False
    """Print one JSON object in place of the table. It has a format_version and four lists: results,
    whose rows are Scores, across_seeds, differences and reference."""
    out: Path | None = None
    """A new folder for the scorecard as JSON, CSV, Markdown, LaTeX, PNG and PDF, with the scores
    by round, by race and by opponent."""
    curves: Path | None = None
    """Score the checkpoints that each run kept, and draw them beside the reference curves in this
    .png, .svg or .pdf file."""
    sets: int | None = within(None, 1, MAX_MATCHES)
    """Play only so many sets of deals, for a quick look. The scores are then not official."""
    threads: int | None = within(None, 1, MAX_THREADS)
    """By default every core. The results do not depend on it."""
    ray: str | None = None
    """Play on the Ray cluster at this address, with the same results."""


def _entrants(options: Suite) -> list["Entrant"]:
    from training.evaluation.entrants import enter

    with printing_to_stderr():
        agents = enter(dict.fromkeys(options.agents), distinct=options.across_seeds)
    if options.across_seeds and len({each.method for each in agents}) == 1:
        if len(agents) < 2:
            raise ValueError("--across-seeds needs two or more different runs. Name each one.")
        return [each._replace(method=options.name) for each in agents]
    if "name" in options.typed:
        warn("--name is ignored: it needs --across-seeds, and runs with the same settings.")
    return agents


def main(options: Suite) -> None:
    from training import cluster
    from training.agents.tasks import parse_task
    from training.evaluation.plots import SUFFIXES
    from training.suite import learning, outputs, scoring

    if not (options.agents and options.tasks):
        raise ValueError("Name at least one agent and one task.")
    if options.out:
        check_new_folder("out", options.out)
    check_outputs(curves=(options.curves, SUFFIXES), **options.outputs())
    tasks = [*{spec.name: spec for spec in map(parse_task, options.tasks)}.values()]
    agents = _entrants(options)
    kept = [learning.kept_checkpoints(each.spec) for each in agents if options.curves]
    playing = {name: getattr(options, name) for name in ("sets", "threads", "ray")}
    with ExitStack() as stack:
        if options.ray:
            require("ray")
            stack.enter_context(cluster.connected(options.ray))  # once, for all the tasks
        work = partial(scoring.score_each, agents, tasks, options.graded, steps=options.steps)
        with rows_of("Scoring", partial(work, **playing)) as scores:
            card = outputs.Card(scores, options.reference)
            if options.across_seeds:
                card.compare(agents, tasks)
            card.print(options.json)
        # Not after Ctrl-C, when a part could be taken for the whole.
        options.write_tables([each.table for each in scores])
        if options.out:
            card.write(options.out)
            say(f"The scorecard's files are in {options.out}.")
        if options.curves:
            names = [each.method if options.across_seeds else each.spec.name for each in agents]
            curves = partial(learning.curves_of, [*zip(names, kept, strict=True)], tasks, **playing)
            with rows_of("Scoring the curves", curves) as runs:
                learning.plot_beside_the_reference(options.curves, runs)


if __name__ == "__main__":
    command(Suite, main, "suite")
