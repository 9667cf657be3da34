"""What only a real process shows: signals, pipes, terminals and imports."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import spinbp
from tests.cli.running import as_json, run

pty = pytest.importorskip("pty")

ENDLESS = "sample configs/grid.yaml --count 1e12 --seed 1"


@contextmanager
def started(line, hangup=signal.SIG_DFL, **streams):
    """The streams that are not given are pipes. Ctrl-C works even if the tests were started with it ignored."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    with subprocess.Popen(
        [sys.executable, "-m", "spinbp", *line.split()],
        env=os.environ | {"COLUMNS": "80", "TERM": "xterm"},
        preexec_fn=lambda: (signal.signal(signal.SIGINT, signal.SIG_DFL), signal.signal(signal.SIGHUP, hangup)),
        **streams,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def on_terminal(line, stream="stdout", until=None):
    ours, theirs = pty.openpty()
    shown = b""
    with started(line, **{stream: theirs}):
        os.close(theirs)
        with suppress(OSError):  # how a terminal says that the process has ended
            while not (until and until in shown) and (more := os.read(ours, 4096)):
                shown += more
    os.close(ours)
    return re.sub(r"\x1b\[[0-9]*m", "", shown.decode(errors="replace")).splitlines()


def test_version_and_completion():
    assert subprocess.check_output(["spinbp", "--version"], text=True) == f"spinbp {spinbp.__version__}\n"
    typing = {"_SPINBP_COMPLETE": "bash_complete", "COMP_WORDS": "spinbp groundstate --lo", "COMP_CWORD": "2"}
    assert subprocess.check_output(["spinbp"], env=os.environ | typing, text=True) == "plain,--lowest\n"


@pytest.mark.parametrize("line", [ENDLESS, "generate tree --n 100000 --seed 1"])
def test_a_closed_pipe_ends_quietly(line):
    with started(line) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


def test_a_closed_pipe_does_not_cost_the_plot():
    with started("sweep-beta configs/tree.yaml --columns energy --plot a.svg") as process:
        process.stdout.close()
        assert process.wait(60) == 141
    assert Path("a.svg").read_text(encoding="utf-8").rstrip().endswith("</svg>")


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
)
def test_a_signal_ends_quietly_and_leaves_no_file(sent, status, folder):
    with started(f"{ENDLESS} -o draws.csv") as process:
        while process.poll() is None and not any(path.stat().st_size for path in folder.glob(".*")):
            time.sleep(0.02)
        process.send_signal(sent)
        assert (process.wait(60), process.stderr.read()) == (status, b"")
    assert [path.name for path in folder.iterdir()] == ["configs"]


def test_a_hang_up_of_the_whole_job_is_quiet_beside_workers():
    Path("random.py").write_text("raise SystemExit('a helper process imported this')")
    with subprocess.Popen(
        ["spinbp", "average", "tree", "--n", "1000", "--samples", "1e8", "--betas", "1", "--workers", "2"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and len(psutil.Process(process.pid).children()) < 4:  # with loky's two trackers
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGHUP)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 129)


def test_nohup_is_obeyed():
    with started(ENDLESS, hangup=signal.SIG_IGN) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        process.stdout.read(2**18)
        process.stdout.close()
        assert process.wait(60) == 141


def test_a_plot_is_drawn_under_jupyters_backend(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    with started("groundstate configs/tree.yaml --plot a.svg") as process:
        assert (process.wait(60), process.stderr.read()) == (0, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_message():
    with Path("/dev/full").open("wb") as full, started("partition configs/tree.yaml", stdout=full) as process:
        assert process.wait(60) == 1
        assert re.fullmatch(rb"Error: .*No space left.*\n", process.stderr.read())


def test_a_terminal_gets_long_lists_cut_short():
    run("generate chain --n 64 --potts 3 --seed 1 -o potts.txt")
    lines = on_terminal("groundstate potts.txt --lowest 2")
    assert max(map(len, lines)) <= 80
    assert "... 49 more rows; for all, use -o FILE or a pipe" in lines
    assert "more columns" in lines[-1]


@pytest.mark.parametrize(("n", "n_lines"), [(10, 1), (64, 1), (120, 3)])
def test_a_terminal_gets_ising_states_as_signs(n, n_lines):
    run(f"generate tree --n {n} --fields normal --seed 1 -o tree.txt")
    signs = "".join("-+"[state > 0] for state in as_json("groundstate tree.txt")["state"])
    lines = on_terminal("groundstate tree.txt --lowest 2")
    rows = [text.split()[-1] for text in lines if re.fullmatch(r"\d+ to \d+ +[+-]+", text)]
    assert ("".join(rows), len(rows)) == (signs, n_lines)
    assert lines[-2].endswith(signs) == (n_lines == 1)
    assert max(map(len, lines)) <= 80


def test_a_terminal_gets_the_first_signs_of_many_spins():
    run("generate tree --n 1001 --fields normal --seed 1 -o tree.txt")
    signs = "".join("-+"[state > 0] for state in as_json("groundstate tree.txt")["state"])
    lines = on_terminal("groundstate tree.txt")
    assert "".join(text.split()[-1] for text in lines if re.fullmatch(r"\d+ to \d+ +[+-]+", text)) == signs[:750]
    assert lines[-1] == "... 6 more rows; for all, use -o FILE or a pipe"


def test_a_few_wide_rows_are_one_table():
    line = "average tree --n 5 --samples 3 --betas 0.5,1,2 --seed 1"
    lines = on_terminal(line)
    shown = {name: list(map(float, cells)) for name, *cells in map(str.split, lines[lines.index("") + 1 :])}
    rows = as_json(line)["rows"]
    assert shown == {name: pytest.approx([row[name] for row in rows], rel=1e-9) for name in rows[0]}


def test_a_terminal_gets_every_column_of_a_wide_table():
    line = "average tree --n 5 --samples 3 --steps 60 --seed 1"
    lines = on_terminal(line)
    headers = [text.split()[1:] for text in lines if "beta" in text]
    assert max(map(len, lines)) <= 80
    assert [name for names in headers for name in names] == run(line).stdout.split("\n\n")[1].split()[1:11]
    assert all(names[-1].endswith("_error") for names in headers)
    assert sum(text.split()[:1] == ["4"] for text in lines) == len(headers)


def test_long_work_shows_a_bar_only_on_a_terminal():
    with started(f"{ENDLESS} -o {os.devnull}") as piped:
        assert "Sampling" in "".join(on_terminal(f"{ENDLESS} -o {os.devnull}", "stderr", until=b"%"))
        piped.terminate()
        assert piped.stderr.read() == b""


def test_a_missing_file_does_not_wait_on_the_keyboard():
    ours, theirs = pty.openpty()
    with started("partition", stdin=theirs) as process:
        assert process.wait(60) == 2
    os.close(ours)
    os.close(theirs)


def test_a_small_command_loads_nothing_heavy():
    Path("pair.txt").write_text("0 1 0.5\n")
    done = subprocess.run(
        [sys.executable, "-v", "-m", "spinbp", "partition", "pair.txt"], capture_output=True, text=True
    )
    loaded = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "spinbp.cli.commands.partition" in loaded
    assert not loaded & {
        "rich",
        "matplotlib",
        "yaml",
        "numpy.random",
        "spinbp.cli.commands.sample",
        "spinbp.ensembles",
        "loky",
        "psutil",
    }
