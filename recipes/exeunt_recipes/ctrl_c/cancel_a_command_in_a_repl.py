"""Cancel a command in a REPL

In a shell of your own, Ctrl-C means several things: clear the line, cancel this command, and
get me out of here. Mark the start-up, each command and the teardown, and each gets the right
meaning. This shell holds locks, keeps its history with `readline`, and talks to a long-lived child.
Run it with the argument `shell` to try it. With none, it interrupts a scripted run of itself.

Symptoms: Ctrl-C exits my REPL; Ctrl-C kills the REPL's child process; history lost on Ctrl-C;
Ctrl-C is ignored when stdin is piped; Ctrl-C interrupts cleanup
"""

import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

import exeunt
import exeunt_fixture
from exeunt.interrupts import Cancelled, Interrupts, Token
from exeunt_kit import Lab, segment
from exeunt_kit.terminal import CTRL_C, CTRL_D, UP, Terminal


def lock(scope: Interrupts, token: Token, name: str) -> AbstractContextManager[None]:
    path = Path(f"{name}.lock").absolute()
    while True:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            remedy = shlex.join(["rm", str(path)])
            return scope.holding(f"the {name} lock", remedy=remedy, release=path.unlink)
        print(f"waiting for the {name} lock")
        token.sleep(1)


def keep_history(scope: Interrupts, session: ExitStack) -> None:
    if sys.platform != "win32":  # There the console keeps a history by itself.
        import readline

        with suppress(FileNotFoundError):
            readline.read_history_file("history")
        scope.on_force_quit(lambda: readline.write_history_file("history"))
        session.callback(readline.write_history_file, "history")


def call(backend: exeunt.sync.Child, request: str) -> None:
    print("sending", request, flush=True)
    backend.stdin.write(f"{request}\n".encode())
    backend.stdin.flush()
    print("done:", backend.stdout.readline().decode().strip())


def execute(line: str, scope: Interrupts, token: Token, backend: exeunt.sync.Child) -> None:
    if line == "build":
        with lock(scope, token, "build"):
            for step in range(10):
                call(backend, f"step {step}")
                token.sleep(1)  # A checkpoint.
    elif line == "publish":
        with lock(scope, token, "publish"):
            token.check()  # The point of no return.
            call(backend, "publish")
    elif line == "watch":
        print("watching")
        while not token.wait(1):
            call(backend, "status")
        print("stopped watching")  # A press is how a watch succeeds.
    elif line:
        print("commands: build, publish, watch, quit")


def repl(scope: Interrupts, backend: exeunt.sync.Child) -> None:
    piped = not sys.stdin.isatty()
    with suppress(EOFError):
        while (line := scope.prompt("> ").strip()) not in ("quit", "exit"):
            try:
                with scope.command() as token:
                    execute(line, scope, token, backend)
                if piped:
                    token.check()  # The rest of a script must not run after a press.
            except Cancelled:
                if piped:
                    raise
                print("cancelled")


def run_shell(argv: list[str]) -> None:
    with Interrupts() as scope:
        session = ExitStack()
        try:
            with scope.command() as token:  # Start-up is a command like any other.
                session.enter_context(lock(scope, token, "session"))
                keep_history(scope, session)
                child = exeunt.sync.spawn(argv, stdin=exeunt.PIPE, stdout=exeunt.PIPE)
                backend = session.enter_context(child)
                call(backend, "hello")
                session.callback(call, backend, "goodbye")
            token.check()  # After the block, so that a press in its last moment is not lost.
            repl(scope, backend)
        finally:
            with scope.teardown():
                session.close()


def demonstrate(folder: Path) -> None:
    argv, pipe = [sys.executable, "-u", __file__, "shell"], exeunt.PIPE
    with exeunt.sync.spawn(argv, cwd=folder, stdin=pipe, stdout=pipe, stderr=exeunt.STDOUT) as run:
        run.stdin.write(b"build\npublish\n")
        run.stdin.flush()
        for line in run.stdout:
            print("|", line.decode().strip())
            if line.startswith(b"done: step 0"):
                print("Ctrl-C, with these locks:", *sorted(p.name for p in folder.glob("*.lock")))
                run.send_signal("SIGINT")
        print(f"ended by {run.wait().signal}; locks left: {len(list(folder.glob('*.lock')))}")


def main() -> None:
    match sys.argv[1:]:
        case ["shell", *backend]:
            echo = exeunt_fixture.command("serve-fixture", "--echo", "--lifetime", "3600")
            run_shell(backend or echo)
        case _:
            with tempfile.TemporaryDirectory() as folder:
                demonstrate(Path(folder))


if __name__ == "__main__":
    main()


@contextmanager
def _shell(lab: Lab, stdin: int | None = None) -> Iterator[tuple[Terminal, int]]:
    """Yield a shell that has started, and its backend's pid."""
    with Terminal(lab.program("shell", *lab.fixture("--echo")), stdin=stdin) as terminal:
        terminal.expect("done: hello\n")
        yield terminal, lab.events("ready")[-1].pid


def _await_status(pid: int, status: str) -> None:
    while psutil.Process(pid).status() != status:
        time.sleep(0.001)


@contextmanager
def _frozen(pid: int) -> Iterator[None]:
    process = psutil.Process(pid)
    process.suspend()
    try:
        _await_status(pid, psutil.STATUS_STOPPED)  # Until then, a thread may still answer.
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def _enter(terminal: Terminal, keys: str | bytes, reply: str) -> None:
    terminal.expect("> ")
    terminal.type(keys)
    terminal.expect(reply)


def _locks() -> list[str]:
    return sorted(path.stem for path in Path().glob("*.lock"))


@segment("A press cancels a slow start-up", rule="startup-is-covered", platforms="posix")
def start_up(lab: Lab) -> None:
    """Another session has the lock, so this one waits. It leaves that lock alone."""
    Path("session.lock").touch()
    with Terminal(lab.program("shell")) as terminal:
        terminal.expect("waiting for the session lock")
        terminal.type(CTRL_C)
        lab.observe(said=terminal.expect("cancelled")[0], locks=_locks())
        assert terminal.wait() == -signal.SIGINT
    Path("session.lock").unlink()


@segment("Start the shell on a terminal", platforms="posix")
def shell(lab: Lab) -> Iterator[tuple[Terminal, int]]:
    with _shell(lab) as started:
        yield started


@segment(
    "A press clears the line, and does not carry over",
    rule=("idle-press-is-not-lost", "stale-presses-are-dropped", "first-press-cancels"),
)
def cancel(shell: tuple[Terminal, int], lab: Lab) -> None:
    """The build that follows starts uncancelled, and its own first press only cancels it. Its lock
    is released, and the child, which a terminal's Ctrl-C does not reach, lives on."""
    terminal, backend = shell
    _enter(terminal, "half a li", "half a li")
    terminal.type(CTRL_C)
    _enter(terminal, "build\n", "done: step 0")
    assert _locks() == ["build", "session"]
    terminal.type(CTRL_C)
    terminal.expect("cancelling")
    terminal.expect("cancelled")
    lab.observe(locks=_locks(), child_alive=bool(lab.alive(backend)))
    assert _locks() == ["session"] and lab.alive(backend)


@segment("A press is how a watch succeeds", rule="waits-hear-the-token")
def watch(shell: tuple[Terminal, int], lab: Lab) -> None:
    """`token.wait` returns true in place of raising. The up arrow runs the watch again."""
    terminal, _ = shell
    for keys in (b"watch\n", UP + b"\n"):
        _enter(terminal, keys, "watching\n")
        terminal.type(CTRL_C)
        lab.observe(said=terminal.expect("stopped watching")[0])


@segment("A second press that comes too late quits nothing", rule="completion-wins")
def completion(shell: tuple[Terminal, int], lab: Lab) -> None:
    """The child is frozen while the first press arrives, so `publish` is past its point of no
    return. The second press is typed the moment that it reports its result. The shell lives on,
    and `help quit` does not end it either."""
    terminal, backend = shell
    with _frozen(backend):
        _enter(terminal, "publish\n", "sending publish")
        terminal.type(CTRL_C)
        terminal.expect("cancelling")
    lab.observe(said=terminal.expect("done: publish")[0])
    terminal.type(CTRL_C + b"\nhelp quit\n")
    terminal.expect("commands:")
    assert _locks() == ["session"]


@segment("A press does not cancel the teardown", rule="teardown-is-not-cancelled")
def teardown(shell: tuple[Terminal, int], lab: Lab) -> None:
    """Ctrl-D starts it, and the frozen child holds it up. The shell still ends with 0."""
    terminal, backend = shell
    with _frozen(backend):
        _enter(terminal, CTRL_D, "sending goodbye")
        terminal.type(CTRL_C)
        lab.observe(said=terminal.expect("finishing; press Ctrl-C again to quit at once")[0])
    terminal.expect("done: goodbye")
    assert terminal.wait() == 0
    assert terminal.usable and not _locks() and not lab.alive(backend)


@segment(
    "Two presses end a hung teardown, and keep the history",
    rule=("teardown-is-not-cancelled", "force-quit-names-what-is-held"),
    platforms="posix",
)
def force_quit(lab: Lab) -> None:
    """Only the lock that is still held is named, with the command that clears it. The child's
    keeper ends the child."""
    with _shell(lab) as (terminal, backend), _frozen(backend):
        _enter(terminal, "remember me\n", "commands:")
        _enter(terminal, "exit\n", "sending goodbye")
        terminal.type(CTRL_C)
        terminal.expect("finishing")
        terminal.type(CTRL_C)
        assert terminal.wait() == -signal.SIGINT
        assert terminal.usable
    [(held, remedy)] = re.findall("still held: (.*)\n  to free it: (.*)", terminal.output)
    lab.observe(still_held=held)
    assert "remember" in Path("history").read_text() and _locks() == ["session"]
    subprocess.run(remedy, shell=True, check=True)
    assert not _locks()
    lab.gone_sync(backend)


@segment("A press ends a piped run", rule="idle-press-is-not-lost", platforms="posix")
def piped(lab: Lab) -> None:
    """With stdin a pipe there is no line to clear, so the shell goes through its teardown."""
    with _shell(lab, subprocess.PIPE) as (terminal, _):
        _await_status(terminal.pid, psutil.STATUS_SLEEPING)
        terminal.type(CTRL_C)
        said = terminal.expect("done: goodbye")[0]
        assert terminal.wait() == -signal.SIGINT
    lab.observe(said=said, locks=_locks())
    assert not _locks()
