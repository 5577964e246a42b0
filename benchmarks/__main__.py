"""Time every feature and print Markdown tables. Run it with nothing else on the machine."""

import argparse
import importlib
import pkgutil
from pathlib import Path

_SUPPORT = {"__main__", "harness", "inputs"}


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    topics = [module.name for module in modules if module.name not in _SUPPORT]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)} (default: all)")
    parser.add_argument("--data", type=Path, help="a folder of labelled images, for the scores")
    arguments = parser.parse_args()
    for topic in arguments.topics or topics:
        print(f"\n### {topic}\n\n| Measurement | Ours | Peer |\n| --- | --- | --- |", flush=True)
        for row in importlib.import_module(f"benchmarks.{topic}").rows(arguments.data):
            print(row, flush=True)


if __name__ == "__main__":
    main()
