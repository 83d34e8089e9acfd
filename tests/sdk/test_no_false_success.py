"""If exeunt ends or loses anything, it says so, and the result is no success."""

import asyncio
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from unittest.mock import Mock

import psutil
import pytest

import exeunt
from exeunt._keeper.protocol import Spawn
from exeunt._keeper.stop import TreeStop
from exeunt.interrupts import Cancelled, Token
from support.owners import all_end, output_of, owner
from support.programs import programs_of
from support.stopping import EXEUNT_RUN, PATIENT, until

pytestmark = pytest.mark.posix
program = programs_of(__file__)

BRIEF = exeunt.StopPlan(linger=0.05)
WORKERS = "for n in 1 2 3 4 5 6 7 8; do echo $n >&2 & done"
NEW_PID_NAMESPACE = ("unshare", "-Urpf")


def test_every_workers_line_arrives(api):
    for _ in range(60):
        result = api(api.module.run, ["sh", "-c", WORKERS], stderr=exeunt.PIPE, stop=PATIENT)
        assert sorted(result.stderr.split()) == [b"%d" % n for n in range(1, 9)]


def test_what_workers_write_as_they_are_stopped_reaches_a_late_reader(api):
    worker = "(trap 'echo bye >&3; exit' TERM; echo; while :; do sleep 0.01; done 2>/dev/null) &"
    script = f"exec 3>&2; for n in 1 2 3 4 5 6 7 8; do {worker} done; wait"
    child = api.spawn(["sh", "-c", script], stdout=exeunt.PIPE, stderr=exeunt.PIPE)
    for _ in range(8):
        api(child.stdout.readline)
    api(child.stop)
    assert api(child.stderr.read) == b"bye\n" * 8


def test_a_timeout_that_finds_only_leftovers_is_a_timeout(api):
    argv = ["sh", "-c", "(echo a; sleep 50; echo b) &"]
    result = api(api.module.run, argv, timeout=0.5, stop=PATIENT)
    assert (result.timed_out, result.ok, result.exit.code) == (True, False, 0)


def test_check_raises_for_leftovers_that_were_ended_and_gives_the_ways_out(api):
    argv = ["sh", "-c", "(sleep 50; echo late) & echo early"]
    with pytest.raises(subprocess.CalledProcessError) as caught:
        api(api.module.run, argv, check=True, stop=BRIEF)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.returncode, error.stdout) == (exeunt.Failed, 0, b"early\n")
    for words in ("was cut short", "sleep 50", 'leftovers="own"', 'leftovers="keep"', "linger"):
        assert words in str(error)


@pytest.mark.parametrize(
    ("options", "script", "status", "said"),
    [
        ([], "sleep 50 &", 0, "ended a leftover: "),
        (["--leftovers", "fail"], "sleep 50 &", 125, " sleep 50"),
        (["--leftovers", "fail"], "sleep 50 & exit 3", 3, " sleep 50"),
        (["--leftovers", "fail"], "true &", 0, ""),
        (["--timeout", "0.5"], "sleep 50 &", 124, "timed out"),
    ],
)
def test_exeunt_run_names_what_it_ends(options, script, status, said):
    argv = [*EXEUNT_RUN, *options, "--", "sh", "-c", script]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert (done.returncode, bool(done.stderr)) == (status, bool(said))
    assert said in done.stderr


def test_a_child_can_start_a_session(api):
    assert api(api.module.run, [sys.executable, "-c", "import os; os.setsid()"]).ok


def test_a_write_error_on_a_given_stream_is_the_childs_to_see(api):
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    with open("/dev/full", "wb") as full:
        assert not api(api.module.run, ["sh", "-c", "echo oh >&2"], stderr=full).ok


@pytest.mark.linux
def test_a_copy_that_cannot_be_written_is_no_success():
    assert output_of(program("tee_to_a_full_disk")) == ["False", "oh", "True"]


def test_a_closed_stderr_pipe_reaches_the_child(api):
    child = api.spawn(["sh", "-c", "exec yes >&2"], stderr=exeunt.PIPE)
    api(child.stderr.close)
    assert api(child.wait).signal == "SIGPIPE"


@pytest.mark.contained
@pytest.mark.parametrize("end", ["block", "stop", "timeout", "itself"])
def test_owned_leftovers_run_until_their_own_end_or_a_stop(api, lab, end):
    daemon = lab.fixture("--exit-code", 0, "--descendant", "daemon --cleanup 0.01 --evidence saved")
    plan, timeout = exeunt.StopPlan(linger=0), 2 if end == "timeout" else None
    child = api.spawn(daemon, leftovers="own", stop=plan, timeout=timeout)
    assert api(child.wait).code == 0
    pid = lab.descendants()[-1]
    if end != "timeout":
        assert child.stderr_tail == () and api(api.module.run, ["true"]).ok  # time goes by
        assert lab.alive(pid) and not lab.events("signal")
    if end == "itself":
        os.kill(pid, 15)
    elif end != "timeout":
        api.leave(child) if end == "block" else api(child.stop)
    ending = api(child.ended)
    assert not lab.alive(pid) and (lab.tmp / "saved").exists()
    assert (ending.ok, ending.reason == "timeout") == (end == "itself", end == "timeout")


@pytest.mark.contained
def test_owned_leftovers_end_with_their_owner():
    with owner(program("own_a_daemon")) as process:
        daemon = psutil.Process(int(process.stdout.readline()))
    all_end([daemon])


@pytest.mark.parametrize("argv", [["yes"], ["head", "-c", "1001", "/dev/zero"]], ids=str)
def test_output_past_the_limit_is_no_success(api, argv):
    result = api(api.module.run, argv, max_output=1000)
    assert (len(result.stdout), result.ok, result.ending.reason) == (1000, False, "output-limit")
    with pytest.raises(exeunt.Failed, match="max_output"):
        result.check()


def test_output_at_the_limit_is_whole(api):
    assert api(api.module.run, ["head", "-c", "1000", "/dev/zero"], max_output=1000).ok


@pytest.mark.linux
@pytest.mark.parametrize("front", ["blocking", "async"])
def test_running_out_of_memory_raises_and_ends_the_tree(front):
    assert output_of(program("run_out_of_memory", front)) == ["MemoryError", "gone"]


def test_a_fault_of_our_own_leaves_no_wait_hanging(monkeypatch):
    async def main():
        async with exeunt.spawn(["cat"], stdin=exeunt.PIPE, stdout=exeunt.PIPE) as child:
            monkeypatch.setattr("exeunt._owner.child.attribute", lambda *_: 1 / 0)
            child.stdin.close()
            waits = child.wait(), child.ended(), child.stop()
            return await asyncio.gather(*waits, return_exceptions=True)

    assert {type(each) for each in asyncio.run(main())} == {ZeroDivisionError}


@pytest.mark.parametrize("writes", [True, False])
def test_output_that_a_process_outside_the_tree_holds_is_awaited_or_reported(api, writes):
    """As when ssh hands its streams to a master connection."""
    ours, theirs = socket.socketpair()
    argv = program("hand_stdout_over", theirs.fileno())
    with (
        ours,
        theirs,
        owner(program("take_stdout", ours.fileno(), writes), pass_fds=[ours.fileno()]),
    ):
        plan = PATIENT if writes else BRIEF
        result = api(api.module.run, argv, pass_fds=[theirs.fileno()], stop=plan)
    assert (result.ok, result.stdout) == (writes, b"late" if writes else b"")


@pytest.mark.contained
@pytest.mark.allowed(*NEW_PID_NAMESPACE)
def test_the_proc_of_another_pid_namespace_is_refused_before_the_spawn(tmp_path):
    said = " ".join(output_of(program("try_to_touch"), NEW_PID_NAMESPACE, cwd=tmp_path))
    assert "another pid namespace" in said and not any(tmp_path.iterdir())


@pytest.mark.contained
@pytest.mark.allowed(*NEW_PID_NAMESPACE, "--mount-proc")
def test_a_descendant_that_hidepid_hides_is_ended():
    prefix = (*NEW_PID_NAMESPACE, "--mount-proc")
    assert output_of(program("stop_what_is_hidden"), prefix) == ["hidden", "signal", "True", "gone"]


@pytest.mark.contained
@pytest.mark.allowed(*NEW_PID_NAMESPACE, "--mount-proc")
def test_pid_1_waits_for_its_copy_of_stderr():
    prefix = (*NEW_PID_NAMESPACE, "--mount-proc")
    with owner(program("tee_much"), prefix, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == "leaving\n"  # and only now does its log reader begin
        assert len(process.stderr.read()) == 500_000


@pytest.mark.contained
@pytest.mark.parametrize(
    "setting", ["oom", "policy", "io", "personality", "slack", "dump", "huge_pages", "landlock"]
)
def test_a_child_has_what_a_fork_would_have_now(setting):
    said = output_of(program("change_between_spawns", setting))
    if said == ["unsupported"]:
        pytest.skip("this kernel lacks that setting")
    assert said == ["changed", "same"]


@pytest.mark.contained
def test_a_read_does_not_wait_for_a_daemon_that_was_kept(api, lab):
    argv = lab.fixture("--stdout", "hi", "--exit-code", 0, "--descendant", "daemon --hold-pipes")
    child = api.spawn(argv, stdout=exeunt.PIPE, leftovers="keep")
    assert api(child.stdout.read) == b"hi\n"
    os.kill(daemon := lab.descendants()[-1], 15)
    lab.gone_sync(daemon)


@pytest.mark.parametrize("first", ["read", "look", "wait"])
def test_fileno_works_after_the_end(first):
    child = exeunt.sync.spawn(["echo", "hi"], stdout=exeunt.PIPE)
    early = child.stdout.read() if first == "read" else b""
    child.ended() if first == "wait" else until(lambda: child.exit)
    with child, child.stdout:
        assert select.select([child.stdout], [], [], 30)[0]
        assert early + os.read(child.stdout.fileno(), 100) == b"hi\n"
        assert child.stdout.read() == b""


def test_a_descriptor_that_was_taken_keeps_its_number_past_eof():
    with exeunt.sync.spawn(["echo", "hi"], stdout=exeunt.PIPE) as child, child.stdout:
        fd = child.stdout.fileno()
        child.ended()
        assert (child.stdout.read(), child.stdout.fileno()) == (b"hi\n", fd)


@pytest.mark.linux
def test_an_inherited_variable_with_no_name_does_no_harm():
    assert output_of(program("inherit_a_nameless_variable")) == ["True", "True", "True"]


def test_files_that_took_the_numbers_of_ours_are_left_alone(tmp_path):
    assert output_of(program("close_every_descriptor"), cwd=tmp_path) == ["True", "intact"]


@pytest.mark.parametrize("library", ["gevent", "eventlet", "trio"])
def test_a_library_that_cannot_work_is_named_at_once(library):
    assert library in " ".join(output_of(program(f"run_under_{library}")))


def test_a_failure_to_start_leaves_no_closed_pipe_in_the_loop(api):
    pipes = {"stdin": exeunt.PIPE, "stdout": exeunt.PIPE, "stderr": exeunt.PIPE}
    for _ in range(3):
        with pytest.raises(FileNotFoundError):
            api.spawn(["no-such-program"], **pipes)
        child = api.spawn(["true"], **pipes)
        if api.runner:
            api(child.stdin.wait_closed)
        assert api(child.ended).ok


@pytest.mark.parametrize("leads", [False, True])
def test_a_child_leads_its_group_only_on_request(api, leads):
    child = api.spawn(["sleep", "50"], leads_group=leads)
    assert (os.getpgid(child.pid) == child.pid) == leads
    assert os.getpgid(child.pid) != os.getpgrp()


def test_a_read_that_is_cancelled_loses_nothing():
    async def main():
        async with exeunt.spawn(["cat"], stdin=exeunt.PIPE, stdout=exeunt.PIPE) as child:
            child.stdin.write(b"ab")
            first = await child.stdout.read(1)
            reading = asyncio.ensure_future(child.stdout.read())
            await asyncio.sleep(0)
            reading.cancel()
        return first + await child.stdout.read()

    assert asyncio.run(main()) == b"ab"


def test_ctrl_c_in_a_wait_loses_no_output(monkeypatch):
    def read_then_press(pipe, most):
        monkeypatch.undo()
        data = pipe.read(most)
        signal.raise_signal(signal.SIGINT)
        return data

    with exeunt.sync.spawn(["cat"], stdin=exeunt.PIPE, stdout=exeunt.PIPE) as child:
        monkeypatch.setattr("exeunt._system.descriptors.Descriptor.read", read_then_press)
        child.stdin.write(b"hi")
        with pytest.raises(KeyboardInterrupt):
            child.wait()
    assert child.stdout.read() == b"hi"


def test_a_token_can_cancel_a_blocking_run_that_is_writing_its_input(monkeypatch):
    def cancel_then_write(fd, data):
        if len(data) < 1 << 24:  # not the first write
            token.cancel()
        return os.write(fd, data)

    token = Token()
    monkeypatch.setattr("exeunt._system.posix.pipes.write", cancel_then_write)
    with pytest.raises(Cancelled):
        exeunt.sync.run(["wc"], input=bytes(1 << 24), token=token)


def test_a_leftover_that_is_ended_but_never_seen_is_an_error():
    """One that keeps starting itself anew can be a zombie at every look, and still be signalled."""
    tree = Mock(status=0, usage=(None, None), empty=False, contained=True, describe=list)
    stop = TreeStop(Spawn(argv=[], env={}, linger=0), tree, tuple, now=0)
    stop.advance(0, reaped=True)
    tree.empty = True
    (ended,) = stop.advance(1, reaped=True)
    assert (ended.rung, ended.stopped) == ("signal", []) and "a leftover was ended" in ended.error


@pytest.mark.contained
@pytest.mark.posix
def test_a_leftovers_vast_command_is_cut():
    script = "sh -c 'echo; sleep 40; :' \"$0\" & read line"
    argv, pipes = ["sh", "-c", script, "x" * 100_000], {"stdin": exeunt.PIPE, "stdout": exeunt.PIPE}
    with exeunt.sync.spawn(argv, **pipes, stop=exeunt.StopPlan(linger=0)) as child:
        child.stdout.readline()
    assert 4000 < max(len(each.command) for each in child.ending.stopped) < 4200
