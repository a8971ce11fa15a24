"""The reference results, which `python -m tools.reference` makes."""

import json
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_name("reference.json")
FORMAT = 1
Row = dict[str, Any]
# These are long, or not official, or would change with every release.
_NOT_KEPT = ("by_round", "by_opponent", "graded", "graded_ci", "spoons_version")


def read(path: Path = FILE) -> dict[str, list[Row]]:
    """`results` has rows as the scorecard's, and `curves` a row for each run."""
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {table: stored.get(table, []) for table in ("results", "curves")}


def as_text(tables: dict[str, list[Row]]) -> str:
    """JSON with a row on each line, so that a new result is a small change."""
    parts = [f' "format_version": {FORMAT}']
    for name, rows in tables.items():
        lines = (json.dumps({k: v for k, v in r.items() if k not in _NOT_KEPT}) for r in rows)
        parts.append(f' "{name}": [\n' + ",\n".join(f"  {line}" for line in lines) + "\n ]")
    return "{\n" + ",\n".join(parts) + "\n}\n"
