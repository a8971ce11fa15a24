"""`python -m training.sweep`: many seeds and settings, with Ray Tune and Optuna."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from training._cli import INTERRUPTED, command, require, say


@dataclass(frozen=True)
class Sweep:
    """Train each setting from several seeds, stop poor settings early, and compare the rest."""

    vary: tuple[str, ...] = ()
    """Flags of training.ppo, as learning-rate=1e-4:1e-2:log, gae-lambda=0:1 or epochs=1,2."""
    trials: int = 8
    """Settings to try; fewer if the choices in --vary allow no more."""
    seeds: int = 3
    """Runs of each setting."""
    steps: int = 4_000_000
    """Learner decisions in each run."""
    stages: int = 4
    """Times that a setting is evaluated; after each but the last it may be stopped."""
    players: int = 4
    """The table's size."""
    against: str = "expert"
    """The opponent, in training and in evaluation."""
    matches: int = 4000
    """Matches in each evaluation of a run."""
    seed: int = 0
    """For the search, and the first of the runs' seeds."""
    out: Path | None = None
    """A new folder for the study. On a cluster, every node must be able to write to it."""
    resume: Path | None = None
    """Go on with the study in this folder, under its own settings."""
    ray: str = "local"
    """A Ray cluster's address; by default one is started on this machine."""
    json: bool = False
    """Print one JSON object in place of the table."""


def main(sweep: Sweep) -> None:
    require("ray")
    from training.study.space import settle

    sweep, folder = settle(sweep)

    from training.study.report import report
    from training.study.trials import run_trials

    if not run_trials(sweep, folder):
        resume = shlex.quote(f"--resume={folder}")
        say(f"The study is not finished. Go on with: python -m training.sweep {resume}")
        sys.exit(INTERRUPTED)
    report(sweep, folder)


if __name__ == "__main__":
    command(Sweep, main, "sweep")
