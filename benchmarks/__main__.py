"""Measure spinbp against its peers and against itself, and print a Markdown table."""

import argparse
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks import beside, instances, peers
from benchmarks.measure import CACHE, NotMeasuredError, compile_package
from benchmarks.report import ROWS, markdown

MODULES = (
    "against_peers",
    "against_itself",
    "chains",
    "decoding",
    "many_files",
    "matching",
    "memory",
    "reading",
    "reuse",
    "search",
    "slices",
    "studies",
)
"""The files of this folder that hold rows."""


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="run the rows whose names hold any of these")
    parser.add_argument("--saved-peers", action="store_true", help="time spinbp alone, against the peers' last times")
    parser.add_argument("--beside", type=Path, metavar="PATH", help="time spinbp against another checkout of it")
    parser.add_argument("--public", type=Path, metavar="FOLDER", help="take Biq Mac's instances from this folder")
    options = parser.parse_args()
    for module in MODULES:
        import_module(f"benchmarks.{module}")
    if options.beside and not (options.beside / "benchmarks").is_dir():
        parser.error(f"{options.beside} is not a checkout of spinbp")
    names = [name for name in beside.row_names(options.beside) if name in ROWS] if options.beside else ROWS
    chosen = [name for name in names if any(text.lower() in name.lower() for text in options.filters or [""])]
    if not chosen:
        parser.error("no row matches; the rows are:\n  " + "\n  ".join(names))
    if not options.filters and not options.saved_peers:
        shutil.rmtree(CACHE, ignore_errors=True)
    peers.use_saved, instances.public_folder = options.saved_peers, options.public
    compile_package()
    markdown("Work", "spinbp", "Against", "Ratio", "Target", "Result")
    markdown(*["---"] * 6)
    rows = {name: partial(beside.compare, name, options.beside) for name in chosen}
    rows = rows if options.beside else ROWS
    return 0 if all([measure(name, rows[name]) for name in chosen]) else 1  # noqa: C419  every row runs


def measure(name, lines):
    """Print a row's lines, and say whether it could be measured."""
    try:
        for line in lines():
            work, result = f"{name}: {line.case}" if line.case else name, "met" if line.is_met else "**short**"
            markdown(work, line.ours, line.reference, line.ratio, line.target, result)
    except NotMeasuredError as error:
        markdown(name, "", "", "", "", f"**not measured**: {error}")
        return False
    return True


if __name__ == "__main__":
    raise SystemExit(main())
