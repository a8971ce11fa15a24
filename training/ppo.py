"""`python -m training.ppo`: train, then evaluate against the baselines."""

from training._cli import command, head_start
from training.learner.settings import Settings

BASELINES = ("random", "eager", "greedy", "expert")


def main(options: Settings) -> None:
    head_start.begin()
    from training._cli.flags import typed
    from training._cli.rules import rule_options
    from training.agents.checkpoints import read_config
    from training.evaluation.reports import print_results
    from training.evaluation.results import evaluate_all
    from training.learner.run import train

    folder = train(**typed(options))
    settings = Settings(**read_config(folder)["training"])
    if settings.matches:
        results = evaluate_all(
            [folder],
            BASELINES,
            sorted(set(settings.players)),
            matches=settings.matches,
            threads=settings.threads,
            etiquette=settings.etiquette,
            **rule_options(settings.rules),
        )
        print_results(results)


if __name__ == "__main__":
    command(Settings, main, "ppo")
