"""A study's table and curves, with intervals across seeds."""

from pathlib import Path
from typing import Any

import numpy as np

from training._common.files import write_csv
from training._common.messages import without_notices
from training.agents.spec import parse_agent
from training.evaluation import comparing, curves, plots, reports
from training.evaluation.entrants import entrant
from training.evaluation.methods import Method
from training.evaluation.own_rules import with_own_rules
from training.evaluation.results import evaluate_each
from training.sweep import space
from training.sweep.settings import Sweep
from training.sweep.trials import read_trials

_CURVES = 8


def _row(sweep: Sweep, folder: Path, trial: dict[str, Any], runs: list[Path]) -> dict[str, Any]:
    """Evaluate a trial on new deals, because those that chose the survivors flatter them."""
    specs = [parse_agent(run) for run in runs]
    agents = [entrant(spec) for spec in specs]
    rules = with_own_rules([agents[0].policy], space.rules_of(sweep, trial["setting"]))
    evaluation = evaluate_each(
        agents,
        [sweep.against],
        [sweep.players],
        matches=sweep.matches,
        seed=sweep.seed,
        **rules,
    )
    results = list(evaluation)
    pooled = comparing.across_seeds(results, [Method("", specs, is_trained=True)])
    summary = pooled[0] if pooled else results[0].as_dict()
    return {
        "agent": folder.name,
        "setting": trial["setting"],
        "stages": len(trial["win_rates"]),
        "runs": len(runs),
        **{
            key: summary[key]
            for key in ("against", "players", "matches", "win_rate", "win_rate_ci")
        },
        "blocked_rounds": float(np.mean([result.blocked_rounds for result in results])),
        "rules": summary["rules"],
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
    if sweep.json:
        reports.print_json({"results": rows})
    else:
        reports.print_table(
            f"Against {sweep.against}, {sweep.seeds} runs each, {sweep.matches:,} matches a run",
            ["trial", "setting", "stages", "win rate (95%)"],
            (
                [
                    row["agent"],
                    _label(row["setting"]),
                    f"{row['stages']}/{sweep.stages}",
                    reports.percent(row["win_rate"], row["win_rate_ci"]),
                ]
                for row in rows
            ),
        )
    write_csv(
        out / "results.csv", (reports.flat(r | {"setting": _label(r["setting"])}) for r in rows)
    )
    best = {f"{r['agent']} {_label(r['setting'])}": runs[r["agent"]] for r in rows[:_CURVES]}
    plots.plot_curves(out / "curves.png", {k: curves.training_curve(v) for k, v in best.items()})
