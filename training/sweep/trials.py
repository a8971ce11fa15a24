"""Running a study's trials. A trial is one setting, trained from every seed, stage by stage.

The study's folder is its only memory: each trial has a `trial.json` and a resumable run for each
seed. Resuming replays finished stages from those, so no pickle of Ray's is ever read.
"""

import itertools
import math
import os
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import optuna

from training._common.files import read_json, write_json
from training._common.machine import keep_freed_memory
from training._common.messages import say
from training.agents.config import CONFIG, read_config
from training.evaluation import evaluate
from training.runs.run import train
from training.sweep import space
from training.sweep.settings import Sweep

TUNING_SEED = 2**40  # the final evaluation uses other deals
_ENVIRONMENT = {"RAY_CHDIR_TO_TRIAL_DIR": "0", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}


def read_trials(out: Path) -> dict[Path, dict[str, Any]]:
    paths = sorted(out.glob("trial-*/trial.json"))
    return {path.parent: read_json(path) for path in paths}


def _write(folder: Path, trial: dict[str, Any]) -> None:
    folder.mkdir(exist_ok=True)
    write_json(folder / "trial.json", trial)


def _train_stage(sweep: Sweep, folder: Path, setting: dict[str, Any], stage: int) -> float:
    goal, rates = sweep.steps * stage // sweep.stages, []
    quiet: dict[str, Any] = {"callback": lambda row: row["steps"] < goal, "progress": False}
    for number in range(sweep.seeds):
        settings = space.run_settings(sweep, setting, number)
        run = folder / f"seed-{settings['seed']}"
        if not (run / CONFIG).exists():
            shutil.rmtree(run, ignore_errors=True)  # killed before its first checkpoint
            train(out=run, **settings, **quiet)
        elif (read_config(run).steps or 0) < goal:
            vouched = {name: settings[name] for name in settings.keys() & {"opponents", "teacher"}}
            train(resume=run, **vouched, **quiet)
        table = sweep.against, sweep.players, sweep.matches, TUNING_SEED
        rates.append(evaluate(run, *table, threads=1, **space.rules_of(sweep, setting)).win_rate)
    return float(np.mean(rates))


def _trial(config: dict[str, Any], sweep: Sweep) -> None:
    from ray import tune

    keep_freed_memory()
    folder = Path(config["folder"])
    trial = read_json(folder / "trial.json")
    for stage in range(1, sweep.stages + 1):
        if len(trial["win_rates"]) < stage:
            if trial["stopped"]:
                return
            trial["win_rates"].append(_train_stage(sweep, folder, trial["setting"], stage))
            _write(folder, trial)
        tune.report({"win_rate": trial["win_rates"][stage - 1], "stage": stage})


def _searcher(sweep: Sweep, out: Path) -> Any:
    from ray.tune.search import Searcher

    distributions = space.search_space(sweep)
    choices = [getattr(each, "choices", ()) for each in distributions.values()]
    grid = list(itertools.islice(itertools.product(*choices), sweep.trials + 1))
    known = read_trials(out)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=(sweep.seed + len(known)) % 2**32, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for folder, trial in known.items():
        if not space.holds(distributions, trial["setting"]):
            raise ValueError(f"{folder} has a setting that is not among the study's. Remove it.")
        study.enqueue_trial(trial["setting"])
    exhaustive = 0 < len(grid) <= sweep.trials
    for point in grid[len(known) :] if exhaustive else []:
        study.enqueue_trial(dict(zip(distributions, point, strict=True)))
    count = len(grid) if exhaustive else sweep.trials
    asked: dict[str, tuple[Path, optuna.Trial]] = {}

    class Settings(Searcher):
        """The trials on disk first, and then Optuna's suggestions."""

        def suggest(self, trial_id: str) -> Any:
            if len(asked) == count:
                return Searcher.FINISHED
            folder = out / f"trial-{len(asked):05}"
            asked[trial_id] = folder, (trial := study.ask(distributions))
            if folder not in known:
                _write(folder, {"setting": trial.params, "win_rates": [], "stopped": False})
            return {"folder": str(folder)}

        def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
            folder, trial = asked[trial_id]
            if error or not result:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
                return
            study.tell(trial, result["win_rate"])
            if result["stage"] < sweep.stages:
                _write(folder, read_json(folder / "trial.json") | {"stopped": True})
            say(f"{folder.name}: {result['win_rate']:.1%} after stage {result['stage']}")

        def save(self, checkpoint_path: str) -> None:
            """The study's folder has it all already."""

    return Settings(metric="win_rate", mode="max")


def trial_resources(nodes: list[dict[str, Any]]) -> dict[str, float]:
    """A core, and a share of a GPU, so that Ray spreads the trials over all of them."""
    machines = [node["Resources"] for node in nodes if node["Alive"] and "CPU" in node["Resources"]]
    if not machines or not all(machine.get("GPU") for machine in machines):
        return {"CPU": 1}  # asking for a GPU would leave the machines without one idle
    sharing = max(math.ceil(machine["CPU"] / machine["GPU"]) for machine in machines)
    return {"CPU": 1, "GPU": (10_000 // sharing) / 10_000}  # Ray counts in ten-thousandths


def run_trials(sweep: Sweep, folder: Path) -> bool:
    """Run them on the Ray that is connected. Return whether every trial came to its end."""
    with tempfile.TemporaryDirectory() as scratch:
        import ray
        from ray import tune

        say(f"The study is in {folder}")
        tuner = tune.Tuner(
            tune.with_resources(
                tune.with_parameters(_trial, sweep=sweep), trial_resources(ray.nodes())
            ),
            tune_config=tune.TuneConfig(
                metric="win_rate",
                mode="max",
                num_samples=sweep.trials,
                search_alg=_searcher(sweep, folder),
                scheduler=tune.schedulers.ASHAScheduler(
                    "stage", max_t=sweep.stages, reduction_factor=2
                ),
                max_concurrent_trials=max(int(ray.cluster_resources().get("CPU", 1)), 1),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch, verbose=0, failure_config=tune.FailureConfig(max_failures=3)
            ),
        )
        with mock.patch.dict(os.environ, _ENVIRONMENT), redirect_stdout(sys.stderr):
            results = tuner.fit()
    for error in results.errors:
        say(f"A trial failed: {str(error).strip().splitlines()[-1]}")
    trials = read_trials(folder).values()
    return all(trial["stopped"] or len(trial["win_rates"]) == sweep.stages for trial in trials)
