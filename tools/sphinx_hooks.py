"""What the manual needs of Sphinx beyond its settings in `docs/conf.py`."""

import dataclasses
import html
import inspect
import pkgutil
import re
import sys
import typing
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

_FIGURE_WITH_INTERVAL = re.compile(
    r"[-+−]?[\d.]+[%×]? (\(([^a-z]*( to [^a-z]*)?|exact)\)|± [\d.]+)\S{0,2}"
)
_LONGEST_VALUE, _LONG_TABLE = 80, 20


def _link_to_entries(app: Sphinx, page: str, source: list[str]) -> None:
    """A link to `api.md#name` also works in a Git host's view. Here it leads to the entry."""
    source[0] = source[0].replace("](api.md#", "](#")


def _flags_of(path: str) -> str:
    """A heading for each flag, so that a search leads to that very flag."""
    options = pkgutil.resolve_name(path)
    meanings: dict[str, list[str]] = {}
    for kind in reversed(options.__mro__[:-1]):
        documented = ModuleAnalyzer.for_module(kind.__module__).find_attr_docs()
        meanings |= {
            name: text for (owner, name), text in documented.items() if owner == kind.__name__
        }
    parts = [inspect.cleandoc(options.__doc__)]
    for each in (each for each in dataclasses.fields(options) if each.init):
        is_a_flag = each.default is not dataclasses.MISSING
        name = "--" + each.name.replace("_", "-") if is_a_flag else each.name.upper()
        text = re.sub(r"--[\w-]+", r"`\g<0>`", html.escape(" ".join(meanings[each.name]), False))
        if is_a_flag and each.default not in (None, ()) and each.default is not False:
            values = each.default if isinstance(each.default, tuple) else [each.default]
            text += f" Default: `{' '.join(map(str, values))}`."
        if typing.get_origin(each.type) is typing.Literal:
            text += f" One of {', '.join(f'`{choice}`' for choice in typing.get_args(each.type))}."
        parts += [f"### `{name}`", text]
    return "\n\n".join(parts)


def _fill_in(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = re.sub(r"<!-- flags of (\S+) -->", lambda found: _flags_of(found[1]), source[0])
    if page == "tutorial":  # where a notebook's own viewer could not follow such a link
        source[0] = source[0].replace("This notebook", "[This notebook](path:tutorial.ipynb)", 1)


def _documented_elsewhere(name: str, value: object) -> list[str]:
    """The docstring of a constant that a package exports from one of its modules."""
    package, attribute = name.partition(".")[0], name.rpartition(".")[2]
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith(package) and vars(module).get(attribute) is value:
            docstrings = ModuleAnalyzer.for_module(module_name).find_attr_docs()
            if ("", attribute) in docstrings:
                return list(docstrings["", attribute])
    return []


def _read_docstring(
    app: Sphinx, kind: str, name: str, value: object, options: Any, lines: list[str]
) -> None:
    if kind == "data":
        lines[:] = _documented_elsewhere(name, value)
    # In reStructuredText, a plural such as `expert`s needs an escaped space.
    lines[:] = [re.sub(r"(`[^`\s]+`)(?=\w)", r"\1\\ ", line) for line in lines]


def _hide_private_arguments(
    app: Sphinx, kind: str, name: str, value: object, options: Any, signature: str, returns: str
) -> tuple[str, None] | None:
    """Users get such an object from us, and never build it."""
    if kind == "class" and re.search(r"[( ]_\w+[:=,)]", signature or ""):
        return "", None
    return None


def _set_interval_apart(cell: nodes.entry) -> None:
    """The style sheet puts it under its figure, so that a wide table fits the page."""
    *_, text = cell.findall(nodes.Text)
    figure, bracket, interval = str(text).partition("(")
    below = nodes.inline("", bracket + interval, classes=["interval"])
    text.parent.replace(text, [nodes.Text(figure), below])


def _tidy(app: Sphinx, doctree: nodes.document) -> None:
    """Mark the tables of results for the style sheet, and drop values that are too long to read."""
    for table in doctree.findall(nodes.table):
        cells = table.findall(nodes.entry)
        if figures := [cell for cell in cells if _FIGURE_WITH_INTERVAL.fullmatch(cell.astext())]:
            table["classes"].append("results")
            for cell in figures:
                cell["classes"].append("figure-with-interval")
        if figures or len(list(table.findall(nodes.row))) > _LONG_TABLE:
            table["classes"].append("scrolling")
        if len(figures) > _LONG_TABLE:
            for cell in figures:
                _set_interval_apart(cell)
    for value in list(doctree.findall(lambda node: node.tagname == "desc_annotation")):
        if len(value.astext()) > _LONGEST_VALUE:
            value.parent.remove(value)


def setup(app: Sphinx) -> None:
    app.connect("source-read", _link_to_entries)
    app.connect("source-read", _fill_in)
    app.connect("autodoc-process-docstring", _read_docstring)
    app.connect("autodoc-process-signature", _hide_private_arguments)
    app.connect("doctree-read", _tidy)
