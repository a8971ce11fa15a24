"""Make the reference results. Run it again to go on: what is finished is not done twice."""

import copy
import importlib
import json
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback

import training
from spoons_env import bots
from spoons_env.messages import brief
from spoons_env.tasks import TASKS
from tools import race_rates
from training import cluster
from training._cli import command
from training._common.files import write_whole
from training._common.machine import cores, keep_freed_memory
from training._common.messages import say, without_notices
from training.agents.config import SELF
from training.agents.tasks import parse_task
from training.evaluation.curves import kept_by
from training.runs.options import CURVE_POINTS
from training.suite import learning, reference, scorecard, scoring

ROOT = Path(__file__).parents[1]
PAGE, MARK = ROOT / "docs/benchmark.md", "<!-- written by tools.reference -->"
STOCK, TUNED, SELF_PLAY = "stock PPO", "tuned SB3", "self-play mlp"
METHODS = ("moves", "mlp", "gru", "reader", SELF_PLAY, STOCK, TUNED, "dmc")
SEEDS, STOCK_GAMES = (0, 1, 2), 16
ONE_SEED = {(STOCK, "round")}  # it takes ten times as long as the others, and wins next to nothing
COVERS = {
    "reader": ("strangers", "race"),
    STOCK: ("round",),
    TUNED: ("round", "match"),
    SELF_PLAY: ("round", "match"),
}
BOTS = ("random", "eager", "greedy", "expert", *bots.SHIPPED)
PICKERS = ("random picker", "informed picker")
# These are long, or not official, or would change with every release.
NOT_KEPT = [
    "by_round",
    "by_race",
    "by_opponent",
    "late_less_early",
    "graded",
    "graded_ci",
    "spoons_version",
]
Run = tuple[scoring.Score, reference.Row]
Learned = tuple[Any, dict[int, Any], list[str] | None]
"""The agent, its checkpoints by step, and what helped it, unless its origin says."""


@dataclass(frozen=True)
class Reference:
    """Train and score every method on every task, a run to each core."""

    tasks: tuple[str, ...] = ("match", "round", "race", "tables", "strangers")
    """The tasks, in the order in which they are done."""
    methods: tuple[str, ...] = METHODS
    """The methods, likewise."""
    runs: Path = ROOT / "checkpoints/reference"
    """Where the runs are kept, so that each can be resumed."""
    file: Path = reference.FILE
    """The results. Delete a method's rows, and its runs, to have them made again."""
    workers: int = cores()
    """Runs at a time on this machine."""
    ray: str | None = None
    """Use the Ray cluster at this address. A run is resumed only on a node that has its folder."""


def _ppo(method: str, task: str, seed: int, folder: Path) -> Learned:
    chosen, settings = TASKS[task], dict[str, Any](task=task, network=method)
    if method == SELF_PLAY:  # the task itself would seat its opponents
        settings = dict(network="mlp", opponents=SELF, rules=chosen.rules, steps=chosen.steps)
        settings["keep_steps"] = chosen.steps // CURVE_POINTS
    if (folder / "config.json").exists():
        training.train(resume=folder, progress=False)
    else:
        training.train(**settings, seed=seed, out=folder, threads=1, progress=False)
    return folder, kept_by(folder), None


def _sb3(method: str, task: str, seed: int, folder: Path) -> Learned:
    """`MaskablePPO`, with the example's settings or with its own. A stopped run starts again."""
    chosen, example = TASKS[task], importlib.import_module("examples.with_sb3")
    if method == TUNED:
        model = example.new_model(task, seed)
        options, uses = f"@temperature={example.TEMPERATURE}", ["shaping"]
    else:
        env = training.SpoonsVecEnv(STOCK_GAMES, opponents=chosen.opponents, **chosen.options)
        model = MaskablePPO("MlpPolicy", env, seed=seed * STOCK_GAMES, device="cpu")
        options, uses = "", []
    every = chosen.steps // CURVE_POINTS
    saver = CheckpointCallback(max(every // model.n_envs, 1), str(folder), "steps")
    model.learn(chosen.steps - model.n_steps * model.n_envs, saver)  # it ends with a whole rollout
    model.save(folder / f"steps_{model.num_timesteps}_steps.zip")
    saved = {int(path.name.split("_")[1]): path for path in folder.glob("steps_*_steps.zip")}
    kept = {steps: f"sb3:{saved[steps]}{options}" for steps in sorted(saved)}
    return kept[model.num_timesteps], kept, uses


def _dmc(task: str, seed: int) -> Learned:
    """The example keeps no files, so a run that is stopped starts again."""
    chosen, kept = TASKS[task], dict[int, Any]()
    every, table = (
        chosen.steps // CURVE_POINTS,
        [None, *[chosen.opponents] * (max(chosen.players) - 1)],
    )
    train = importlib.import_module("examples.deep_monte_carlo").train
    for agent, steps in train(seed, lambda n: n / chosen.steps, players=table, **chosen.options):
        if steps >= every * (len(kept) + 1):
            kept[every * (len(kept) + 1)] = copy.deepcopy(agent)
    return agent, kept, ["features", *["shaping"] * (chosen.reward != "points")]


def one_run(method: str, task: str, seed: int, runs: Path) -> Run:
    torch.set_num_threads(1)
    torch.set_flush_denormal(method in (STOCK, TUNED))  # Adam's averages decay into slow numbers
    torch.distributions.Distribution.set_default_validate_args(False)  # it only costs time
    keep_freed_memory()
    with without_notices():
        folder = runs / f"{task}-{method.replace(' ', '-')}-{seed}"
        if method == "dmc":
            agent, kept, uses = _dmc(task, seed)
        elif method in (STOCK, TUNED):
            agent, kept, uses = _sb3(method, task, seed, folder)
        else:
            agent, kept, uses = _ppo(method, task, seed, folder)
        score = scoring.score(agent, task, threads=1, steps=TASKS[task].steps)
    (curve,) = learning.curves_of([(method, kept)], [parse_task(task)], threads=1)
    if uses is not None:  # it was trained here, so what helped it is known
        score = replace(score, finished=True, uses=uses)
    return score, curve | {"seed": seed}


def _row(method: str, scores: Sequence[scoring.Score]) -> reference.Row:
    row = scoring.across_seeds(method, scores, parse_task(scores[0].task)).as_dict()
    return row | {"runs": [each.score for each in scores]} if len(scores) > 1 else row


def one_bot(bot: str, task: str) -> list[reference.Row]:
    return [scoring.score(bot, task, threads=1).as_dict()]


def pickers(task: str) -> list[reference.Row]:
    exact = {"task": task, "env_id": TASKS[task].env_id, "matches": 0, "official": True}
    exact["race_only"] = True
    return [
        {"agent": f"{picker} picker", "score": 1 - rate, "score_ci": [1 - rate] * 2} | exact
        for picker, rate in race_rates.in_the_task(TASKS[task].scored_against).items()
    ]


@contextmanager
def _workers(options: Reference) -> Iterator[Callable[..., Future[Any]]]:
    if options.ray:
        with cluster.connected(options.ray):
            import ray

            yield lambda job, *args: ray.remote(num_cpus=1)(job).remote(*args).future()
        return
    pool = ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn"))
    try:
        yield pool.submit
    finally:
        pool.shutdown(cancel_futures=True)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return round(value, 6) if isinstance(value, float) else value


def as_page(rows: Sequence[reference.Row]) -> str:
    """The scorecard's table under a heading for each kind of agent, with the best in bold."""
    plain, _, notes = scorecard.for_a_paper(rows, ".md").partition("\n\n")
    header, _, *lines = plain.splitlines()
    by_agent = {line.split(" | ")[0].removeprefix("| "): line.split(" | ") for line in lines}
    for column, task in enumerate(header.split(" | ")[1:-1], 1):
        own = [row for row in rows if row["task"] == task and row["official"] and row["matches"]]
        best = by_agent[max(own, key=lambda row: row["score"])["agent"]]
        best[column] = "**{}** {}".format(*best[column].split(" "))
    groups = {
        "Methods": METHODS,
        "Rule bots": (*(bot for bot in BOTS if bot not in bots.SHIPPED), *PICKERS),
        "Shipped networks": bots.SHIPPED,
    }
    table = [header, "| --- " * header.count(" | ") + "| --- |"]
    for title, agents in groups.items():
        table.append(f"| ***{title}*** " + "| " * header.count(" | ") + "|")
        table += [" | ".join(by_agent[agent]) for agent in agents if agent in by_agent]
    return "\n".join([*table, "", notes])


def _publish(file: Path) -> None:
    """The manual's picture, and its table, which stands between two marks."""
    tables = reference.read(file)
    if file != reference.FILE or not tables["curves"]:
        return
    learning.plot_learning(ROOT / "docs/curves.png", tables["curves"], tables["results"])
    before, _, after = PAGE.read_text("utf-8").split(MARK)
    table = as_page(tables["results"])
    write_whole(PAGE, MARK.join([before, f"\n\n{table}\n", after]).encode())


def _as_text(tables: dict[str, list[reference.Row]]) -> str:
    """JSON with a row on each line, so that a new result is a small change."""
    parts = [f' "format_version": {reference.FORMAT}']
    for name, rows in tables.items():
        lines = (json.dumps({k: v for k, v in r.items() if k not in NOT_KEPT}) for r in rows)
        parts.append(f' "{name}": [\n' + ",\n".join(f"  {line}" for line in lines) + "\n ]")
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _add(file: Path, results: list[reference.Row], more_curves: list[reference.Row]) -> None:
    tables, order = reference.read(file), [*BOTS, *PICKERS, *METHODS]
    for name, rows in (("results", results), ("curves", more_curves)):
        tables[name] += _rounded(rows)
        tables[name].sort(
            key=lambda row: (order.index(row["agent"]), list(TASKS).index(row["task"]))
        )
    write_whole(file, _as_text(tables).encode())
    _publish(file)


def main(options: Reference) -> None:
    done = {(row["agent"], row["task"]) for row in reference.read(options.file)["results"]}
    jobs: dict[tuple[str, str], list[Future[Any]]] = {}
    for task in options.tasks:
        if task not in TASKS:
            raise ValueError(f"{brief(task)} is not a task. They are {', '.join(TASKS)}.")
    for method in options.methods:
        if method not in METHODS:
            raise ValueError(f"{brief(method)} is not a method. They are {', '.join(METHODS)}.")
    _publish(options.file)
    with _workers(options) as submit:
        for task in dict.fromkeys(options.tasks):
            covering = (each for each in options.methods if task in COVERS.get(each, TASKS))
            for method in (each for each in covering if (each, task) not in done):
                seeds = SEEDS[:1] if (method, task) in ONE_SEED else SEEDS
                jobs[method, task] = [submit(one_run, method, task, s, options.runs) for s in seeds]
            for bot in (each for each in BOTS if (each, task) not in done):
                jobs[bot, task] = [submit(one_bot, bot, task)]
            if task == "race" and (PICKERS[0], task) not in done:
                jobs["the pickers", task] = [submit(pickers, task)]
        for _ in as_completed([future for futures in jobs.values() for future in futures]):
            for method, task in [key for key, own in jobs.items() if all(f.done() for f in own)]:
                found = [future.result() for future in jobs.pop((method, task))]
                if method not in METHODS:
                    _add(options.file, found[0], [])
                else:
                    scores, own_curves = zip(*found, strict=True)
                    _add(options.file, [_row(method, scores)], list(own_curves))
                say(f"Finished {method} on {task}; {len(jobs)} more to go.")


if __name__ == "__main__":
    command(Reference, main, "tools.reference")
