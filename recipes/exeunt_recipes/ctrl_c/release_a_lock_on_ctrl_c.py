"""Release a lock on Ctrl-C

A command holds a lock file, as git does, and the user presses Ctrl-C. `KeyboardInterrupt` can
strike at any line, the cleanup included. It waits behind a blocking call, and SIGTERM skips the
cleanup altogether. Let the press cancel a token instead, so that the command stops where it
chooses to. If it is stuck, a second press quits and says what is left behind.

Symptoms: lock file left after Ctrl-C; KeyboardInterrupt in a finally block; Ctrl-C does nothing
while sqlite waits for a lock; Ctrl-C does not stop my shell loop
"""

import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import exeunt
from exeunt.interrupts import Interrupts, Token
from exeunt_kit import Lab, segment
from exeunt_kit.terminal import CTRL_C, Terminal

LOCK = Path("migrate.lock")


def migrate(scope: Interrupts, token: Token, batches: int) -> None:
    LOCK.touch(exist_ok=False)
    remedy = shlex.join(["rm", str(LOCK.absolute())])
    with scope.holding("the migration lock", remedy=remedy, release=LOCK.unlink):
        for batch in range(batches):
            print("preparing batch", batch, flush=True)
            token.sleep(1)  # Stands for the work, and is a checkpoint.
        token.check()  # The point of no return: there is no checkpoint after it.
        print("committing", flush=True)
        with closing(sqlite3.connect("app.db", timeout=60)) as db:
            db.execute("pragma user_version = 2")
    print("migrated")


def demonstrate() -> None:
    with exeunt.sync.spawn([sys.executable, __file__, "30"], stdout=exeunt.PIPE) as child:
        child.stdout.readline()
        print("while it works, the lock exists:", LOCK.exists())
        child.send_signal("SIGINT")
        print(f"after {child.wait().signal}, the lock exists:", LOCK.exists())


def main() -> None:
    match sys.argv[1:]:
        case [batches]:
            with Interrupts() as scope, scope.command() as token:
                migrate(scope, token, int(batches))
        case _:
            demonstrate()


if __name__ == "__main__":
    main()


@contextmanager
def _busy_database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect("app.db")) as db:
        db.execute("begin exclusive")
        yield db


@segment("The first press releases the lock", rule="first-press-cancels", platforms="posix")
def first_press(lab: Lab) -> None:
    """The command unwinds from its checkpoint. The program then dies of SIGINT, without a
    traceback, so the shell shows 130."""
    with Terminal(lab.program(30)) as terminal:
        terminal.expect("batch 0\n")
        assert LOCK.exists()
        terminal.type(CTRL_C)
        assert terminal.wait() == -signal.SIGINT
    said = terminal.output.replace("^C", "").splitlines()[-2:]
    lab.observe(said=said, lock_left=LOCK.exists())
    assert said == ["cancelling; press Ctrl-C again to quit at once", "cancelled"]
    assert not LOCK.exists()


@segment("Past the point of no return it finishes", rule="first-press-cancels", platforms="posix")
def no_return(lab: Lab) -> None:
    """Another connection keeps the commit waiting while the press arrives. The command reports
    what really happened, and exits 0."""
    with _busy_database() as db, Terminal(lab.program(0)) as terminal:
        terminal.expect("committing")
        terminal.type(CTRL_C)
        terminal.expect("cancelling")
        db.rollback()
        lab.observe(said=terminal.expect("migrated")[0], status=terminal.wait())
        assert terminal.wait() == 0
        assert db.execute("pragma user_version").fetchone() == (2,)
    assert not LOCK.exists()


@segment(
    "The second press quits, names the lock, and stops a shell loop",
    rule=("second-press-quits", "force-quit-names-what-is-held"),
    platforms="posix",
)
def second_press(lab: Lab) -> None:
    """This time the database stays busy, so the main thread is stuck inside sqlite. Bash leaves a
    loop only if the program dies of SIGINT; after a plain exit 130 it would carry on."""
    bash = lab.require("bash", "install bash")
    loop = [bash, "-c", 'for i in 1 2; do "$@"; echo carried on; done', "loop", *lab.program(0)]
    with _busy_database(), Terminal(loop) as terminal:
        terminal.expect("committing")
        steps = [(time.monotonic(), "first press")]
        terminal.type(CTRL_C)
        terminal.expect("cancelling")
        steps += [(time.monotonic(), "it says that it is cancelling; second press")]
        terminal.type(CTRL_C)
        held, remedy = terminal.expect(re.compile("held: (.*)\n  to free it: (.*)\n")).groups()
        assert terminal.wait() == -signal.SIGINT
        lab.timeline([*steps, (time.monotonic(), "the program and the loop have ended")])
        assert terminal.usable
    lab.observe(still_held=held)
    assert "carried on" not in terminal.output and "Traceback" not in terminal.output
    subprocess.run(remedy, shell=True, check=True)
    assert not LOCK.exists()


@segment("SIGTERM and a closed terminal do too", rule="term-and-hup-clean-up", platforms="posix")
def term_and_hup(lab: Lab) -> None:
    """Each cancels the command, and the program ends by that same signal. Under `nohup`, SIGHUP
    stays ignored."""
    with Terminal(lab.program(30)) as terminal:
        terminal.expect("batch 0\n")
        terminal.hang_up()
        assert terminal.wait() == -signal.Signals["SIGHUP"]
    assert not LOCK.exists()
    with Terminal(["sh", "-c", "trap '' HUP; exec \"$@\"", "nohup", *lab.program(30)]) as terminal:
        terminal.expect("batch 0\n")
        terminal.process.send_signal(signal.Signals["SIGHUP"])
        terminal.process.terminate()
        assert terminal.wait() == -signal.SIGTERM
    lab.observe(lock_left=LOCK.exists())
    assert not LOCK.exists()


@segment("Without the protocol, the lock is stranded", platforms="posix")
def control(lab: Lab) -> None:
    """The same function, in a scope that was never entered, with the usual cure for the traceback:
    SIGINT set to its default action. Nothing tells the user about the lock."""
    source = (
        "import runpy, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL);"
        "tool = runpy.run_path(sys.argv[1]);"
        "tool['migrate'](tool['Interrupts'](), tool['Token'](), 30)"
    )
    with Terminal([sys.executable, "-c", source, lab.program()[1]]) as terminal:
        terminal.expect("batch 0\n")
        terminal.type(CTRL_C)
        assert terminal.wait() == -signal.SIGINT
    lab.observe(lock_left=LOCK.exists())
    assert "lock" not in terminal.output
    LOCK.unlink()
