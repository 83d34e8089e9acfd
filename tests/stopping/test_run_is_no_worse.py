"""A command behind `exeunt run` fares no worse than it would bare."""

import os
import re
import signal
import subprocess
import termios

import psutil
import pytest

from exeunt_kit.terminal import Terminal
from support.programs import programs_of
from support.stopping import EXEUNT_RUN, heard, started, suspended, until

pytestmark = pytest.mark.posix
program = programs_of(__file__)

NEW_PID_NAMESPACE = ("unshare", "-Urpf", "--mount-proc")


def to_every_process(pid, number):
    """As systemd does. The wrapper is held, so that this process's speed does not count."""
    wrapper = psutil.Process(pid)
    wrapper.suspend()
    for process in [wrapper, *wrapper.children(recursive=True)]:
        process.send_signal(number)


def to_whatever_is_named_exeunt(pid, number):
    """As pkill would, but only among our own."""
    wrapper = psutil.Process(pid)
    for process in [wrapper, *wrapper.children(recursive=True)]:
        words = process.cmdline()
        if "serve-fixture" not in words and "exeunt" in " ".join([process.name(), *words]):
            process.send_signal(number)
    os.kill(pid, number)


@pytest.mark.parametrize("options", [[], ["--grace", "600"], ["--stdio"]], ids=str)
@pytest.mark.parametrize(
    "send", [os.kill, os.killpg, to_every_process, to_whatever_is_named_exeunt]
)
def test_a_signal_reaches_the_command_once_however_it_was_sent(lab, send, options):
    argv = lab.fixture("--ignore", "TERM", "--ignore", "USR1", "--ignore", "USR2")
    with started([*EXEUNT_RUN, *options, "--", *argv], stdin=subprocess.PIPE) as process:
        command = lab.ready_sync(process).pid
        process.send_signal(signal.SIGUSR1)
        lab.event_sync("signal", command)  # it is forwarding
        process.send_signal(signal.SIGSTOP)  # so that a second copy could not merge with the first
        until(lambda: suspended(process.pid))
        send(process.pid, signal.SIGTERM)
        if send in (os.killpg, to_every_process):
            lab.event_sync("signal", command, detail="SIGTERM")
        process.send_signal(signal.SIGCONT)
        lab.event_sync("signal", command, detail="SIGTERM")
        process.send_signal(signal.SIGUSR2)  # goes through after any copy
        lab.event_sync("signal", command, detail="SIGUSR2")
        assert heard(lab, command) == ["SIGUSR1", "SIGTERM", "SIGUSR2"]
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("options", [[], ["--stdio"]], ids=str)
def test_a_server_behind_a_shell_cleans_up_undisturbed_when_its_group_is_signalled(lab, options):
    server = lab.fixture("--cleanup", 0.5, "--evidence", "saved")
    argv = [*EXEUNT_RUN, *options, "--", "sh", "-c", '"$@"; :', "sh", *server]
    with started(argv, stdin=subprocess.PIPE) as process:
        pid = lab.ready_sync(process).pid
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    assert (lab.tmp / "saved").exists() and heard(lab, pid) == ["SIGTERM"]


def test_a_grace_that_was_given_bounds_a_sigterm_that_was_passed_on(lab):
    argv = [*EXEUNT_RUN, "--grace", "0.1", "--", *lab.fixture("--ignore", "TERM")]
    with started(argv, stderr=subprocess.PIPE) as process:
        lab.ready_sync(process)
        process.terminate()
        assert process.wait() == -signal.SIGKILL
        assert b"after 0.1 s of grace" in process.stderr.read()


def test_a_script_with_no_first_line_runs_as_under_env(tmp_path):
    (script := tmp_path / "script").write_text('echo "$0" "$1"; exit 3\n')
    script.chmod(0o755)
    done = subprocess.run([*EXEUNT_RUN, script, "a b"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, f"{script} a b\n")


@pytest.mark.contained
@pytest.mark.allowed(*NEW_PID_NAMESPACE)
def test_as_pid_1_it_reaps_orphans_that_are_not_the_commands():
    """The orphan stands for what `docker exec` leaves."""
    script = "sleep 50 & exec \"$@\" sh -c 'kill $0; while [ -e /proc/$0 ]; do :; done' $!"
    assert (
        subprocess.run([*NEW_PID_NAMESPACE, "sh", "-c", script, "sh", *EXEUNT_RUN]).returncode == 0
    )


def test_the_commands_cpu_time_counts_as_its_own():
    with started([*EXEUNT_RUN, "--", *program("burn", 0.6)]) as process:
        _, _, usage = os.wait4(process.pid, 0)
        process.returncode = 0
    assert usage.ru_utime + usage.ru_stime >= 0.6


@pytest.mark.parametrize("who", ["wrapper", "command"])
def test_a_suspension_of_either_is_a_suspension_of_both(lab, who):
    # In our session, so that its group is no orphan, which the kernel would refuse to suspend.
    argv = [*EXEUNT_RUN, "--", *lab.fixture()]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, process_group=0) as process:
        command = lab.ready_sync(process).pid
        os.kill(process.pid if who == "wrapper" else command, signal.SIGTSTP)
        until(lambda: suspended(process.pid) and suspended(command))
        os.kill(process.pid if who == "wrapper" else command, signal.SIGCONT)
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("owner", ["run", "blocking", "asyncio"])
@pytest.mark.parametrize("command", ["raw", "shell"])
def test_the_terminal_is_put_right_after_we_end_a_foreground_program(lab, owner, command):
    argv = program("spoil_the_terminal") if command == "raw" else ["bash", "--norc", "-i"]
    with Terminal(program("end_then_ask", owner, *argv), timeout=30) as terminal:
        terminal.expect("spoiled" if command == "raw" else re.compile(r"bash.*[$#] "))
        os.kill(terminal.pid, signal.SIGUSR1)
        terminal.expect("\x1b[?25h")
        echoes = terminal.expect(re.compile(r"modes (\d+)\n"))
        assert int(echoes[1]) & termios.ECHO and int(echoes[1]) & termios.ICANON
        terminal.type("yes\n")
        terminal.expect("got yes")
        assert terminal.wait() == 0


def test_a_signal_that_the_command_sends_its_group_at_birth_reaches_it_once():
    script = 'trap "echo got" USR1; trap exit USR2; kill -USR1 0; echo sent'
    script += "; for n in $(seq 3000); do sleep 0.01; done"
    for _ in range(5):
        argv = [*EXEUNT_RUN, "--", "sh", "-c", script]
        with started(argv, stdout=subprocess.PIPE) as process:
            assert [process.stdout.readline().strip() for _ in range(2)] == [b"got", b"sent"]
            process.send_signal(signal.SIGUSR2)  # goes through after any copy
            assert not process.stdout.read()


@pytest.mark.linux
@pytest.mark.parametrize(("send", "count"), [(os.kill, 6000), (os.killpg, 100)])
def test_each_of_a_flood_of_queued_signals_arrives_once(send, count):
    """At 10 ms for each, 6,000 would take longer than a test may."""
    with started([*EXEUNT_RUN, "--", *program("count", count)], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(signal.SIGRTMIN + 1)
        assert int(process.stdout.readline()) == 0  # it is forwarding
        for _ in range(count):
            send(process.pid, signal.SIGRTMIN)
        assert process.stdout.readline() == b"all\n"
        process.send_signal(signal.SIGRTMIN + 1)  # goes through after any copy
        assert int(process.stdout.readline()) == count


def test_a_group_signal_that_ends_the_command_before_we_look_is_not_repeated(lab):
    server = lab.fixture("--cleanup", 0.5, "--evidence", "saved")
    argv = [*EXEUNT_RUN, "--", "sh", "-c", '"$@"; :', "sh", *server]
    with started(argv, stdin=subprocess.PIPE) as process:
        pid = lab.ready_sync(process).pid
        shell = psutil.Process(pid).ppid()
        process.send_signal(signal.SIGSTOP)
        until(lambda: suspended(process.pid))
        os.killpg(process.pid, signal.SIGTERM)
        until(lambda: not psutil.pid_exists(shell))
        process.send_signal(signal.SIGCONT)
        assert process.wait() == -signal.SIGTERM
    assert (lab.tmp / "saved").exists() and heard(lab, pid) == ["SIGTERM"]


@pytest.mark.linux
def test_a_second_suspension_is_mirrored_by_a_keeper_that_missed_the_resumption(lab):
    with started([*EXEUNT_RUN, "--", *lab.fixture()], stdin=subprocess.PIPE) as process:
        command = psutil.Process(lab.ready_sync(process).pid)
        keeper = command.parent()
        command.suspend()
        until(lambda: suspended(process.pid))
        held = [keeper.parent(), keeper]  # the zygote first, or it would resume the keeper
        try:
            for each in held:
                each.suspend()
                until(lambda each=each: suspended(each.pid))
            os.killpg(process.pid, signal.SIGCONT)
            until(lambda: not (suspended(process.pid) or suspended(command.pid)))
            command.suspend()
            until(lambda: suspended(command.pid))
        finally:
            for each in held:
                each.resume()
        until(lambda: suspended(process.pid))
        assert suspended(command.pid)


def test_a_descriptor_that_cannot_be_passed_on_is_named():
    script = 'exec 200</dev/null; ulimit -n 100; exec "$@" -- echo ran'
    done = subprocess.run(["bash", "-c", script, "-", *EXEUNT_RUN], capture_output=True)
    assert (done.returncode, done.stdout) == (126, b"")
    assert b"descriptor 200 is open, but the limit on open files is 100" in done.stderr
