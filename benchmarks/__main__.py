"""Measure spinbp against its peers and against itself, and print a Markdown table."""

import argparse
import shutil
from importlib import import_module

from benchmarks import peers
from benchmarks.measure import CACHE, NotMeasuredError, compile_package
from benchmarks.report import ROWS, markdown

MODULES = ("against_peers", "against_itself", "memory", "reading")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="run the rows whose names hold any of these")
    parser.add_argument("--saved-peers", action="store_true", help="time spinbp alone, against the peers' last times")
    options = parser.parse_args()
    for module in MODULES:
        import_module(f"benchmarks.{module}")
    chosen = [name for name in ROWS if any(text.lower() in name.lower() for text in options.filters or [""])]
    if not chosen:
        parser.error("no row matches; the rows are:\n  " + "\n  ".join(ROWS))
    if not options.filters and not options.saved_peers:
        shutil.rmtree(CACHE, ignore_errors=True)
    peers.use_saved = options.saved_peers
    compile_package()
    markdown("Work", "spinbp", "Against", "Ratio", "Target", "Result")
    markdown(*["---"] * 6)
    return 0 if all([measure(name) for name in chosen]) else 1  # noqa: C419  every row runs


def measure(name):
    """Print a row's lines, and say whether it could be measured."""
    try:
        for case, *figures, is_met in ROWS[name]():
            markdown(f"{name}: {case}" if case else name, *figures, "met" if is_met else "**short**")
    except NotMeasuredError as error:
        markdown(name, "", "", "", "", f"**not measured**: {error}")
        return False
    return True


if __name__ == "__main__":
    raise SystemExit(main())
