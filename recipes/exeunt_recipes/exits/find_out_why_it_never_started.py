"""Find out why a program never started

"No such file or directory", and yet the file is there. The kernel gives that same error for a
missing program, a missing `#!` interpreter and a missing working directory. A program that never
ran has no exit, so exeunt raises the usual `OSError`, and its message says which one is at fault.

Symptoms: FileNotFoundError but the file exists; bad interpreter; spawn ENOENT; Permission denied
when running a script
"""

import errno
from pathlib import Path

import pytest

import exeunt
import exeunt_fixture
from exeunt_kit import Lab, segment


def try_tool(argv: list[str], cwd: str = ".") -> str:
    """Keep "it could not start" apart from "it ran and failed": they have different cures."""
    try:
        exit = exeunt.sync.run(argv, cwd=cwd).exit
    except OSError as error:
        return f"never started: {error}"
    return f"ran: {exit.kind}"


def _script(text: str, mode: int) -> list[str]:
    Path("tool").write_text(text)
    Path("tool").chmod(mode)
    return ["./tool"]


@segment("The program is missing", rule="spawn-failure-is-no-exit")
def program(lab: Lab) -> None:
    """The class and the errno are those of `subprocess`, so your `except` clauses still work."""
    with pytest.raises(FileNotFoundError, match="no-such-tool") as caught:
        exeunt.sync.run(["no-such-tool"])
    lab.observe(said=try_tool(["no-such-tool"]))
    assert caught.value.errno == errno.ENOENT


@segment("Its interpreter is missing", rule="spawn-failure-is-no-exit", platforms="posix")
def interpreter(lab: Lab) -> None:
    """This is what a moved virtual environment does to every script in it."""
    said = try_tool(_script("#!/no/such/python\n", 0o755))
    lab.observe(said=said)
    assert f"[Errno {errno.ENOENT}]" in said and "interpreter" in said and "/no/such/python" in said


@segment("It is not executable", rule="spawn-failure-is-no-exit", platforms="posix")
def permissions(lab: Lab) -> None:
    """Archives and some checkouts drop the execute bit."""
    said = try_tool(_script("#!/bin/sh\n", 0o644))
    lab.observe(said=said)
    assert f"[Errno {errno.EACCES}]" in said and "execut" in said


@segment("The working directory is missing", rule="spawn-failure-is-no-exit")
def directory(lab: Lab) -> None:
    """The program is fine, and is not blamed."""
    said = try_tool(lab.fixture("--exit-code", 0), cwd="no-such-folder")
    lab.observe(said=said)
    assert "working directory" in said and "no-such-folder" in said


@segment("Exit 127 is an exit", rule="spawn-failure-is-no-exit")
def exit_127(lab: Lab) -> None:
    """A program that ran and chose 127, as a shell does, is not mistaken for a missing one."""
    said = try_tool(lab.fixture("--exit-code", 127))
    lab.observe(said=said)
    assert said == "ran: failed"


def main() -> None:
    tool = exeunt_fixture.command("serve-fixture", "--exit-code", 127)
    print(try_tool(["no-such-tool"]))
    print(try_tool(tool, cwd="no-such-folder"))
    print(try_tool(tool))


if __name__ == "__main__":
    main()
