"""The processes that `serve-fixture` leaves on Windows, which cannot fork."""

import msvcrt
import os
import subprocess
import sys

from . import command, life
from ._flags import Flags

assert sys.platform == "win32"

_APART = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.DETACHED_PROCESS
_CREATION = {"plain": 0, "group": subprocess.CREATE_NEW_PROCESS_GROUP}
_started: list[object] = []  # kept, so that Popen has nothing to warn about


def start(flags: Flags) -> None:
    """Start the descendants, and wait until each is set up."""
    reader, writer = os.pipe()
    os.set_handle_inheritable(handle := msvcrt.get_osfhandle(writer), True)
    for each in flags.descendants:
        lifetime = min(each.lifetime, life.remaining())
        words = ["--spawned", each.sort, str(handle), *each.words, "--lifetime", str(lifetime)]
        stdin, stdout, stderr = (0, 1, 2) if each.hold_pipes else [subprocess.DEVNULL] * 3
        _started.extend(
            subprocess.Popen(
                command(life.option(), "serve-fixture", *words),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env={"SYSTEMROOT": os.environ["SYSTEMROOT"]} if each.sort == "daemon" else None,
                creationflags=_CREATION.get(each.sort, _APART),
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]}),
            )
            for _ in range(each.count)
        )
    os.close(writer)
    with open(reader, "rb") as reports:
        if len(reports.read()) != len(_started):
            raise OSError("a descendant could not set itself up")
