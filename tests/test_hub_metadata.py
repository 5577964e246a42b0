"""Build the real project files, around an empty package, in checkouts of several origins."""

import email
import re
import shutil
import subprocess
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
from hatchling.build import build_sdist, build_wheel

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")
LINKS = re.compile(r"(?:\]\(|src=\"|href=\")([^)\"]+)")
RELATIVE = [link for link in LINKS.findall(README) if not link.startswith(("https:", "#"))]


def git(folder, *arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    line = ["git", "-C", folder, *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.check_output(line, text=True).strip()


def make_repository(folder, origin):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Build an sdist, and from it a wheel in a stranger's workflow. Return commit and metadata."""
    monkeypatch.setenv("GITHUB_REPOSITORY", "stranger/pipeline")
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    needed = "pyproject.toml", "README.md", "LICENSE", "scripts/hub_metadata.py"
    for name in (*needed, "src/napari_gomoryhu/__init__.py", *RELATIVE):
        path = name.partition("#")[0]
        (ours / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, ours / path)

    def build(origin):
        commit = make_repository(ours, origin)
        make_repository(theirs, "https://github.com/stranger/pipeline")
        with chdir(ours):
            sdist = tmp_path / build_sdist(tmp_path)
        shutil.unpack_archive(sdist, theirs)
        with chdir(theirs / sdist.name.removesuffix(".tar.gz")):
            wheel = zipfile.Path(tmp_path / build_wheel(tmp_path))
        (info,) = (each for each in wheel.iterdir() if each.name.endswith(".dist-info"))
        return commit, email.message_from_string((info / "METADATA").read_text(encoding="utf-8"))

    return build


@pytest.mark.parametrize(
    "origin",
    [
        "https://github.com/some-lab/the.plugin",
        "https://someone:secret@github.com/some-lab/the.plugin.git",
        "git@github.com:some-lab/the.plugin.git",
        "ssh://git@github.com/some-lab/the.plugin.git/",
    ],
)
def test_every_link_is_pinned_to_the_commit_and_no_credential_leaks(release, origin):
    commit, metadata = release(origin)
    links, home = LINKS.findall(metadata.get_payload()), "https://github.com/some-lab/the.plugin"
    assert all(link.startswith(("https://", "#")) for link in links)
    assert f"{home}/blob/{commit}/docs/figures.md" in links
    pictures = [link for link in RELATIVE if link.startswith("docs/images/")]
    raw = f"https://raw.githubusercontent.com/some-lab/the.plugin/{commit}"
    assert {f"{raw}/{picture}" for picture in pictures} & set(links)
    assert f"Source Code, {home}" in metadata.get_all("Project-URL")
    assert not re.search("secret|someone:|stranger", str(metadata.items()) + " ".join(links))


@pytest.mark.parametrize(
    "origin", [None, "/home/someone/github.com/a/b", "https://git.example.org/github.com/a/b"]
)
def test_no_address_is_invented(release, origin):
    _, metadata = release(origin)
    assert metadata.get_payload() == README
    assert "Project-URL" not in metadata
