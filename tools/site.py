"""MkDocs' hooks for the manual: the tutorial as a page, and a search index that opens from disk."""

import html
import json
from pathlib import Path
from typing import Any

from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files
from nbconvert import MarkdownExporter

TUTORIAL, DOWNLOAD = "tutorial.ipynb", "spoons-tutorial.ipynb"


class _Notebook(File):
    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: Any) -> None:
    raw = files.src_uris[TUTORIAL]
    files.remove(raw)
    files.append(File.generated(config, DOWNLOAD, abs_src_path=str(raw.abs_src_path)))
    exporter = MarkdownExporter(config={"ExtractOutputPreprocessor": {"enabled": False}})
    text, _ = exporter.from_filename(str(raw.abs_src_path))
    text += f"\n\n[Download this page as a notebook]({DOWNLOAD}).\n"
    files.append(_Notebook.generated(config, TUTORIAL, content=text))


@event_priority(-100)  # after the search plugin has written its own
def on_post_build(config: Any) -> None:
    folder = Path(config.site_dir, "search")
    entries = json.loads((folder / "search_index.json").read_bytes())["docs"]
    sections = [
        {name: html.unescape(text) for name, text in entry.items()}
        for entry in entries
        if "#" in entry["location"]  # the others repeat a whole page
    ]
    (folder / "sections.js").write_text(f"const SECTIONS = {json.dumps(sections)};\n", "utf-8")
