"""Scores as a table, with a row for each agent and a column for each task."""

import re
from collections.abc import Sequence

from training.evaluation.report import Row, notes_on, one_line

SUFFIXES = (".md", ".tex")
# Each mark, with the field and the value that earn it.
_MARKS = {
    "*": ("within_budget", False, "Not official: trained for more than the budget."),
    "^": ("budget_known", False, "Not official: its steps are not known. State them with --steps."),
    "?": ("finished", False, "Training had not finished."),
    "!": ("all_deals", False, "Not official: only some of the deals were played."),
    "+": ("met_strangers", True, "Not official: trained with opponents that the task holds out."),
    "~": ("unanswered", True, "Not official: some replies could not be read."),
    "#": ("knows_calls", False, "It does not know the calls, and so hardly ever wins there."),
}
_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def marks(row: Row) -> str:
    """Warnings that the score cannot be compared with others."""
    earned = (
        m
        for m, (key, value, _) in _MARKS.items()
        if row.get(key) is not None and bool(row[key]) is value
    )
    return "".join(earned)


def key(rows: Sequence[Row]) -> list[str]:
    """What the marks on these rows mean."""
    used = "".join(map(marks, rows))
    return [f"{mark} {meaning}" for mark, (_, _, meaning) in _MARKS.items() if mark in used]


def _cell(row: Row | None, name: str) -> str:
    """`name` is "score" or "graded"."""
    if row is None or row.get(name) is None:
        return ""
    low, high = row[f"{name}_ci"]
    interval = f"({100 * low:.1f}–{100 * high:.1f})" if row["matches"] else "(exact)"
    return f"{100 * row[name]:.1f} {interval}{marks(row)}"


def _uses(rows: Sequence[Row]) -> str:
    """All that helped an agent on any of its tasks. A rule bot's cell is empty."""
    lists = [row["uses"] for row in rows if row.get("uses") is not None]
    if not lists:
        return ""
    longest_first = sorted(lists, key=len, reverse=True)
    return ", ".join(dict.fromkeys(aid for aids in longest_first for aid in aids)) or "none"


def cells(rows: Sequence[Row]) -> list[list[str]]:
    """The header, and then a line for each agent."""
    kinds = [
        (row["task"], name)
        for row in rows
        for name in ("score", "graded")
        if row.get(name) is not None
    ]
    columns = {task if name == "score" else f"{task}, graded": (task, name) for task, name in kinds}
    lines = [["agent", *columns, "uses"]]
    for agent in dict.fromkeys(row["agent"] for row in rows):
        own = {row["task"]: row for row in rows if row["agent"] == agent}
        scores = [_cell(own.get(task), name) for task, name in columns.values()]
        lines.append([one_line(agent), *scores, _uses([*own.values()])])
    return lines if _uses(rows) else [line[:-1] for line in lines]


def notes(rows: Sequence[Row]) -> list[str]:
    meaning = ["A score is the percentage of matches won, with its 95% interval."]
    for task in dict.fromkeys(row["task"] for row in rows if row.get("race_only")):
        meaning.append(f"In the {task} task it is the percentage of races not lost.")
    if any("runs" in row for row in rows):
        meaning.append("A method's interval is across its seeds too.")
    if versions := sorted({row["spoons_version"] for row in rows if "spoons_version" in row}):
        meaning.append(f"Scored with Spoons {', '.join(versions)}.")
    sizes = []
    for env_id in dict.fromkeys(row["env_id"] for row in rows):
        counts = sorted({row["matches"] for row in rows if row["env_id"] == env_id} - {0})
        sizes.append(f"{env_id}, {' or '.join(f'{count:,}' for count in counts)}")
    played = f"Matches for each agent: {'; '.join(sizes)}."
    return [" ".join(meaning), played, *notes_on(rows), *key(rows)]


def _markdown(rows: Sequence[Row]) -> list[str]:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", text)

    header, *body = cells(rows)
    lines = [header, ["---"] * len(header), *(map(plain, line) for line in body)]
    return [
        *(f"| {' | '.join(line)} |" for line in lines),
        "",
        "\n\n".join(map(plain, notes(rows))),
    ]


def _latex(rows: Sequence[Row]) -> list[str]:
    def plain(text: str) -> str:
        return text.translate(str.maketrans(_LATEX | {"–": "--"}))

    # The braces keep a name that starts with [ or * from being read as part of the line break.
    header, *body = (
        " & ".join([f"{{{plain(name)}}}", *map(plain, rest)]) + r" \\"
        for name, *rest in cells(rows)
    )
    return [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{plain(' '.join(notes(rows)))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(cells(rows)[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]


def for_a_paper(rows: Sequence[Row], suffix: str) -> str:
    return "\n".join((_latex if suffix.lower() == ".tex" else _markdown)(rows)) + "\n"
