"""Signals by name and by number."""

import signal

_HARMLESS = ("CHLD", "CONT", "INFO", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH")


def signal_name(number: int) -> str:
    """Such as `SIGTERM`. A signal without a name goes by its number."""
    try:
        return signal.Signals(number).name
    except ValueError:
        return str(number)


def signal_number(given: int | str) -> int:
    """The signal that `15`, `"15"`, `"TERM"` or `"sigterm"` means."""
    spelled = str(given).upper()
    if spelled.isdecimal() and 0 < int(spelled) < signal.NSIG:
        return int(spelled)
    if found := signal.Signals.__members__.get("SIG" + spelled.removeprefix("SIG")):
        return found.value
    raise ValueError(f"{given!r} is not a signal on this system; use a name such as 'SIGTERM'")


def terminates(name: str) -> bool:
    """Whether a program that does not handle this signal ends."""
    return name.removeprefix("SIG") not in _HARMLESS
