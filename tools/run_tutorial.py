"""Run the tutorial, and keep its outputs in it for the manual: `python -m tools.run_tutorial`."""

import tempfile
from pathlib import Path

import nbclient
import nbformat

NOTEBOOK = Path(__file__).parents[1] / "docs/tutorial.ipynb"

if __name__ == "__main__":
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(notebook, cwd=folder, record_timing=False)
    for cell in filter(lambda cell: cell.cell_type == "code", notebook.cells):
        # Progress is shown there, with this machine's paths.
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(notebook, NOTEBOOK)
