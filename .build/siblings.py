"""Lists the sibling packages as the root's dependencies.

They are not published, so an installer must never look them up by name: each is a direct
reference into this source tree. With EVALHAWK_RELEASE=1 each is an exact version instead, for
wheels that are installed side by side.
"""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


def _requirement(folder: Path) -> str:
    project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    if os.environ.get("EVALHAWK_RELEASE") == "1":
        return f"{project['name']}=={project['version']}"
    return f"{project['name']} @ {folder.as_uri()}"


def _packages(parent: Path) -> list[Path]:
    return sorted(
        path.parent for depth in ("*", "*/*") for path in parent.glob(f"{depth}/pyproject.toml")
    )


class Siblings(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root).resolve()
        core = [root / "kernel", *_packages(root / "plugins")]
        metadata["dependencies"] = [_requirement(folder) for folder in core]
        metadata["optional-dependencies"] = {
            folder.name: [_requirement(folder)] for folder in _packages(root / "contrib")
        }
