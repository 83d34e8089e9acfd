"""Argument parsing shared by the subcommands."""

import argparse
from typing import NoReturn

from . import COMMANDS, USAGE_ERROR


class Parser(argparse.ArgumentParser):
    """A parser whose complaints are one line."""

    def __init__(self, command: str, usage: str | None = None, epilog: str | None = None) -> None:
        super().__init__(
            f"exeunt {command}", usage, COMMANDS[command], epilog=epilog, allow_abbrev=False
        )

    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_ERROR, f"{self.prog}: {message}\n")
