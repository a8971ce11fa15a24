"""A study's table and curves, with intervals across seeds."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from training._common.files import write_csv
from training._common.messages import without_notices
from training.evaluation import curves, estimate
from training.evaluation.entrants import enter, with_own_rules
from training.evaluation.report import flat, print_json, print_rows
from training.evaluation.results import evaluate_each
from training.sweep import space
from training.sweep.settings import Sweep
from training.sweep.trials import read_trials

_CURVES = 8


def _row(sweep: Sweep, folder: Path, trial: dict[str, Any], runs: list[Path]) -> dict[str, Any]:
    """Evaluate a trial on new deals, because those that chose the survivors flatter them."""
    agents = enter(runs)
    rules = with_own_rules([agents[0].policy], space.rules_of(sweep, trial["setting"]))
    game = [sweep.against], [sweep.players], rules
    results = list(evaluate_each(agents, *game, matches=sweep.matches, seed=sweep.seed))
    wins = estimate(pd.concat(each.to_frame() for each in results))
    return {
        "agent": folder.name,
        "setting": trial["setting"],
        "stages": len(trial["win_rates"]),
        "runs": len(runs),
        **{key: getattr(results[0], key) for key in ("against", "players", "matches")},
        "win_rate": wins.score,
        "win_rate_ci": wins.score_ci,
        "blocked_rounds": float(np.mean([result.blocked_rounds for result in results])),
        "rules": results[0].rules,
    }


def _label(setting: dict[str, Any]) -> str:
    words = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in setting.items())
    return " ".join(words) or "defaults"


def report(sweep: Sweep, out: Path) -> None:
    trials = read_trials(out)
    runs = {folder.name: sorted(folder.glob("seed-*")) for folder in trials}
    with without_notices():  # the table says which trials were stopped early
        rows = [_row(sweep, folder, trial, runs[folder.name]) for folder, trial in trials.items()]
    rows.sort(key=lambda row: (-row["stages"], -row["win_rate"]))
    labelled = [row | {"setting": _label(row["setting"])} for row in rows]
    if sweep.json:
        print_json({"results": rows})
    else:
        print_rows(
            f"Against {sweep.against}, {sweep.seeds} runs each, {sweep.matches:,} matches a run",
            [row | {"stages": f"{row['stages']}/{sweep.stages}"} for row in labelled],
            trial="agent",
            setting="setting",
            stages="stages",
            **{"win rate (95%)": "win_rate:.1%"},
        )
    write_csv(out / "results.csv", map(flat, labelled))
    points: list[Any] = []
    for row in labelled[:_CURVES]:
        points += curves.curves_of(f"{row['agent']} {row['setting']}", runs[row["agent"]])
    curves.plot_curves(out / "curves.png", points)
