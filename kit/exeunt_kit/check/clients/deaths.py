"""A client's server ends of its own accord."""

import contextlib
import json
import re
import signal
import sys
import time
from dataclasses import dataclass
from typing import Any, Literal

import exeunt

from ..copies.client_server import ClientServer
from ..copies.instance import Instance
from ..copies.trial import Trial, ending
from ..waiting import until
from .base import ClientStimulus, reach

_MOMENTS = {"start": "before the handshake", "call": "in mid-call"}
_LAST_WORDS = "exeunt-fixture: these are the last words of the host"
_TO_EXIT = 1.0  # seconds from a client's complaint to its exit, if it means to exit


@dataclass(frozen=True)
class ServerDies(ClientStimulus):
    """The client's stdin stays open, or closing it could end a client whose call has hung.

    A client that stays may still have noticed. If it prints something, or keeps restarting its
    server, its stdin is closed after all and the trial has a `shortfall`. The control for that is
    `spared`, in which the server only stalls: does the client do the same then?
    """

    moment: Literal["start", "call"]
    helper: bool = False
    spared: bool = False

    def server_flags(self) -> list[str]:
        return ["--dies", self.moment, *(["--helper", "pipes"] if self.helper else [])]

    async def provoke(self, instance: Instance, server: ClientServer) -> Trial:
        await reach(instance, server, "doomed", "its call")
        holder = ", while a helper held its stdout" if self.helper else ""
        trial = instance.begin(f"had the server of {{leader}} die {_MOMENTS[self.moment]}{holder}")
        if not self.spared:
            server.cue()
        deadline = instance.subject.deadlines.stop
        if await _gives_a_sign(instance, server, deadline):
            if self.spared or not await instance.process.ends_within(_TO_EXIT):
                trial.shortfall = "it ended only once its stdin was closed"
                deadline += time.monotonic() - instance.stimulated_at
                instance.process.close_stdin()
        if self.spared:
            return await instance.watch(trial, 0, drain=False)
        return await instance.watch(trial, deadline, drain=self.helper)


async def _gives_a_sign(instance: Instance, server: ClientServer, seconds: float) -> bool:
    """Wait for output, or for two more starts of the server: one may only follow a probe."""
    process, starts = instance.process, len(server.events("ready"))
    printed = process.stdout.total + process.stderr.total

    def sign() -> bool:
        restarted = len(server.events("ready")) >= starts + 2
        return restarted or process.stdout.total + process.stderr.total > printed

    await until(lambda: instance.has_ended or sign(), seconds)
    return sign()


@dataclass(frozen=True)
class ServerExits(ClientStimulus):
    """The host ends with this status, and the client is to say what that means."""

    status: int | str
    moment: Literal["start", "call", "eof"]

    def server_flags(self) -> list[str]:
        if self.moment == "eof":
            return []
        return ["--dies", self.moment, "--ends", str(self.status), "--stderr", _LAST_WORDS]

    async def provoke(self, instance: Instance, server: ClientServer) -> Trial:
        process = instance.process
        await reach(instance, server, "answered" if self.moment == "eof" else "doomed", "its turn")
        moment = _MOMENTS.get(self.moment, "once the client's stdin was closed")
        trial = instance.begin(f"gave {{leader}} a host that {ending(self.status)} {moment}")
        server.cue()
        if self.moment == "eof":
            process.close_stdin()
        deadline = instance.subject.deadlines.stop
        await until(lambda: instance.has_ended or _classification(instance), deadline)
        process.close_stdin()  # It may print the line only as it ends.
        waited = time.monotonic() - instance.stimulated_at
        await instance.watch(trial, waited + deadline, drain=False)
        trial.shortfall = instance.redact.line(self._mistake(_classification(instance)))
        return trial

    def _mistake(self, said: dict[str, Any]) -> str:
        if not said:
            return 'it printed no JSON line with a "kind"'
        code = self.status if isinstance(self.status, int) else -signal.Signals[self.status]
        right = exeunt.classify(code, table=exeunt.tables.SERVE)
        for key, value in (("kind", right.kind), ("retry", right.retry)):
            if _plain(said.get(key)) != _plain(value):
                return f"it gave the {key} {json.dumps(said.get(key))}, not {json.dumps(value)}"
        if self.moment != "eof" and _LAST_WORDS not in str(said.get("tail")):
            return "its tail lacks the last line of the host's stderr"
        return ""


# Every row of the table, a code that has none, and a signal.
EXITS = (
    ServerExits(0, "eof"),
    ServerExits(1, "call"),
    *(ServerExits(code, "start") for code in (2, 3, 4, 5, 70)),
    *([] if sys.platform == "win32" else [ServerExits("SIGKILL", "call")]),
)


def _classification(instance: Instance) -> dict[str, Any]:
    for line in instance.process.stdout.text().splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(said := json.loads(line), dict) and "kind" in said:
                return said
    return {}


def _plain(name: object) -> str:
    """Each language spells a name its own way: configError, config_error, CONFIG-ERROR."""
    return "" if name is None else re.sub("[-_]", "", str(name)).lower()
