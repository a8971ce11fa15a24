"""`python -m training.curves`: each method's learning curves, with intervals across its seeds."""

from dataclasses import dataclass
from pathlib import Path

from training._cli import command
from training._common.files import check_outputs, unused_name, write_csv
from training._common.messages import say


@dataclass(frozen=True)
class Curves:
    """Group runs by their settings, and draw each group's mean learning and held-out curves."""

    runs: tuple[Path, ...]
    """Folders that training.ppo wrote, from different seeds."""
    plot: Path | None = None
    """A .png, .svg or .pdf file; by default curves.png, or a name like it that is not in use."""
    csv: Path | None = None
    """Also write the curves' points to this file."""


def main(options: Curves) -> None:
    from training.agents.spec import parse_agent
    from training.evaluation import curves, plots, reports
    from training.evaluation.methods import methods_of

    plot = options.plot or unused_name("curves", ".png")
    check_outputs(plot=(plot, plots.SUFFIXES), csv=(options.csv, ()))
    methods = methods_of([parse_agent(run) for run in options.runs])
    if sum(len(method.runs) for method in methods) < 2:
        raise ValueError("An interval across seeds needs two or more different runs.")
    drawn, rows = {}, []
    for method in methods:
        runs = [run.checkpoint.folder for run in method.runs if run.checkpoint]
        seeds = f"{len(runs)} seeds" if len(runs) > 1 else "one seed: too few for an interval"
        found = {"training matches": curves.training_curve(runs)} | curves.held_out_curves(runs)
        for name, curve in found.items():
            drawn[f"{method.name} ({seeds}): {name}"] = curve
            about = {"method": method.name, "seeds": len(runs), "curve": name}
            for steps, share, half in zip(*curve, strict=True):
                interval = (share - half, share + half) if len(runs) > 1 else None
                point = {"steps": steps, "fair_shares": share, "fair_shares_ci": interval}
                rows.append(about | point)
    plots.plot_curves(plot, drawn, "Each method's mean over its seeds")
    if options.csv:
        write_csv(options.csv, map(reports.flat, rows))
    say(f"Wrote {plot}.")


if __name__ == "__main__":
    command(Curves, main, "curves")
