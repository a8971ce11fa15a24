"""`python -m training.sweep`: many seeds and settings, with Ray Tune and Optuna."""

import sys

from training._cli import INTERRUPTED, command
from training._common.machine import require
from training._common.messages import command_line, say
from training.sweep.settings import Sweep


def main(sweep: Sweep) -> None:
    require("ray")
    from training.sweep.report import report
    from training.sweep.space import opened
    from training.sweep.trials import run_trials

    with opened(sweep) as (sweep, folder):
        is_finished = run_trials(sweep, folder)
    if not is_finished:
        flags = [f"--resume={folder}"]
        if sweep.ray != "local":
            flags.append(f"--ray={sweep.ray}")
        say(f"The study is not finished. Go on with: {command_line('sweep', *flags)}")
        sys.exit(INTERRUPTED)
    report(sweep, folder)


if __name__ == "__main__":
    command(Sweep, main, "sweep")
