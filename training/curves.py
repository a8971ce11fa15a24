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
    from training.evaluation import curves, plots, report
    from training.evaluation.entrants import enter

    plot = options.plot or unused_name("curves", ".png")
    check_outputs(plot=(plot, plots.SUFFIXES), csv=(options.csv, ()))
    entrants, points, rows = enter(options.runs, distinct=True, loads=False), [], []
    if len(entrants) < 2:
        raise ValueError("An interval across seeds needs two or more different runs.")
    for method in dict.fromkeys(each.method for each in entrants):
        own = [each.spec.checkpoint for each in entrants if each.method == method]
        runs = [each.folder for each in own if each]
        seeds = f"{len(runs)} seeds" if len(runs) > 1 else "one seed: too few for an interval"
        for point in curves.curves_of(f"{method} ({seeds})", runs):
            points.append(point)
            row = {"method": method, "seeds": len(runs), "curve": point.panel}
            row["steps"] = round(point.at * 1e6)
            rows.append(row | {"fair_shares": point.value, "fair_shares_ci": point.interval})
    curves.plot_curves(plot, points)
    if options.csv:
        write_csv(options.csv, map(report.flat, rows))
    say(f"Wrote {plot}.")


if __name__ == "__main__":
    command(Curves, main, "curves")
