"""`python -m training.ppo`: train, then evaluate against the baselines."""

import sys

from training._cli import INTERRUPTED, command, say
from training.config import TrainConfig

BASELINES = ("random", "eager", "greedy", "expert")


def main(config: TrainConfig) -> None:
    from training.learner.settings import settle

    config = settle(config, sys.argv)

    from training.evaluation import evaluate_all
    from training.learner.run import train
    from training.reports import print_results

    run = train(config)
    if not run.finished:
        say(run.how_to_resume())
        sys.exit(INTERRUPTED)
    say(f"Saved in {run.folder}. {run.time_split()}")
    if config.matches:
        results = evaluate_all(
            [run.folder],
            BASELINES,
            sorted(set(config.players)),
            matches=config.matches,
            etiquette=config.etiquette,
        )
        print_results(results)


if __name__ == "__main__":
    command(TrainConfig, main, "ppo")
