"""The reference results, which `python -m tools.reference` makes."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Any

from spoons_env.tasks import TASKS

FILE = Path(__file__).with_name("reference.json")
FORMAT = 1
Row = dict[str, Any]


def read(path: Path = FILE, names: Container[str] = TASKS) -> dict[str, list[Row]]:
    """For the tasks of those names: `results` as the scorecard's, and in `curves` each run's."""
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {
        k: [row for row in stored.get(k, []) if row["task"] in names] for k in ("results", "curves")
    }


def marked(rows: list[Row]) -> list[Row]:
    return [row | {"agent": f"{row['agent']} (reference)"} for row in rows]
