"""The fixture host, driven without the SDK."""

import json
import signal
import subprocess
import sys

import pytest

import exeunt_fixture

HELLO = [("initialize", {}), ("session/start", {"commandId": "s"})]


def turn(text, command="t"):
    parts = [{"type": "text", "text": text}]
    return "turn/start", {"commandId": command, "sessionId": "session-1", "input": parts}


def serve(*flags, calls=(), before=b""):
    lines = [json.dumps({"id": n, "method": m, "params": p}) for n, (m, p) in enumerate(calls)]
    argv = exeunt_fixture.command("serve", *flags)
    data = before + "\n".join(lines).encode()
    done = subprocess.run(argv, input=data, capture_output=True, timeout=30)
    return done, [json.loads(line) for line in done.stdout.splitlines()]


def test_a_repeated_command_gets_the_same_result_and_runs_once():
    _, frames = serve(calls=[*HELLO, turn("hi"), turn("hi")])
    assert [frame.get("method") for frame in frames[2:]] == [
        "turn/started",
        "turn/completed",
        None,
        None,
    ]
    assert frames[-1]["result"] == frames[-2]["result"]
    assert frames[-1]["result"]["commandId"] == "t"


@pytest.mark.parametrize(
    ("calls", "kind"),
    [
        (HELLO[1:], "notInitialized"),
        ([*HELLO, ("nonsense", {})], "methodNotFound"),
        ([*HELLO, ("turn/start", [])], "invalidParams"),
        ([*HELLO, ("session/read", {"sessionId": "x"})], "sessionNotFound"),
        ([*HELLO, ("turn/cancel", {**turn("")[1], "turnId": "x"})], "turnNotFound"),
    ],
)
def test_a_bad_request_gets_an_error_with_a_kind(calls, kind):
    done, frames = serve(calls=calls)
    assert (frames[-1]["error"]["data"]["kind"], done.returncode) == (kind, 0)


@pytest.mark.parametrize("size", [5, 10 << 20, 25 << 20])
def test_a_bad_line_gets_one_error_and_the_host_carries_on(size):
    _, [refusal, answer] = serve(calls=HELLO[:1], before=b"x" * size + b"\n")
    assert refusal["error"]["code"] == -32700
    assert answer["result"]["schema"] == {"fingerprint": "fixture"}


@pytest.mark.parametrize(
    "flags", [["--nope"], ["--lease"], ["--oversize", "x"], ["--lifetime=nan"], ["--helper=1"]]
)
def test_a_bad_flag_is_a_usage_error_in_one_line(flags):
    done, _ = serve(*flags)
    [line] = done.stderr.decode().splitlines()
    assert done.returncode == 2
    assert flags[0].partition("=")[0] in line


@pytest.mark.parametrize("content", [None, b"{", b"[]", b"\xff"])
def test_an_unusable_configuration_is_exit_3(tmp_path, content):
    if content is not None:
        (tmp_path / "config").write_bytes(content)
    assert serve("--config", tmp_path / "config")[0].returncode == 3


def test_the_configuration_can_log_the_host_out(tmp_path):
    (tmp_path / "config").write_text('{"loggedIn": false}')
    _, frames = serve("--config", tmp_path / "config", calls=[*HELLO, turn("hi")])
    assert frames[-2]["params"]["error"]["kind"] == "modelError"


def test_an_earlier_end_record_does_not_outlive_a_crash(tmp_path):
    record = tmp_path / "end.json"
    serve("--end-record", record)
    assert json.loads(record.read_text()) == {"turns": {}}
    done, _ = serve("--end-record", record, calls=[*HELLO, turn("die")])
    assert (done.returncode, record.exists()) == (1, False)


def test_a_blocked_drain_ends_with_the_lifetime():
    done, _ = serve("--lifetime", "0.3", calls=[*HELLO, turn("hang")])
    assert done.returncode == (142 if sys.platform == "win32" else -signal.SIGALRM)
