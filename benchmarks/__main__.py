"""Time every feature and print Markdown tables. Run it with nothing else on the machine."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from .harness import table_line

_SUPPORT = {"__main__", "harness", "inputs", "window"}
_COLUMNS = ("Measurement", "Ours", "Peer")


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    topics = [module.name for module in modules if module.name not in _SUPPORT]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)} (default: all)")
    parser.add_argument("--data", type=Path, help="a folder of labelled images, for the scores")
    arguments = parser.parse_args()
    for topic in arguments.topics or topics:
        module = importlib.import_module(f"benchmarks.{topic}")
        columns = getattr(module, "COLUMNS", _COLUMNS)
        print(f"\n### {topic}\n", table_line(columns), table_line(["---"] * len(columns)), sep="\n")
        for row in module.rows(arguments.data):
            print(row, flush=True)


if __name__ == "__main__":
    main()
