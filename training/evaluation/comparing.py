"""Differences between agents, and methods' scores across their seeds."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from training.evaluation import intervals
from training.evaluation.methods import Method
from training.evaluation.results import Result


def runs_of(method: Method, by_run: Mapping[str, np.ndarray]) -> list[str]:
    """Name its runs that have results. Two that agree in each of many sets are copies of one."""
    distinct: dict[Any, str] = {}
    for run in (spec.name for spec in method.runs if spec.name in by_run):
        varies = np.count_nonzero(by_run[run] != np.median(by_run[run])) >= 20
        distinct.setdefault(by_run[run].tobytes() if varies else run, run)
    return [*distinct.values()]


def differences(
    methods: Sequence[Method], by_run: Mapping[str, np.ndarray]
) -> list[dict[str, Any]]:
    """Compare each pair of methods, from each run's score in each set of deals."""
    scored = [(each, [by_run[run] for run in runs_of(each, by_run)]) for each in methods]
    rows = []
    for (first, ours), (second, theirs) in itertools.combinations(scored, 2):
        if not (ours and theirs):  # after Ctrl-C
            continue
        interval = None
        if all(len(own) > 1 or not m.is_trained for m, own in ((first, ours), (second, theirs))):
            interval = intervals.methods_interval(np.stack(ours), np.stack(theirs))
        better = None
        if interval and not interval[0] <= 0 <= interval[1]:
            better = first.name if interval[0] > 0 else second.name
        rows.append(
            {
                "method": first.name,
                "minus": second.name,
                "seeds": [len(ours), len(theirs)],
                "difference": float(np.mean(ours) - np.mean(theirs)),
                "difference_ci": interval,
                "better": better,
            }
        )
    return rows


def verdict(row: Mapping[str, Any]) -> str:
    if row["better"]:
        return f"{row['better']} is better"
    if row["difference_ci"] is None:
        return "too few seeds to tell: each needs two or more"
    return "too close, or too few seeds, to tell"


def _by_table(results: Sequence[Result]) -> Iterator[tuple[dict[str, Any], list[Result]]]:
    for against, players in dict.fromkeys((r.against, r.players) for r in results):
        group = [r for r in results if (r.against, r.players) == (against, players)]
        played = {"matches": group[0].matches, "rules": group[0].rules}
        yield {"against": against, "players": players} | played, group


def paired_differences(results: Sequence[Result]) -> list[dict[str, Any]]:
    """Each pair of agents' difference in win rate, paired by set."""
    return [
        {"agent": first.agent, "minus": second.agent}
        | table
        | {
            "difference": first.win_rate - second.win_rate,
            "difference_ci": intervals.difference_interval(first.by_set - second.by_set),
        }
        for table, group in _by_table(results)
        for first, second in itertools.combinations(group, 2)
    ]


def across_seeds(results: Sequence[Result], methods: Sequence[Method]) -> list[dict[str, Any]]:
    """The win rate of each method that has two runs or more."""
    rows = []
    for (table, group), method in itertools.product(_by_table(results), methods):
        by_name = {result.agent: result for result in group}
        by_run = {name: result.by_set for name, result in by_name.items()}
        runs = [by_name[run] for run in runs_of(method, by_run)]
        if len(runs) > 1:
            by_set = np.stack([run.by_set for run in runs])
            unfinished = [run.finished is False for run in runs]
            rate = {
                "win_rate": float(by_set.mean()),
                "win_rate_ci": intervals.seeds_interval(by_set),
            }
            rows.append(
                {"method": method.name, "runs": len(runs), "unfinished": sum(unfinished)}
                | table
                | rate
            )
    return rows
