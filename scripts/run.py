"""Set up what a task needs, in `.venv`, and run it. Nothing but Python has to be installed."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
QT = os.environ.get("QT_API", "pyqt6")
LINUX = sys.platform == "linux"
PYTORCH, PYTORCH_CPU_INDEX = "torch==2.13.0", "https://download.pytorch.org/whl/cpu"

# What Qt's X11 plugin and OpenGL load, by their Debian and Ubuntu names.
QT_LIBRARIES = [
    *("libgl1", "libegl1", "libglx-mesa0", "libgl1-mesa-dri", "libglib2.0-0", "libdbus-1-3"),
    *("libfontconfig1", "libx11-xcb1", "libxkbcommon-x11-0", "libxcb-cursor0", "libxcb-glx0"),
    *("libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1", "libxcb-randr0", "libxcb-shape0"),
    *("libxcb-render-util0", "libxcb-shm0", "libxcb-sync1", "libxcb-util1", "libxcb-xfixes0"),
    "libxcb-xkb1",
]
VIRTUAL_SCREEN = ["xvfb", "xauth"]


def demo(arguments: Sequence[str]) -> None:
    """Open napari on a segmented sample. Without a display, write its labels and a picture."""
    if os.environ.get("DISPLAY"):
        install_system_packages(QT_LIBRARIES)
    install()
    run(program("gomoryhu"), "demo", *arguments)


def test(arguments: Sequence[str]) -> None:
    """Run the tests, on Linux in a virtual screen."""
    install_pytorch()
    install("test")
    run(*on_screen(), program("pytest"), *arguments)


def lint(arguments: Sequence[str]) -> None:
    """Check style, types and the direction of imports."""
    install_pytorch()  # for its types
    install("lint")
    run(program("ruff"), "check", *arguments)
    run(program("ruff"), "format", "--check")
    run(program("mypy"))
    run(program("lint-imports"))


def bench(arguments: Sequence[str]) -> None:
    """Time every feature, or the named topics, beside its peers."""
    install_pytorch()
    install("bench")
    run(*on_screen(), program("python"), "-m", "benchmarks", *arguments)


def package(arguments: Sequence[str]) -> None:
    """Build the release into `dist`, and try it and the git checkout as a user would."""
    install_system_packages(QT_LIBRARIES)
    run(uv(), "build", "--clear", "--python", program("python"), *arguments)
    twine = uv(), "tool", "run", "-q", "--python", program("python"), "twine"
    run(*twine, "check", "--strict", *(ROOT / "dist").glob("napari_gomoryhu-*"))
    (wheel,) = (ROOT / "dist").glob("*.whl")
    for source in (wheel.as_uri(), f"git+{ROOT.as_uri()}"):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            run(uv(), "venv", "-q", "--python", program("python"), folder / "env")
            requirement = f"napari-gomoryhu[qt] @ {source}"
            run(uv(), "pip", "install", "-q", "--python", folder / "env", requirement)
            validate = "validate", "napari-gomoryhu", "--imports"
            run(program("npe2", folder / "env"), *validate, folder=folder)
            (sample,) = (folder / "env").rglob("napari_gomoryhu/**/nuclei.tif")
            run(program("gomoryhu", folder / "env"), "segment", sample, "labels.tif", folder=folder)


def install(*groups: str) -> None:
    options = [word for group in groups for word in ("--group", group)]
    # Without bytecode, every start of the command takes a second longer.
    options += ["--compile-bytecode", "--python", ENVIRONMENT]
    run(
        uv(),
        "pip",
        "install",
        "-q",
        "--editable",
        ".[cluster,czi,medical]",
        f"napari[{QT}]>=0.10",
        *options,
    )


def install_pytorch() -> None:
    """Prefer PyTorch's CPU build, since its usual one for Linux brings gigabytes of CUDA."""
    uv()
    pip = [str(program("python")), "-m", "pip"]
    if LINUX:
        # Where that index is out of reach, the last line takes what pip's own offers.
        only_cpu = "--no-deps", "--retries=0", f"--index-url={PYTORCH_CPU_INDEX}"
        subprocess.run([*pip, "install", "-q", *only_cpu, PYTORCH], check=False)
    run(*pip, "install", "-q", PYTORCH)


def uv() -> Path:
    """Return the installer, after making the environment if there is none."""
    if not shutil.which("uv", path=program("uv").parent):
        print(f"Setting up {ENVIRONMENT}. This takes a minute or two, once.", flush=True)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        run(program("python"), "-m", "pip", "install", "-q", "uv>=0.9.6")
    return program("uv")


def on_screen() -> list[str]:
    if not LINUX:
        return []
    install_system_packages(QT_LIBRARIES + VIRTUAL_SCREEN)
    return ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]


def install_system_packages(names: Sequence[str]) -> None:
    """Install what is missing with apt. Other systems bring these, or have other names for them."""
    if not (LINUX and shutil.which("apt-get")):
        return
    simulate = ["apt-get", "install", "--simulate", "--no-upgrade", *names]
    plan = subprocess.run(simulate, capture_output=True, text=True, check=False)
    if plan.returncode or "\nInst " in plan.stdout:
        print("Installing with apt:", *names, flush=True)
        apt = [*["sudo"] * (os.geteuid() != 0), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-qq", "--yes", "--no-upgrade", *names)


def program(name: str, environment: Path = ENVIRONMENT) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def run(*command: object, folder: Path = ROOT) -> None:
    if status := subprocess.call(list(map(str, command)), cwd=folder):
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(required=True)
    for task in (demo, test, lint, bench, package):
        tasks.add_parser(task.__name__, help=task.__doc__, add_help=False).set_defaults(task=task)
    chosen, arguments = parser.parse_known_args()
    chosen.task(arguments)


if __name__ == "__main__":
    main()
