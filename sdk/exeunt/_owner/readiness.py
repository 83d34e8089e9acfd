"""Tell when a program is ready for work."""

import errno
import os
import re
import time
from dataclasses import dataclass

from .._model.checks import seconds
from .._model.lines import decoder

_LOOPBACK = ("127.0.0.1", "::1")
_REMEMBERED = 4096  # characters of earlier output, for a match that spans two reads
_CONTEXT = 256  # characters before those, which show only what a match would follow
_GLANCE = 0.5  # the longest that a connection may take to open


@dataclass(frozen=True, kw_only=True)
class Ready:
    """The signs that a program is ready. All that you give must have been seen."""

    port: int | None = None
    """It accepts connections on this port of the loopback address, over IPv4 or IPv6."""
    http: str | None = None
    """A GET of this URL gives a status under 400. With `port`, a path such as `/health` will do."""
    log: str | re.Pattern[str] | None = None
    """This text, or a match of this compiled pattern, has appeared on stdout or stderr. Text does
    not count in the middle of a word, so "ready" is not found in "address already in use"."""
    file: str | os.PathLike[str] | None = None
    """This file has been made or changed since the start. A relative path is taken from `cwd`."""
    timeout: float = 30
    """Seconds to wait for all of them."""

    def __post_init__(self) -> None:
        seconds("timeout", self.timeout)
        if not (self.port is not None or self.http or self.log or self.file):
            raise ValueError("Ready needs a sign to wait for: give port=, http=, log= or file=")
        if self.port is not None and not (type(self.port) is int and 0 < self.port < 65536):
            raise ValueError(f"port must be a number from 1 to 65535, not {self.port!r}")
        if not isinstance(getattr(self.log, "pattern", self.log), str | None):
            raise TypeError(f"log must be a string or a pattern of one, not {self.log!r}")
        if self.http:
            from urllib.parse import urlsplit  # slow to import, and seldom needed

            url = urlsplit(self.http)
            whole = url.scheme in ("http", "https") and url.hostname and url.port != 0
            if not (whole or (self.port and self.http.startswith("/"))):
                raise ValueError(f"http must be a URL, or a path beside port=, not {self.http!r}")


class Probe:
    """Make one before the program starts, so that what is already there is not taken for it."""

    def __init__(
        self, ready: Ready, cwd: str | None = None, encoding: str = "utf-8", running: bool = False
    ) -> None:
        """If it is `running` already, its port is taken to be its own."""
        self.ready = ready
        self.logged = not ready.log
        self.recent = {1: "", 2: ""}
        self._decoders = {stream: decoder(encoding, "replace", True) for stream in (1, 2)}
        self._file = ready.file and os.path.abspath(os.path.join(cwd or "", ready.file))
        self._stale = self._file and _stamp(self._file)
        if not running and ready.port and accepts(ready.port):
            raise OSError(
                errno.EADDRINUSE, f"port {ready.port} is in use before the program has started"
            )
        if not running and ready.http and self._serves(_GLANCE):
            raise OSError(errno.EADDRINUSE, f"{ready.http} answers before the program has started")
        self._began = time.monotonic()
        self.deadline = self._began + ready.timeout

    @property
    def polls(self) -> bool:
        """Whether `missing` has anything to ask the system."""
        return self.logged and bool(self.ready.port or self.ready.http or self._file)

    @property
    def pause(self) -> float:
        """How long to wait before the next look: a small part of the wait so far."""
        now = time.monotonic()
        left = max(self.deadline - now, 0)
        return min(0.001 + (now - self._began) / 200, 0.05, left) if self.polls else left

    def feed(self, stream: int, data: bytes) -> None:
        earlier = self.recent[stream]
        try:
            text = earlier + self._decoders[stream].decode(data)
        except UnicodeError:  # UTF-16 refuses a stream with no byte order mark, even to replace
            text = earlier + data.decode(errors="replace")
        self.recent[stream] = text[-_REMEMBERED - _CONTEXT :]
        if not self.logged and (log := self.ready.log):
            self.logged = _says(text, log, start=max(len(earlier) - _REMEMBERED, 0))

    def missing(self) -> str | None:
        """The first sign that has not been seen, in words. This can block until the deadline."""
        ready = self.ready
        if not self.logged:
            return f"{getattr(ready.log, 'pattern', ready.log)!r} in its output"
        if self._file and _stamp(self._file) in (None, self._stale):
            return f"the file {self._file!r} to be written"
        if ready.port and not accepts(ready.port):
            return f"port {ready.port} to accept a connection"
        if ready.http and not self._serves(max(self.deadline - time.monotonic(), 0.01)):
            return f"a status under 400 from {ready.http}"
        return None

    def _serves(self, timeout: float) -> bool:
        import http.client  # slow to import, and seldom needed
        from urllib.parse import urlsplit

        url = urlsplit(self.ready.http or "")
        host = url.hostname or (self.ready.port and accepts(self.ready.port))
        if not host:
            return False
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        port = (url.port or kind.default_port) if url.hostname else self.ready.port
        connection = kind(host, port, timeout=timeout)
        try:
            connection.request("GET", url._replace(scheme="", netloc="", fragment="").geturl())
            with connection.getresponse() as response:
                return response.status < 400
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()


def accepts(port: int) -> str | None:
    """The loopback address on which `port` accepts a connection, if any."""
    import socket  # a blocking program that never waits for a port need not load it

    for host, family in zip(_LOOPBACK, (socket.AF_INET, socket.AF_INET6), strict=True):
        try:
            with socket.socket(family) as probe:
                probe.settimeout(_GLANCE)
                probe.connect((host, port))
                if probe.getsockname() != probe.getpeername():  # TCP can connect to itself
                    return host
        except OSError:
            pass
    return None


def _says(text: str, log: str | re.Pattern[str], start: int) -> bool:
    if isinstance(log, re.Pattern):
        return bool(log.search(text, start))
    if log not in text or not re.match("[A-Za-z]", log):
        return log in text
    # A colour code ends in a letter, and so does an escaped newline.
    begins_a_word = r"(?:(?<![A-Za-z])|\x1b\[[\d;?]*[A-Za-z]|\\[nt])"
    return bool(re.compile(begins_a_word + re.escape(log)).search(text, start))


def _stamp(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns, found.st_mtime_ns
