"""What hatchling does for us beyond `pyproject.toml`."""

import re
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

_SHIPPED = ("baseline", "champion", "master", "grandmaster")
_RELATIVE_LINK = re.compile(r"(!?)\[([^\]]*)\]\((?!\w+:|#)([^)#]+)(#[^)]*)?\)")


class ShipCheckpoints(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """An editable install reads them in the checkout, and a copy would hide that package."""
        if version != "editable":
            for name in _SHIPPED:
                build_data["force_include"][f"checkpoints/{name}"] = f"spoons_env/shipped/{name}"


def for_an_index(readme: str, repository: str | None) -> str:
    """A relative link leads nowhere there. Without a repository's address, it gives its path."""

    def replaced(link: re.Match[str]) -> str:
        picture, text, path, anchor = link.groups("")
        if repository:
            view = "raw" if picture else "blob"
            return f"{picture}[{text}]({repository}/{view}/HEAD/{path}{anchor})"
        if picture:
            return f"*{text}: see `{path}` in the source archive.*"
        return text if path in text else f"{text} (`{path}`)"

    return _RELATIVE_LINK.sub(replaced, readme)


class Readme(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        readme = Path(self.root, "README.md").read_text("utf-8")
        text = for_an_index(readme, metadata.get("urls", {}).get("Repository"))
        metadata["readme"] = {"content-type": "text/markdown", "text": text}
