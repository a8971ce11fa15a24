"""`python -m training.curves`: a method's learning curves, with intervals across its seeds."""

from dataclasses import dataclass
from pathlib import Path

from training._cli import command
from training._cli.files import check_outputs, write_csv
from training._cli.messages import say, warn


@dataclass(frozen=True)
class Curves:
    """Draw the mean learning curve of some runs, and that of their held-out evaluations."""

    runs: tuple[Path, ...]
    """Folders that training.ppo wrote, from different seeds."""
    plot: Path = Path("curves.png")
    """A .png, .svg or .pdf file."""
    csv: Path | None = None
    """Also write the curves' points to this file."""


def main(options: Curves) -> None:
    from training.evaluation import curves, plots

    check_outputs(plot=(options.plot, plots.SUFFIXES), csv=(options.csv, ()))
    runs = list(dict.fromkeys(run.resolve() for run in options.runs))
    if len(runs) < 2:
        raise ValueError("An interval across seeds needs two or more different runs.")
    if len(runs) < len(options.runs):
        warn("A run that is named twice is counted once.")
    found = {"training matches": curves.training_curve(runs)} | curves.held_out_curves(runs)
    plots.plot_curves(options.plot, found, f"The mean of {len(runs)} runs")
    if options.csv:
        rows = [
            {"curve": name, "steps": steps, "fair_shares": share}
            | {"fair_shares_ci_low": share - half, "fair_shares_ci_high": share + half}
            for name, curve in found.items()
            for steps, share, half in zip(*curve, strict=True)
        ]
        write_csv(options.csv, rows)
    say(f"Wrote {options.plot}.")


if __name__ == "__main__":
    command(Curves, main, "curves")
