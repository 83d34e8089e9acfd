"""Notice a traceback in a program's output, however much comes after it."""

import re

from .output import Output

_LONGEST_LINE = 4096
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")  # which FORCE_COLOR brings to a pipe too
# Each begins with a plain character, which makes the search of a flood several times as fast.
_TRACEBACK = re.compile(
    rb"Traceback \(most recent call last\)|Fatal Python error"
    rb"|\n {4}at .*[^\d:]:\d+:\d+\)?( \{)?\n|\n\tat [\w$./<>]+\("  # Node and the JVM
    rb"|\nthread '.*panicked at|\ngoroutine \d+ .*\[|\n\tfrom \S+:\d+:in "  # Rust, Go and Ruby
)


class TracebackWatch:
    """Searches what is written to `output` from now on."""

    def __init__(self, output: Output) -> None:
        self._found, self._unfinished = False, b""
        output.listeners.append(self._feed)

    @property
    def found(self) -> bool:
        return self._found or _has_a_traceback(self._unfinished)

    def _feed(self, chunk: bytes) -> None:
        if not self._found:
            lines, _, rest = (self._unfinished + chunk).rpartition(b"\n")
            if len(rest) > _LONGEST_LINE:
                lines += b"\n" + rest
            self._found, self._unfinished = _has_a_traceback(lines), rest[-_LONGEST_LINE:]


def _has_a_traceback(lines: bytes) -> bool:
    return bool(_TRACEBACK.search(b"\n%b\n" % _COLOUR.sub(b"", lines)))
