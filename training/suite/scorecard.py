"""Scores as a table, with a row for each agent and a column for each task."""

import itertools
import re
from collections.abc import Callable, Sequence

from spoons_env.tasks import TASKS
from training._common.messages import printable
from training.evaluation.reports import GRADED_NOTE, prompt_note
from training.suite.reference import Row

SUFFIXES = (".md", ".tex")


def _has_fewer_deals(row: Row) -> bool:
    task = TASKS[row["task"]]
    return 0 < row["matches"] < task.sets * sum(task.players)


_MARKS: dict[str, tuple[Callable[[Row], object], str]] = {
    "*": (
        lambda row: row.get("within_budget") is False,
        "Not official: trained for more than the budget.",
    ),
    "^": (
        lambda row: row.get("budget_known") is False,
        "Budget not known: it, or a part of it, was not trained by training.ppo.",
    ),
    "?": (lambda row: row.get("finished") is False, "Training had not finished."),
    "!": (_has_fewer_deals, "Not official: only some of the deals were played."),
    "+": (lambda row: row.get("met_strangers"), "Not official: trained with the strangers."),
    "~": (lambda row: row.get("unanswered"), "Not official: some replies could not be read."),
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
    return "".join(mark for mark, (applies, _) in _MARKS.items() if applies(row))


def key(rows: Sequence[Row]) -> list[str]:
    """What the marks on these rows mean."""
    return [f"{mark} {text}" for mark, (applies, text) in _MARKS.items() if any(map(applies, rows))]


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
    columns = {
        task if name == "score" else f"{task}, graded": (task, name)
        for task, name in itertools.product(TASKS, ("score", "graded"))
        if any(row["task"] == task and row.get(name) is not None for row in rows)
    }
    lines = [["agent", *columns, "uses"]]
    for agent in dict.fromkeys(row["agent"] for row in rows):
        own = {row["task"]: row for row in rows if row["agent"] == agent}
        scores = [_cell(own.get(task), name) for task, name in columns.values()]
        lines.append([printable(agent).replace("\n", " "), *scores, _uses([*own.values()])])
    return lines if _uses(rows) else [line[:-1] for line in lines]


def notes(rows: Sequence[Row]) -> list[str]:
    played = {t: sorted({r["matches"] for r in rows if r["task"] == t} - {0}) for t in TASKS}
    played = {task: counts for task, counts in played.items() if counts}
    sizes = [
        f"{TASKS[task].env_id}, {' or '.join(f'{count:,}' for count in counts)}"
        for task, counts in played.items()
    ]
    meaning = ["A score is the percentage of matches won, with its 95% interval."]
    if "race" in played:
        meaning.append("In the race task it is the percentage of races not lost.")
    if any("runs" in row for row in rows):
        meaning.append("A method's interval is across its seeds too.")
    if any(row.get("graded") is not None for row in rows):
        meaning.append(GRADED_NOTE)
    if versions := sorted({row["spoons_version"] for row in rows if "spoons_version" in row}):
        meaning.append(f"Scored with Spoons {', '.join(versions)}.")
    lines = [" ".join(meaning), f"Matches for each agent: {'; '.join(sizes)}."]
    prompts = {r["agent"]: r["prompt_version"] for r in rows if r.get("prompt_version")}
    lines += [prompt_note(agent, version) for agent, version in prompts.items()]
    return [*lines, *key(rows)]


def _markdown(rows: Sequence[Row]) -> list[str]:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)

    header, *body = cells(rows)
    lines = [header, ["---"] * len(header), *(map(plain, line) for line in body)]
    return [*(f"| {' | '.join(line)} |" for line in lines), "", *map(plain, notes(rows))]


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
