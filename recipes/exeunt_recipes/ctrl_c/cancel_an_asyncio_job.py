"""Cancel an asyncio job by Ctrl-C or from elsewhere

`asyncio.run` turns Ctrl-C into a cancellation of the main task, which strikes at any `await`,
and a blocked loop never hears it. With a token, the job marks the places where it may stop, and
a press and a remote cancel take the same path. Here is a small shell, built that way.
Run it with the argument `shell` to try it. With none, it cancels a scripted run of itself.

`readline` needs the main thread, so here the loop runs only during commands. If yours must run
at the prompt too, read the input your own way inside `scope.waiting()`.

Symptoms: CancelledError in the middle of a commit; Ctrl-C does nothing while the event loop is
blocked; cancel a job from a queue or an API; subprocess keeps running after its job is cancelled
"""

import asyncio
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import exeunt
import exeunt_fixture
from exeunt.interrupts import Cancelled, Interrupts, Token
from exeunt_kit import Lab, segment
from exeunt_kit.terminal import CTRL_C, CTRL_D, Terminal

LOCK, CANCEL = Path("job.lock"), Path("job.cancel")


async def ask(backend: exeunt.Child, request: str) -> None:
    print("asking", request, flush=True)
    backend.stdin.write(f"{request}\n".encode())
    print("answer:", (await backend.stdout.readline()).decode().strip(), flush=True)


async def job(scope: Interrupts, token: Token, seconds: str) -> None:
    LOCK.touch(exist_ok=False)
    remedy = shlex.join(["rm", str(LOCK.absolute())])
    with scope.holding("the job lock", remedy=remedy, release=LOCK.unlink):
        argv = exeunt_fixture.command("serve-fixture", "--exit-after", seconds)
        async with exeunt.spawn(argv) as worker:
            token.stops(worker)
            print("working in process", worker.pid, flush=True)
            outcome = await worker.wait()
        token.check()  # The point of no return.
        print("saving", flush=True)
        Path("result").write_text(outcome.kind)  # On a bad disk, this blocks the loop.


async def heed_the_queue(token: Token) -> None:
    while not await token.wait_async(0.05):
        with suppress(FileNotFoundError):
            CANCEL.unlink()  # The file stands for a queue, or an API, that withdraws the job.
            token.cancel("cancelled by the queue")


async def execute(line: str, scope: Interrupts, backend: exeunt.Child) -> None:
    with scope.command() as token:
        queue = asyncio.create_task(heed_the_queue(token))
        try:
            match line.split():
                case ["job", seconds] if seconds.isdecimal():
                    await job(scope, token, seconds)
                case ["watch"]:
                    await ask(backend, "status")
                    while not await token.wait_async(1):
                        await ask(backend, "status")
                    print("stopped watching")
                case _:
                    print("commands: job SECONDS, watch, quit")
        finally:
            queue.cancel()
    if not sys.stdin.isatty():
        token.check()  # The rest of a script must not run after a cancel.


async def start(scope: Interrupts, session: AsyncExitStack, argv: list[str]) -> exeunt.Child:
    with scope.command() as token:
        if sys.platform != "win32":
            import readline

            with suppress(FileNotFoundError):
                readline.read_history_file("history")
            scope.on_force_quit(lambda: readline.write_history_file("history"))
            session.callback(readline.write_history_file, "history")
        child = exeunt.spawn(argv, stdin=exeunt.PIPE, stdout=exeunt.PIPE)
        backend = await session.enter_async_context(child)
        await token.run(ask(backend, "hello"))  # This one is safe to abandon at any await.
        session.push_async_callback(ask, backend, "goodbye")
    token.check()
    return backend


def run_shell(argv: list[str]) -> None:
    with Interrupts() as scope, asyncio.Runner() as loop, suppress(EOFError):
        session = AsyncExitStack()
        try:
            backend = loop.run(start(scope, session, argv))
            while (line := scope.prompt("> ").strip()) not in ("quit", "exit"):
                try:
                    loop.run(execute(line, scope, backend))
                except Cancelled as why:
                    if not sys.stdin.isatty():
                        raise
                    print(why)
        finally:
            with scope.teardown():
                loop.run(session.aclose())


def demonstrate(folder: Path) -> None:
    argv, pipe = [sys.executable, "-u", __file__, "shell"], exeunt.PIPE
    with exeunt.sync.spawn(argv, cwd=folder, stdin=pipe, stdout=pipe, stderr=exeunt.STDOUT) as run:
        run.stdin.write(b"job 30\n")
        run.stdin.flush()
        for line in run.stdout:
            print("|", line.decode().strip())
            if line.startswith(b"working"):
                print("the queue withdraws the job; locked:", (folder / LOCK).exists())
                (folder / CANCEL).touch()
        print(f"ended with {run.wait().code}; locked:", (folder / LOCK).exists())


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


def _start_job(terminal: Terminal, seconds: int) -> int:
    terminal.expect("> ")
    terminal.type(f"job {seconds}\n")
    return int(terminal.expect(re.compile(r"process (\d+)\n"))[1])


@segment("A press cancels a start-up that waits", rule="startup-is-covered", platforms="posix")
def start_up(lab: Lab) -> None:
    """This backend never answers. `token.run` cancels the task that waits for it."""
    with Terminal(lab.program("shell", *lab.fixture())) as terminal:
        terminal.expect("asking hello")
        terminal.type(CTRL_C)
        assert terminal.wait() == -signal.SIGINT
    lab.observe(said=terminal.output.splitlines()[-1])
    assert "cancelled" in terminal.output and "Traceback" not in terminal.output


@segment("Start the shell on a terminal", platforms="posix")
def terminal(lab: Lab) -> Iterator[Terminal]:
    with Terminal(lab.program("shell")) as terminal:
        terminal.expect("answer: hello")
        yield terminal


@segment("A press stops the job's worker and frees its lock", rule="first-press-cancels")
def by_press(terminal: Terminal, lab: Lab) -> None:
    worker = _start_job(terminal, 30)
    assert LOCK.exists()
    terminal.type(CTRL_C)
    terminal.expect("cancelled")
    lab.observe(lock_left=LOCK.exists(), worker_alive=bool(lab.alive(worker)))
    assert not LOCK.exists() and not lab.alive(worker)


@segment("So does a cancel from elsewhere", rule="waits-hear-the-token")
def by_call(terminal: Terminal, lab: Lab) -> None:
    """The job cannot tell the two apart, except by the reason."""
    worker = _start_job(terminal, 30)
    CANCEL.touch()
    lab.observe(said=terminal.expect("cancelled by the queue")[0])
    assert not LOCK.exists() and not lab.alive(worker)


@segment(
    "The backend lives until Ctrl-D",
    rule=("waits-hear-the-token", "teardown-is-not-cancelled"),
)
def watch(terminal: Terminal, lab: Lab) -> None:
    """It answers a watch, outlives the press that ends the watch, and hears the goodbye."""
    terminal.expect("> ")
    terminal.type("watch\n")
    terminal.expect("answer: status")
    terminal.type(CTRL_C)
    terminal.expect("stopped watching")
    terminal.expect("> ")
    terminal.type(CTRL_D)
    lab.observe(said=terminal.expect("answer: goodbye")[0], status=terminal.wait())
    assert terminal.wait() == 0


@segment(
    "The second press ends a blocked loop",
    rule=("second-press-quits", "force-quit-names-what-is-held"),
    platforms="posix",
)
def blocked(lab: Lab) -> None:
    """The result file is a FIFO that nobody reads, so saving never returns. Presses are counted on
    a thread, which needs nothing from the loop."""
    if sys.platform != "win32":
        os.mkfifo("result")
    with Terminal(lab.program("shell")) as terminal:
        _start_job(terminal, 0)
        terminal.expect("saving")
        terminal.type(CTRL_C)
        terminal.expect("cancelling")
        terminal.type(CTRL_C)
        lab.observe(said=terminal.expect("still held: the job lock")[0])
        assert terminal.wait() == -signal.SIGINT
        assert terminal.usable and "Traceback" not in terminal.output
    assert "job" in Path("history").read_text()
    LOCK.unlink()


@segment("A press ends a piped run", rule="first-press-cancels", platforms="posix")
def piped(lab: Lab) -> None:
    """The job is cancelled, the script's next line never runs, and the teardown does."""
    with Terminal(lab.program("shell"), stdin=subprocess.PIPE) as terminal:
        assert terminal.process.stdin
        terminal.process.stdin.write(b"job 30\nwatch\n")
        terminal.process.stdin.flush()
        terminal.expect("working")
        terminal.type(CTRL_C)
        terminal.expect("answer: goodbye")
        assert terminal.wait() == -signal.SIGINT
    lab.observe(next_line_ran="status" in terminal.output, lock_left=LOCK.exists())
    assert "status" not in terminal.output and not LOCK.exists()
