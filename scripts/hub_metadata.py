"""The build hook that gives a release its addresses.

PyPI and the napari hub show the README without its repository, so its relative links are pinned to
the commit that is built. The address comes from the checkout's `origin` alone: GitHub's environment
variables would name a stranger's repository when their workflow installs this package.
"""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

_GITHUB = re.compile(
    r"(?:(?:https|ssh)://(?:[^/]*@)?github\.com/|git@github\.com:)([\w-]+/[\w.-]+?)(?:\.git)?/?"
)
_LINK = re.compile(r"(?<=\]\()([^\s()#:]+)(?=[#)])")
_PICTURES = (".gif", ".jpg", ".png", ".svg")


class HubMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        """A wheel that is built from an sdist keeps the sdist's values: hatchling sees to that."""
        root = Path(self.root)
        readme, urls = (root / "README.md").read_text(encoding="utf-8"), {}
        if origin := _GITHUB.fullmatch(_git(root, "config", "--get", "remote.origin.url")):
            home, commit = f"https://github.com/{origin[1]}", _git(root, "rev-parse", "HEAD")
            readme = _LINK.sub(lambda link: _pinned(link[0], root, origin[1], commit), readme)
            urls = {
                "Source Code": home,
                "Documentation": f"{home}/tree/{commit}/docs",
                "Changelog": f"{home}/blob/{commit}/CHANGELOG.md",
                "Bug Tracker": f"{home}/issues",
            }
        metadata.setdefault("readme", {"content-type": "text/markdown", "text": readme})
        metadata.setdefault("urls", urls)


def _pinned(path: str, root: Path, repository: str, commit: str) -> str:
    if not (root / path).exists():  # code such as `calls[0](image)` only looks like a link
        return path
    if path.endswith(_PICTURES):
        return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"
    return f"https://github.com/{repository}/blob/{commit}/{path}"


def _git(root: Path, *arguments: str) -> str:
    """Ask about this checkout, and never about a repository in which the source was unpacked."""
    if not ((root / ".git").exists() and shutil.which("git")):
        return ""
    line = ["git", "-C", str(root), *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=False).stdout.strip()
