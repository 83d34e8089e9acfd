"""`spawn` returns when the program is ready, and not before."""

import asyncio
import contextlib
import os
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import exeunt
from exeunt import Ready
from exeunt._owner.readiness import Probe
from support.programs import programs_of
from support.stopping import until

program = programs_of(__file__)


@pytest.fixture
def port():
    """A port in TIME_WAIT. No other test is given it, but a server can still bind it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        with socket.create_connection(probe.getsockname()) as client:
            probe.accept()[0].close()
            client.recv(1)
        return probe.getsockname()[1]


def test_a_port(api, port):
    api.spawn(program("serve", port), ready=Ready(port=port))
    socket.create_connection(("127.0.0.1", port)).close()


@pytest.mark.parametrize("whole_url", [True, False])
def test_http_waits_for_a_good_status(api, lab, port, whole_url):
    ready = Ready(http=f"http://127.0.0.1:{port}/up") if whole_url else Ready(port=port, http="/up")
    api.spawn(program("serve", port), ready=ready)
    assert (lab.tmp / "healthy").exists()


def test_a_port_or_a_file_that_was_there_before_is_no_sign(api, lab):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        with pytest.raises(OSError, match="in use before"):
            api.spawn(lab.fixture(), ready=Ready(port=stranger.getsockname()[1]))
    (lab.tmp / "pid").touch()
    with pytest.raises(TimeoutError, match="pid"):
        api.spawn(lab.fixture(), ready=Ready(file="pid", timeout=0.2))


def test_a_file_is_taken_from_the_childs_folder(api, lab):
    (lab.tmp / "run").mkdir()
    api.spawn(program("write_file"), cwd=lab.tmp / "run", ready=Ready(file="pid"))
    assert (lab.tmp / "run/pid").exists()


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize("target", [None, exeunt.DEVNULL, "file"])
def test_a_log_is_seen_wherever_it_goes_and_goes_on_draining(api, lab, stream, target, capfd):
    with open(lab.tmp / "log", "wb") as log:
        given = {stream: log if target == "file" else target}
        child = api.spawn(program("log", stream), ready=Ready(log="now serving"), **given)
        assert api(child.ended).ok
    written = (lab.tmp / "log").read_bytes() or capfd.readouterr().out.encode()
    copied = target == "file" or (target, stream) == (None, "stdout")
    assert len(written) == (500_000 if copied else 0)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_pipe_still_has_all_that_was_logged(api, stream):
    ready = Ready(log=re.compile(r"now s\w+g"))
    child = api.spawn(program("log", stream), ready=ready, **{stream: exeunt.PIPE})
    assert len(api(getattr(child, stream).read)) == 500_000


@pytest.mark.parametrize("code", [0, 3])
def test_a_program_that_ends_first_raises_with_its_exit(api, lab, code):
    argv = lab.fixture("--exit-code", code, "--stdout", "bad config", "--stderr-lines", 1)
    with pytest.raises(exeunt.Failed, match="ended before it was ready") as caught:
        api.spawn(argv, stdout=exeunt.DEVNULL, ready=Ready(log="never"))
    assert (caught.value.exit.code, caught.value.exit.stderr_tail) == (code, ("stderr line 1",))
    assert "bad config" in caught.value.__notes__[0]


def test_one_that_is_never_ready_is_stopped_and_raises_with_its_tail(api, lab, port):
    argv = lab.fixture("--stderr-lines", 1)
    with pytest.raises(TimeoutError, match=rf"(?s)port {port}.*stderr line 1") as caught:
        api.spawn(argv, ready=Ready(log="stderr line", port=port, timeout=3))
    assert caught.value.exit.kind in ("stopped", "killed")
    assert not lab.alive(*(event.pid for event in lab.events()))


@pytest.mark.contained
@pytest.mark.parametrize("leftovers", ["own", "keep"])
def test_a_daemon_can_get_ready_after_its_launcher_has_gone(api, port, leftovers):
    argv = ["sh", "-c", '"$@" &', "sh", *program("serve", port)]
    child = api.spawn(argv, leftovers=leftovers, ready=Ready(port=port))
    socket.create_connection(("127.0.0.1", port)).close()
    for kept in api(child.stop).leftovers if leftovers == "keep" else ():
        (process := psutil.Process(kept.pid)).kill()
        psutil.wait_procs([process], 0)


def test_a_cancel_or_a_groups_stop_reaches_a_child_that_is_not_ready_yet(lab):
    async def main():
        async with exeunt.Group() as group:
            waits = [
                asyncio.ensure_future(owner.spawn(lab.fixture(), ready=Ready(file="never")))
                for owner in (exeunt, group)
            ]
            while len(lab.events("ready")) < 2:
                await asyncio.sleep(0.005)
            waits[0].cancel()
        return await asyncio.gather(*waits, return_exceptions=True)

    assert [type(each) for each in asyncio.run(main())] == [asyncio.CancelledError, exeunt.Failed]
    assert not lab.alive(*(event.pid for event in lab.events("ready")))


@pytest.mark.parametrize(
    "signs", [{}, {"port": "80"}, {"port": 0}, {"http": "localhost:80"}, {"http": "/up"}], ids=str
)
def test_a_sign_that_makes_no_sense_is_refused(signs):
    with pytest.raises(ValueError, match=r"port|http"):
        Ready(**signs)


def test_a_child_gets_ready_in_a_group_that_another_thread_waits_for(lab, port):
    with ThreadPoolExecutor() as threads, exeunt.sync.Group() as group:
        group.spawn(lab.fixture())
        threads.submit(group.wait)
        until(lambda: group._watch._waits)
        assert group.spawn(program("serve", port), ready=Ready(port=port)).exit is None


def test_another_threads_stop_reaches_a_blocking_child_that_is_not_ready_yet(lab):
    with ThreadPoolExecutor() as threads, exeunt.sync.Group() as group:
        argv = lab.fixture("--cleanup", 0.1)
        starting = threads.submit(group.spawn, argv, ready=Ready(file="never"))
        until(lambda: group.members and lab.events("ready"))
        group.stop()
        assert isinstance(starting.exception(), exeunt.Failed)


@pytest.mark.contained
def test_a_kept_daemon_goes_on_writing_to_a_file_that_was_watched(api, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    argv = ["sh", "-c", '(timeout 50 cat "$0"; echo late) & echo up', gate]
    with open(log := tmp_path / "log", "wb") as file:
        child = api.spawn(argv, stdout=file, ready=Ready(log="up"), leftovers="keep")
    api(child.ended)
    gate.write_bytes(b"")
    until(lambda: log.read_bytes() == b"up\nlate\n")


@pytest.mark.contained
def test_a_daemon_is_kept_only_once_it_is_ready(api, lab):
    argv = lab.fixture("--exit-code", 0, "--descendant", "daemon")
    with pytest.raises(TimeoutError):
        api.spawn(argv, leftovers="keep", ready=Ready(file="never", timeout=1))
    assert not lab.alive(*lab.descendants())
    late = ["sh", "-c", "(while kill -0 $$; do :; done; echo up) &"]
    api.spawn(late, stdout=exeunt.DEVNULL, leftovers="keep", ready=Ready(log="up"))


def test_a_line_that_is_not_in_the_childs_encoding_does_not_stop_the_watch(api, lab):
    argv = lab.fixture("--stderr-lines", 1)
    assert api.spawn(argv, encoding="utf-16", ready=Ready(log="stderr line")).exit is None


@pytest.mark.posix
@pytest.mark.parametrize(
    ("said", "counts"),
    [
        ("address already in use", False),
        ("already up, and ready", True),
        ("\x1b[32mready\x1b[0m", True),
        (r'{"msg": "up\nready"}', True),
    ],
)
def test_text_does_not_count_in_the_middle_of_a_word(api, said, counts):
    argv, ready = ["printf", "%s", said], Ready(log="ready")
    with contextlib.nullcontext() if counts else pytest.raises(exeunt.Failed):
        assert api(api.spawn(argv, stdout=exeunt.DEVNULL, ready=ready).ended).ok


@pytest.mark.parametrize("log", ["ready", re.compile(r"\bready"), re.compile("(?<!al)ready")])
def test_the_cut_of_earlier_output_begins_no_word(log):
    probe = Probe(Ready(log=log))
    probe.feed(2, b"address already in use\n")
    for _ in range(10_000):  # so the cut falls once before each of its letters
        probe.feed(2, b".")
    assert probe.missing()
    probe.feed(2, b"ready")
    assert probe.missing() is None


def test_output_is_drained_while_a_get_waits_for_its_answer(api, port):
    ready = Ready(port=port, http="/up", timeout=20)
    child = api.spawn(program("serve_after_much_output", port), stdout=exeunt.PIPE, ready=ready)
    assert len(api(child.stdout.readline).strip()) == 3_000_000


def test_a_full_executor_does_not_hold_up_readiness(lab):
    async def main():
        loop, release = asyncio.get_running_loop(), threading.Event()
        loop.set_default_executor(ThreadPoolExecutor(1))
        blocker = loop.run_in_executor(None, release.wait, 20)
        async with exeunt.spawn(program("write_file"), cwd=lab.tmp, ready=Ready(file="pid")):
            assert not blocker.done()
            release.set()

    asyncio.run(main())


@pytest.mark.posix
def test_a_backlog_from_before_it_was_ready_does_not_freeze_a_blocking_child(lab, monkeypatch):
    """The owner is slow to say that it has seen the sign, and then reads no more reports."""
    became_ready = exeunt.sync.Child._became_ready

    def late(child):
        (lab.tmp / "go").touch()
        until((lab.tmp / "backlog").exists)
        became_ready(child)

    monkeypatch.setattr(exeunt.sync.Child, "_became_ready", late)
    with exeunt.sync.spawn(program("flood"), cwd=lab.tmp, ready=Ready(log="up")):
        assert until((lab.tmp / "done").exists)
