"""What the manual needs of Sphinx beyond its settings in `docs/conf.py`."""

import re
import sys
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

_FIGURE_WITH_INTERVAL = re.compile(r"[-+−]?[\d.]+[%×]? (\([^a-z]*( to [^a-z]*)?\)|± [\d.]+)\S?")
_LONGEST_VALUE = 80


def _link_to_entries(app: Sphinx, page: str, source: list[str]) -> None:
    """A link to `api.md#name` also works in a Git host's view. Here it leads to the entry."""
    source[0] = source[0].replace("](api.md#", "](#")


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


def _tidy(app: Sphinx, doctree: nodes.document) -> None:
    """Mark the tables of results for the style sheet, and drop values that are too long to read."""
    for table in doctree.findall(nodes.table):
        cells = table.findall(nodes.entry)
        if figures := [cell for cell in cells if _FIGURE_WITH_INTERVAL.fullmatch(cell.astext())]:
            table["classes"].append("results")
            for cell in figures:
                cell["classes"].append("figure-with-interval")
    for value in list(doctree.findall(lambda node: node.tagname == "desc_annotation")):
        if len(value.astext()) > _LONGEST_VALUE:
            value.parent.remove(value)


def setup(app: Sphinx) -> None:
    app.connect("source-read", _link_to_entries)
    app.connect("autodoc-process-docstring", _read_docstring)
    app.connect("autodoc-process-signature", _hide_private_arguments)
    app.connect("doctree-read", _tidy)
