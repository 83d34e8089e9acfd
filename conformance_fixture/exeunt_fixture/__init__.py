"""A program that ends in any way that it is told to. It uses the standard library only."""

import os
import sys

__all__ = ["command"]


def command(*arguments: str | int | float | os.PathLike[str]) -> list[str]:
    """Return the argv that runs `exeunt-fixture` with these arguments.

    It needs nothing from PATH, the environment or the working folder, and starts sooner
    than the installed script does.
    """
    python = sys.executable
    if sys.platform == "win32":
        # A virtual environment's python.exe is a launcher, whose pid is not the fixture's.
        python = getattr(sys, "_base_executable", python)
    script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "__main__.py")
    return [python, "-I", "-S", script, *map(str, arguments)]
