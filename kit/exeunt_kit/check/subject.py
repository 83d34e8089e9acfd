"""A program to check, and all that its author declares about it."""

import re
import shlex
import signal
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    field_validator,
    model_validator,
)

from ..catalogue.conformance import RPC_KINDS, RULES, Kind
from .spelling import nearest

# `${port}` is the shell's, not ours.
PLACEHOLDER = re.compile(r"(?<!\$)\{(port|tmp|child)\}")


def _signal_name(given: object) -> str:
    numbered = {str(each.value): each.name for each in signal.Signals}
    name = numbered.get(str(given)) or "SIG" + str(given).upper().removeprefix("SIG")
    if name not in signal.Signals.__members__:
        raise ValueError(f"{given!r} is not a signal; {nearest(name, signal.Signals.__members__)}")
    return signal.Signals[name].name


def _status(given: object) -> int | str:
    if isinstance(given, str) and not given.isdecimal():
        return _signal_name(given)
    if type(given) not in (int, str) or not 0 <= (code := int(str(given))) <= 255:
        raise ValueError("must be an exit code from 0 to 255, or the name of a signal")
    return code


def _word(given: object) -> object:
    """People leave the quotes off numbers and booleans, and Python code passes paths."""
    if isinstance(given, bool):
        return str(given).lower()
    if isinstance(given, str) and "\0" in given:
        raise ValueError("cannot hold a NUL character")
    return str(given) if isinstance(given, int | Path) else given


def _variable(name: str) -> str:
    if not name or "=" in name or "\0" in name:
        raise ValueError("is not a name that an environment variable can have")
    return name


def _path(given: str) -> str:
    if not re.fullmatch(r"/[!-~]*", given):
        raise ValueError('must be a path such as "/health", with no host and no spaces')
    return given


SignalName = Annotated[str, BeforeValidator(_signal_name)]
Status = Annotated[int | str, BeforeValidator(_status)]
Word = Annotated[str, BeforeValidator(_word)]
Text = Annotated[str, StringConstraints(min_length=1)]
Environment = dict[Annotated[str, AfterValidator(_variable)], Word]
HttpPath = Annotated[str, AfterValidator(_path)]
Seconds = Annotated[float, Field(gt=0, le=3600, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        alias_generator=lambda name: name.replace("_", "-"),
        populate_by_name=True,
        hide_input_in_errors=True,  # it may hold an environment value
        defer_build=True,
    )


class Ready(Section):
    """What must all be true before the program is told to end."""

    port: Annotated[int, Field(ge=1, le=65535, strict=True)] | None = None
    http: HttpPath | None = None
    log: Text | None = None
    file: Annotated[Word, StringConstraints(min_length=1)] | None = None

    @field_validator("port", mode="before")
    @classmethod
    def _own_port_is_the_default(cls, given: object) -> object:
        return None if given == "{port}" else given


class Deadlines(Section):
    """Seconds to get ready, to end on a signal, to end on a closed pipe, and for helpers to go."""

    ready: Seconds = 30
    stop: Seconds = 10
    eof: Seconds | None = None
    drain: Seconds = 5


class Request(Section):
    """A JSON-RPC call, an HTTP GET, or a line for stdin and the text that answers it."""

    method: Text | None = None
    params: dict[str, JsonValue] | None = None
    notify: bool = False
    http: HttpPath | None = None
    send: str | None = None
    expect: Text | None = None


class ExitRow(Section):
    """A status, and the arguments and environment that provoke it."""

    status: Status
    args: tuple[Word, ...] = ()
    env: Environment = Field(default={}, repr=False)
    stderr: Text | None = None


class Subject(Section):
    """A program to check. The fields are the keys of a subject in `exeunt.toml`."""

    kind: Kind
    command: tuple[Word, ...]
    cwd: Path | None = None
    env: Environment = Field(default={}, repr=False)
    ready: Ready = Field(default_factory=Ready)
    stop_signal: SignalName = "SIGTERM"
    accept: tuple[Status, ...] = ()
    deadlines: Deadlines = Field(default_factory=Deadlines)
    warm_up: tuple[Request, ...] = ()
    slow_request: Request | None = None
    exits: tuple[ExitRow, ...] = ()
    waive: dict[str, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]] = {}
    side_by_side: bool | None = None
    mcp_version: Annotated[str, StringConstraints(pattern=r"^\d{4}-\d\d-\d\d$")] | None = None

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = shlex.split(given)
            if operators := {"&&", "||", "|", "&", ";", "<", ">", ">>", "2>&1"} & {*given}:
                raise ValueError(f'no shell reads it; for {min(operators)} use ["sh", "-c", "..."]')
        if isinstance(given, list | tuple) and not (given and given[0]):
            raise ValueError("names no program")
        return given

    @field_validator("kind", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return given.lower() if isinstance(given, str) else given

    @field_validator("stop_signal")
    @classmethod
    def _can_be_handled(cls, name: str) -> str:
        if name in ("SIGKILL", "SIGSTOP"):
            raise ValueError(f"no program can handle {name}")
        return name

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.uses("child") != (self.kind == "wrapper"):
            raise ValueError("a wrapper, and no other kind, has {child} where its child goes")
        if self.mcp_version and self.kind != "mcp":
            raise ValueError("mcp-version is for the kind mcp")
        if "port" in self.ready.model_fields_set and not (self.ready.port or self.uses("port")):
            raise ValueError("ready.port needs a number, or {port} in the command or in env")
        for sign in ("log", "file"):
            for name in PLACEHOLDER.findall(getattr(self.ready, sign) or ""):
                if name != "tmp" and not self.uses(name):
                    raise ValueError(f"ready.{sign} has {{{name}}}, which the program is not given")
        for rule in self.waive:
            if rule not in self.rules:
                known = f"the kind {self.kind} has no rule {rule!r}"
                raise ValueError(f"waive: {known}; {nearest(rule, self.rules)}")
        for request in self.warm_up:
            self._check_request("warm-up", request)
        if self.slow_request:
            self._check_request("slow-request", self.slow_request)
            if self.slow_request.notify or self.kind in ("cli", "wrapper"):
                raise ValueError("slow-request is for a server, and must be one that it answers")
        return self

    def _check_request(self, where: str, request: Request) -> None:
        needed, optional = {"send", "expect"}, set[str]()
        if self.kind in RPC_KINDS:
            needed, optional = {"method"}, {"params", "notify"}
        elif self.kind == "service":
            needed = {"http"}
        given = set(request.model_dump(exclude_defaults=True))
        if not needed <= given <= needed | optional:
            keys = ", ".join([*sorted(needed), *(f"[{key}]" for key in sorted(optional))])
            raise ValueError(f"for the kind {self.kind}, {where} takes the keys {keys}")

    def uses(self, placeholder: str) -> bool:
        words = (*self.command, *self.env.values())
        return any(placeholder in PLACEHOLDER.findall(word) for word in words)

    @property
    def rules(self) -> list[str]:
        """The ids of the rules for its kind."""
        return [rule.id for rule in RULES if self.kind in rule.kinds]

    @property
    def eof_deadline(self) -> float:
        return self.deadlines.eof or (30 if self.kind == "msp" else 10)

    @property
    def may_overlap(self) -> bool:
        """Whether a second copy may start while the first is still being waited for."""
        if self.ready.port or (self.ready.file and "{tmp}" not in self.ready.file):
            return False  # one copy's readiness would pass for another's
        if self.side_by_side is not None:
            return self.side_by_side
        # Every client starts a stdio server of its own. Two copies of a tool could spoil its files.
        return self.kind != "cli" and (self.kind != "service" or self.uses("port"))
