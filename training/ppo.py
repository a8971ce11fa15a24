"""`python -m training.ppo`: train, then evaluate against the baselines."""

import functools

from training._cli import command, head_start
from training.learner.settings import Settings

BASELINES = ("random", "eager", "greedy", "expert")


def main(options: Settings) -> None:
    head_start.begin()
    from training._cli.flags import typed
    from training._cli.messages import command_line, say
    from training._cli.progress import rows_of
    from training._cli.rules import rule_options
    from training.agents.checkpoints import read_config
    from training.agents.names import spelled
    from training.evaluation.reports import print_results
    from training.evaluation.results import evaluate_each
    from training.learner.run import train
    from training.learner.team import is_first

    folder = train(**typed(options))
    if not is_first():
        return
    settings = Settings(**read_config(folder)["training"])
    if settings.matches:
        evaluating = functools.partial(
            evaluate_each,
            [folder],
            BASELINES,
            sorted(set(settings.players)),
            matches=settings.matches,
            threads=settings.threads,
            device=settings.device,
            etiquette=settings.etiquette,
            **rule_options(settings.rules),
        )
        with rows_of("Evaluating", lambda progress: evaluating(progress=progress)) as results:
            print_results(results)
    if settings.task:
        say(f"Score it with: {command_line('suite', spelled(folder), '--tasks', settings.task)}")


if __name__ == "__main__":
    command(Settings, main, "ppo")
