"""`python -m training.ppo`: train, then evaluate against the baselines."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from training._cli import command
from training._cli.rows import rows_of
from training._common.messages import command_line, say
from training._common.progress import Progress
from training.runs import head_start
from training.runs.options import TrainOptions

if TYPE_CHECKING:
    from training.evaluation import Result

BASELINES = ("random", "eager", "greedy", "expert")


def main(options: TrainOptions) -> None:
    head_start.begin()
    from training.agents.spec import spelled
    from training.evaluation.entrants import enter
    from training.evaluation.report import print_results
    from training.evaluation.results import evaluate_each
    from training.runs.run import make_run

    run = make_run(options.given(), command_line("ppo"))
    settings = run.settings
    if run.ppo.team.rank != 0:
        return

    def against_the_baselines(progress: Progress) -> Iterator["Result"]:
        return evaluate_each(
            enter([run.folder]),
            BASELINES,
            sorted(set(settings.players)),
            settings.all_rules,
            progress,
            matches=settings.matches,
            threads=settings.threads,
            device=str(run.ppo.team.device),
        )

    if settings.matches:
        with rows_of("Evaluating", against_the_baselines) as results:
            print_results([each.as_dict() for each in results])
    if settings.task and settings.task.has_a_path:
        scoring = command_line("suite", spelled(run.folder), "--tasks", settings.task.name)
        say(f"Score it with: {scoring}")


if __name__ == "__main__":
    command(TrainOptions, main, "ppo")
