"""What exeunt.interrupts costs, and how soon presses act on a program that is stuck in sqlite."""

import contextlib
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import timeit

from exeunt.interrupts import Interrupts
from exeunt_kit.terminal import CTRL_C, Terminal

STUCK = """
import sqlite3
from exeunt.interrupts import Interrupts
db = sqlite3.connect("db", timeout=10)
db.set_trace_callback(print)
with Interrupts() as scope, scope.command():
    db.execute("begin exclusive")
"""
IMPORT = "import time; t = time.time(); import exeunt.interrupts; print(time.time() - t)"


def presses(folder):
    with Terminal([sys.executable, "-c", STUCK], cwd=folder) as terminal:
        terminal.expect("begin exclusive\n")
        start = time.monotonic()
        terminal.type(CTRL_C)
        terminal.expect("cancelling")
        heard = time.monotonic()
        terminal.type(CTRL_C)
        terminal.wait()
        return heard - start, time.monotonic() - heard


def report(what, seconds):
    print(f"{what:32}{statistics.median(seconds) * 1000:10.4f} ms")


def main():
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.closing(sqlite3.connect(f"{folder}/db")) as db:
            db.execute("begin exclusive")
            first, second = zip(*(presses(folder) for _ in range(15)), strict=True)
    report("first press to message", first)
    report("second press to the end", second)
    argv = [sys.executable, "-c", IMPORT]
    report("import", [float(subprocess.check_output(argv)) for _ in range(15)])
    with Interrupts() as scope:

        def command():
            with scope.command():
                pass

        report("an empty command", [t / 1000 for t in timeit.repeat(command, number=1000)])
        with scope.command() as token:
            report("token.check()", [t / 10**5 for t in timeit.repeat(token.check, number=10**5)])


if __name__ == "__main__":
    main()
