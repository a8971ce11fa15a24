"""Sphinx's settings for the manual. `make docs` builds it, and any warning fails the build."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import spoons_env

project, author = "Spoons", "The Spoons contributors"
copyright = author
version = release = spoons_env.__version__

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.intersphinx",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "tools.sphinx_hooks",
]
exclude_patterns = [".ipynb_checkpoints"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # `tools.run_tutorial` keeps the outputs in the notebook

default_role = "py:obj"  # a name in backticks links to its entry, if it has one
autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autoclass_content = "both"
maximum_signature_line_length = 90
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

# `make docs ARGS="-t online"` also links to the libraries' own references.
if tags.has("online"):  # noqa: F821
    intersphinx_mapping = {
        "gymnasium": ("https://gymnasium.farama.org", None),
        "numpy": ("https://numpy.org/doc/stable", None),
        "pettingzoo": ("https://pettingzoo.farama.org", None),
        "python": ("https://docs.python.org/3", None),
    }

html_theme = "furo"
html_title = f"Spoons {version}"
html_static_path, html_css_files = ["_static"], ["site.css"]
html_show_search_summary = False  # summaries are fetched, which a page on a disk may not do
html_copy_source = False
html_search_scorer = str(Path(__file__).with_name("search-scorer.js"))
