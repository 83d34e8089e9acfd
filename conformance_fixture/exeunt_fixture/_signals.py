"""The `signal` module without its enums, which would add half to the fixture's start-up."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["NUMBERS", "name_of", "signal"]

NUMBERS: dict[str, int] = {
    name: number for name, number in vars(signal).items() if name[:3] == "SIG" and name[3] != "_"
}
_ALIASES = ("SIGIOT", "SIGCLD", "SIGPOLL")


def name_of(number: int) -> str:
    names = (name for name, each in NUMBERS.items() if each == number and name not in _ALIASES)
    return next(names, str(number))
