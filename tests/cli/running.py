"""Run the command line in this process."""

import csv
import io
import json
import shlex
from pathlib import Path

from click.testing import CliRunner

from spinbp.cli.app import app

ROOT = Path(__file__).parents[2]


def run(line, stdin=b"", status=0):
    """Stages joined by ` | ` each read the output of the one before."""
    *earlier, last = line.split(" | ")
    for stage in earlier:
        stdin = run(stage, stdin).stdout_bytes
    result = CliRunner().invoke(app, shlex.split(last), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def refusal(line, status, stdin=b""):
    result = run(line, stdin, status)
    assert result.stdout == ""
    return result.stderr


def as_json(line, **options):
    def reject(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(f"{line} --json", **options).stdout, parse_constant=reject)


def as_csv(line, **options):
    rows = list(csv.reader(io.StringIO(run(f"{line} --format csv", **options).stdout, newline="")))
    assert len(set(map(len, rows))) == 1
    return rows


def as_table(line):
    """The facts by name, then each table as its lines."""
    facts, *tables = (part.splitlines() for part in run(f"{line} --format table").stdout.split("\n\n"))
    return dict(fact.split(maxsplit=1) for fact in facts), *tables
