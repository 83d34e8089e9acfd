"""End a stdio server on EOF, a signal or a broken stdout

A stdio server spends its life reading stdin, usually on a thread, and nothing can cancel that
read. So it ends on EOF, but one Ctrl-C leaves it hanging, and so does a client that stops
listening. SIGTERM ends it without its cleanup. The cure is to turn every other ending into the one
that it handles well: put a pipe in front of stdin, and close that pipe.

Servers on the official Python MCP SDK (mcp 2.4.1) have all three faults. Copy `ending_by_eof`,
and wrap the call that serves; the server's `lifespan` cleanup then runs each time:

```python
with ending_by_eof():
    server.run()
```

A tool that blocks for long should also check the token that the `with` gives. Windows has no
`poll`, so there a broken stdout is noticed only if the failed write raises out of the server.

Symptoms: MCP server ignores Ctrl-C; must press Ctrl-C twice; server stays up after the client
has gone; lifespan cleanup does not run on SIGTERM; could not acquire lock for stdin at shutdown
"""

import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import exeunt
from exeunt.interrupts import Interrupts, Token
from exeunt_kit import Lab, segment
from exeunt_kit.terminal import CTRL_C, CTRL_D, Terminal


@contextmanager
def ending_by_eof() -> Iterator[Token]:
    """Give stdin an EOF on Ctrl-C, SIGTERM, SIGHUP or a broken stdout. Use it once per process."""
    real_stdin, real_stdout, null = os.dup(0), os.dup(1), os.open(os.devnull, os.O_WRONLY)
    reader, writer = os.pipe()
    os.dup2(reader, 0)
    os.close(reader)

    def close_stdin() -> None:
        os.dup2(null, writer, inheritable=False)  # Unlike close, safe while the relay writes.

    def relay_stdin() -> None:
        with suppress(OSError), open(writer, "wb", closefd=False) as pipe:
            while data := os.read(real_stdin, 65536):
                pipe.write(data)
                pipe.flush()
        close_stdin()

    def watch_stdout() -> None:
        if sys.platform != "win32":
            poll = select.poll()
            poll.register(real_stdout, select.POLLHUP)
            if poll.poll()[0][1] != select.POLLNVAL:  # macOS cannot poll a terminal.
                close_stdin()

    for helper in (relay_stdin, watch_stdout):
        threading.Thread(target=helper, daemon=True).start()
    with Interrupts() as scope, scope.command() as token:
        token.on_cancel(close_stdin)
        try:
            yield token
        except* BrokenPipeError:
            os.dup2(null, 1)  # The client has gone. Python must not try that write again at exit.
        token.check()


def serve(token: Token) -> None:
    try:
        for request in sys.stdin:
            token.check()
            print(request.strip().upper(), flush=True)
    finally:
        Path("state").write_text("saved")


def main() -> None:
    if sys.argv[1:] == ["serve"]:
        with ending_by_eof() as token:
            serve(token)
        return
    argv = [sys.executable, __file__, "serve"]
    with exeunt.sync.spawn(argv, stdin=exeunt.PIPE, stdout=exeunt.PIPE) as server:
        server.stdin.write(b"hello\n")
        server.stdin.flush()
        server.stdout.readline()
        server.send_signal("SIGINT")
        print(f"after one {server.wait().signal}, the state is", Path("state").read_text())


if __name__ == "__main__":
    main()


@contextmanager
def _serving(argv: list[str]) -> Iterator[Terminal]:
    """Yield a server on pipes that has answered once. Its stdin stays open."""
    Path("state").unlink(missing_ok=True)
    with Terminal(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as terminal:
        assert terminal.process.stdin and terminal.process.stdout
        terminal.process.stdin.write(b"hello\n")
        terminal.process.stdin.flush()
        assert terminal.process.stdout.readline() == b"HELLO\n"
        yield terminal
    assert "Traceback" not in terminal.output


@segment("EOF ends it with 0", platforms="posix")
def eof(lab: Lab) -> None:
    """Here the EOF is a Ctrl-D on a terminal. A request that came before it is still answered."""
    with Terminal(lab.program("serve")) as terminal:
        terminal.type(b"hello\n" + CTRL_D)
        terminal.expect("HELLO")
        assert terminal.wait() == 0
    lab.observe(state=Path("state").read_text())


@segment("One Ctrl-C ends it, with stdin open", rule="first-press-cancels", platforms="posix")
def ctrl_c(lab: Lab) -> None:
    with _serving(lab.program("serve")) as terminal:
        terminal.type(CTRL_C)
        assert terminal.wait() == -signal.SIGINT
    lab.observe(state=Path("state").read_text())


@segment("SIGTERM ends it after its cleanup", rule="term-and-hup-clean-up", platforms="posix")
def term(lab: Lab) -> None:
    """It dies of the signal, which systemd counts as a clean end."""
    with _serving(lab.program("serve")) as terminal:
        terminal.process.terminate()
        assert terminal.wait() == -signal.SIGTERM
    lab.observe(state=Path("state").read_text())


@segment("A broken stdout ends it with 0", platforms="linux")
def broken_stdout(lab: Lab) -> None:
    """It does not wait for a write to fail: a server that cannot answer has no reason to stay."""
    with _serving(lab.program("serve")) as terminal:
        assert terminal.process.stdout
        terminal.process.stdout.close()
        assert terminal.wait() == 0
    lab.observe(state=Path("state").read_text(), stderr=terminal.output)
    assert not terminal.output


@segment("Without the wrapper, SIGTERM loses the state", platforms="posix")
def control(lab: Lab) -> None:
    source = "import runpy, sys; s = runpy.run_path(sys.argv[1]); s['serve'](s['Token']())"
    with _serving([sys.executable, "-c", source, lab.program()[1]]) as terminal:
        terminal.process.terminate()
        assert terminal.wait() == -signal.SIGTERM
    lab.observe(state_saved=Path("state").exists())
    assert not Path("state").exists()
