"""`exeunt-fixture serve-fixture`: a process that ends, or fails to, exactly as it is told."""

import _thread
import os
import stat
import sys
import time

from . import life
from ._flags import HELP, STDIN_CLOSED, Flags
from ._signals import NUMBERS, name_of, signal
from .cli import USAGE_ERROR

if sys.platform == "win32":
    import msvcrt

# Signals, EOF and timers all arrive as bytes on one pipe, so none can be missed or merged.
_TIME_IS_UP, _CLEANED_UP = 254, 255
_POLITE = [NUMBERS[name] for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK") if name in NUMBERS]
_WATCHED = _POLITE + [NUMBERS[name] for name in ("SIGQUIT",) if name in NUMBERS]
_CHUNK = 65536


def main(argv: list[str]) -> int:
    if argv[:1] in (["-h"], ["--help"]):
        print(HELP, end="")
        return 0
    middle = argv[:1] == ["--middle"]  # of a double fork: see _descendants
    try:
        parent = None
        if sys.platform == "win32" and argv[:1] == ["--spawned"]:  # see _windows_descendants
            flags, parent = Flags(argv[3:], argv[1]), msvcrt.open_osfhandle(int(argv[2]), 0)
        else:
            flags = Flags(["--lifetime", argv[1], "--descendant", argv[2]] if middle else argv)
        life.cap(flags.lifetime)
        _live(flags, middle, parent)
    except (ValueError, OSError) as error:
        life.emit("error", error)
        print(f"exeunt-fixture serve-fixture: {error}", file=sys.stderr)
        return USAGE_ERROR if isinstance(error, ValueError) else 1
    return 0


def _live(flags: Flags, middle: bool, parent: int | None) -> None:
    if sys.platform == "win32":
        for descriptor in (0, 1, 2):
            msvcrt.setmode(descriptor, os.O_BINARY)
        if flags.descendants:
            from . import _windows_descendants

            _windows_descendants.start(flags)
    elif flags.descendants:
        from . import _descendants

        flags, parent = _descendants.start(flags)
        if middle and parent is None:
            return
    inbox, post = _listen(flags)
    _hold(flags)
    _speak(flags)
    _catch(_WATCHED)  # Only now, so that they are fatal even while a full pipe holds us up.
    if flags.suspend:
        life.emit("suspending")
    if parent is None:
        life.ready(flags.announce)
    else:
        life.emit("descendant", "daemon" if middle else flags.sort)
        os.write(parent, b".")
        os.close(parent)
    if flags.suspend:
        life.suspend()
        life.emit("continued")
    told_how = flags.exit_code is not None or flags.signal is not None
    told_when = flags.wait or flags.trap or (flags.cleanup, flags.exit_after) != (None, None)
    if told_when or not told_how:
        _start_threads(flags, post)
        _wait(flags, inbox, post)
    _end(flags)


def _listen(flags: Flags) -> tuple[int, int]:
    inbox, post = os.pipe()
    if sys.platform != "win32":
        os.set_blocking(post, False)
    signal.set_wakeup_fd(post, warn_on_full_buffer=False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _catch([*_trapped(flags), *flags.ignore])
    return inbox, post


def _catch(numbers: list[int]) -> None:
    for number in set(numbers) - {STDIN_CLOSED}:
        signal.signal(number, lambda *_: None)


def _trapped(flags: Flags) -> list[int]:
    return flags.trap or (_POLITE if flags.cleanup is not None else [])


def _hold(flags: Flags) -> None:
    if flags.port is not None:
        import socket

        listener = socket.create_server(("127.0.0.1", flags.port))
        life.emit("listening", listener.getsockname()[1])
        listener.detach()
    if sys.platform != "win32" and flags.lock:
        import fcntl

        fcntl.flock(os.open(flags.lock, os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
        life.emit("locked")


def _speak(flags: Flags) -> None:
    for first in range(1, flags.stderr_lines + 1, 1000):
        numbers = range(first, min(first + 1000, flags.stderr_lines + 1))
        _write(2, b"".join(b"stderr line %d\n" % number for number in numbers))
    for descriptor, lines, size in (
        (2, flags.stderr, flags.stderr_bytes),
        (1, flags.stdout, flags.stdout_bytes),
    ):
        _write(descriptor, b"".join(os.fsencode(line) + b"\n" for line in lines))
        for written in range(0, size, _CHUNK):
            _write(descriptor, b"x" * min(_CHUNK, size - written))


def _start_threads(flags: Flags, post: int) -> None:
    if sys.stdin and not flags.never_read and not flags.sort:
        _thread.start_new_thread(_read_stdin, (flags.echo, post))
    for descriptor in flags.flood:
        _thread.start_new_thread(_flood, (descriptor,))
    if flags.exit_after is not None:
        _thread.start_new_thread(_post_later, (flags.exit_after, post, _TIME_IS_UP))
    if sys.platform != "win32" and flags.keep_forking:
        from ._descendants import keep_forking

        _thread.start_new_thread(keep_forking, (flags,))


def _wait(flags: Flags, inbox: int, post: int) -> None:
    """Return when it is time for an orderly end."""
    cleaning = False
    while (message := os.read(inbox, 1)[0]) != _CLEANED_UP:
        is_signal = message not in (STDIN_CLOSED, _TIME_IS_UP)
        if is_signal:
            life.emit("signal", name_of(message))
        if message in flags.ignore:
            continue
        if is_signal and message not in _trapped(flags):
            life.die_of(message)
        if flags.cleanup is None:
            return
        if not cleaning:
            cleaning = True
            life.emit("cleanup-started")
            _thread.start_new_thread(_post_later, (flags.cleanup, post, _CLEANED_UP))


def _end(flags: Flags) -> None:
    if flags.evidence:
        with open(flags.evidence, "wb") as evidence:
            evidence.write(b"cleanup done\n")
    if flags.evidence or flags.cleanup is not None:
        life.emit("cleanup-done")
    if flags.signal is not None:
        life.die_of(flags.signal)
    os._exit(flags.exit_code or 0)


def _read_stdin(echo: bool, post: int) -> None:
    size = 0
    try:
        if stat.S_ISCHR(os.fstat(0).st_mode) and not _is_terminal():
            return  # The null device is nobody's way of asking us to end.
        while data := os.read(0, _CHUNK):
            size += len(data)
            if echo:
                _write(1, data)
    except OSError:
        pass  # A terminal that hung up, or a reset socket, is an end of input too.
    life.emit("eof", size)
    os.write(post, bytes([STDIN_CLOSED]))


def _is_terminal() -> bool:
    if sys.platform == "win32":  # where the null device passes for a terminal
        return type(getattr(sys.stdin.buffer, "raw", None)).__name__ == "_WindowsConsoleIO"
    else:
        return os.isatty(0)


def _flood(descriptor: int) -> None:
    lines = (b"flood".ljust(63, b".") + b"\n") * (_CHUNK // 64)
    try:
        while True:
            _write(descriptor, lines)
    except OSError:
        life.emit("broken-pipe", "stdout" if descriptor == 1 else "stderr")


def _post_later(seconds: float, post: int, message: int) -> None:
    time.sleep(seconds)
    os.write(post, bytes([message]))


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
