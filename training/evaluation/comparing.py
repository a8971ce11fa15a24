"""Methods' scores across their seeds, and their differences."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from training.evaluation import intervals
from training.evaluation.methods import Method


def runs_of(method: Method, by_run: Mapping[str, np.ndarray]) -> list[str]:
    """Those that have results. Two that agree in each of many sets are copies of one."""
    distinct: dict[Any, str] = {}
    for run in filter(by_run.__contains__, method.runs):
        varies = np.count_nonzero(by_run[run] != np.median(by_run[run])) >= 20
        distinct.setdefault(by_run[run].tobytes() if varies else run, run)
    return [*distinct.values()]


def differences(
    methods: Sequence[Method], by_run: Mapping[str, np.ndarray]
) -> list[dict[str, Any]]:
    """For each pair of methods, from each run's score in each set of deals."""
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
