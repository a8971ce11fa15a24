"""All that the suite prints and writes of some scores."""

import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from training._common.files import write_csv, write_whole
from training.agents.tasks import TaskSpec
from training.evaluation import difference, report
from training.evaluation.entrants import Entrant
from training.suite import pictures, reference, scorecard
from training.suite.scoring import Score, across_seeds


def _difference(methods: Mapping[str, Sequence[Score]], has_seeds: set[str]) -> dict[str, Any]:
    """Between two methods, each with its runs' scores on one task."""
    (first, ours), (second, theirs) = methods.items()
    our_rows, their_rows = (pd.concat(map(Score.to_frame, own)) for own in (ours, theirs))
    gap = difference(our_rows, their_rows, "score")
    interval, better = None, None
    if all(len(runs) > 1 or method not in has_seeds for method, runs in methods.items()):
        low, high = interval = gap.score_ci
        if not low <= 0 <= high:
            better = first if low > 0 else second
    seeds = [len(ours), len(theirs)]
    row = {"task": ours[0].task, "method": first, "minus": second, "seeds": seeds}
    return row | {"difference": gap.score, "difference_ci": interval, "better": better}


def _verdict(row: report.Row) -> dict[str, str]:
    verdict = "too close, or too few seeds, to tell"
    if row["better"]:
        verdict = f"{row['better']} is better"
    elif row["difference_ci"] is None:
        verdict = "too few seeds to tell: each needs two or more"
    return {"seeds": "{} and {}".format(*row["seeds"]), "verdict": verdict}


class Card:
    def __init__(self, scores: Sequence[Score], with_reference: bool) -> None:
        self._scores = self._methods = scores
        ours = reference.read(names={each.task for each in scores})["results"]
        self.document: dict[str, Any] = {
            "format_version": reference.FORMAT,
            "results": [each.as_dict() for each in scores],
            "across_seeds": [],
            "differences": [],
            # Those without matches are the exact rates of the race, which every score there needs.
            "reference": [row for row in ours if with_reference or not row["matches"]],
        }

    @property
    def _rows(self) -> list[report.Row]:
        found = self.document
        return [*found["results"], *found["across_seeds"], *reference.marked(found["reference"])]

    def compare(self, agents: Sequence[Entrant], tasks: Sequence[TaskSpec]) -> None:
        """Add each method's score across its seeds, and each pair's difference."""
        method_of, self._methods = {each.spec.name: each.method for each in agents}, []
        has_seeds = {each.method for each in agents if each.seed is not None}
        for task in tasks:
            runs: dict[str, list[Score]] = {}
            for each in (each for each in self._scores if each.task == task.name):
                runs.setdefault(method_of[each.agent], []).append(each)
            for method, own in runs.items():
                self._methods.append(pooled := across_seeds(method, own, task))
                if len(own) > 1:
                    row = pooled.as_dict() | {"runs": [run.score for run in own]}
                    self.document["across_seeds"].append(row)
            for pair in itertools.combinations(runs.items(), 2):
                self.document["differences"].append(_difference(dict(pair), has_seeds))

    def print(self, as_json: bool) -> None:
        if as_json:
            return report.print_json(self.document)
        header, *lines = scorecard.cells(self._rows)
        report.print_table("Scorecard", header, lines)
        print(*scorecard.notes(self._rows), "", sep="\n")
        adapting = [row for row in self._rows if row.get("late_less_early")]
        rows = [{**row, **row["late_less_early"]} for row in adapting]
        title = "Does it adapt? The share of late rounds won, less that of early ones"
        report.print_rows(title, rows, "task", "agent", **{"difference (95%)": "score:+.1%"})
        rows = [row | _verdict(row) for row in self.document["differences"]]
        columns = {"difference (95%)": "difference:+.1%", "verdict": "verdict"}
        title = "Differences across seeds, on the same deals"
        report.print_rows(title, rows, "task", "method", "minus", "seeds", **columns)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / "scorecard.json", json.dumps(self.document, indent=1).encode() + b"\n")
        write_csv(folder / "scorecard.csv", map(report.flat, rows := self._rows))
        if self.document["differences"]:
            write_csv(folder / "differences.csv", map(report.flat, self.document["differences"]))
        for suffix in scorecard.SUFFIXES:
            write_whole(folder / f"scorecard{suffix}", scorecard.for_a_paper(rows, suffix).encode())
        for kind in ("round", "race", "opponent"):
            lines = []
            for row in rows:
                parts = row.get(f"by_{kind}", {})
                for name, part in parts.items() if kind == "opponent" else enumerate(parts, 1):
                    lines.append({"agent": row["agent"], "task": row["task"], kind: name} | part)
            write_csv(folder / f"by_{kind}.csv", map(report.flat, lines))
        pictures.write_pictures(folder, rows, self._methods)
