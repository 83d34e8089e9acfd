"""What a job runner needs: usage, a live tail, pipelines, and groups that can be waited for."""

import threading

import pytest

import exeunt
from exeunt.interrupts import Cancelled, Token
from support.programs import programs_of
from support.stopping import until

program = programs_of(__file__)


@pytest.mark.posix  # Wine cannot measure another process
def test_an_exit_has_its_cpu_time_and_peak_memory(api):
    small, large = (api(api.module.run, program("use", *n)).exit for n in ((0, 0), (0.5, 100)))
    assert large.cpu_time >= 0.45 and large.cpu_time > small.cpu_time
    assert large.peak_memory >= 100 << 20 > small.peak_memory


@pytest.mark.parametrize("stderr", [None, exeunt.PIPE])
def test_a_live_child_shows_its_tail(api, lab, stderr):
    child = api.spawn(lab.fixture("--stderr-lines", 2), stderr=stderr)
    expected = ("stderr line 1", "stderr line 2")
    until(lambda: api(lambda: child.stderr_tail) == expected)
    assert child.exit is None
    assert api(child.stop).exit.stderr_tail == child.stderr_tail == expected


@pytest.mark.posix
@pytest.mark.parametrize("late", [False, True])
def test_a_pipeline_loses_nothing_even_if_it_is_joined_late(api, late):
    first = api.spawn(["seq", "100000"], stdout=exeunt.PIPE)
    if late:
        api(first.ended)
    second = api.spawn(["wc", "-l"], stdin=first.stdout, stdout=exeunt.PIPE)
    api(first.stdout.close)
    assert int(api(second.stdout.read)) == 100000


@pytest.mark.posix
def test_a_reader_that_leaves_ends_the_writer(api):
    first = api.spawn(["yes"], stdout=exeunt.PIPE)
    second = api.spawn(["head", "-n1"], stdin=first.stdout, stdout=exeunt.PIPE)
    api(first.stdout.close)
    assert (api(second.stdout.read), api(first.wait).signal) == (b"y\n", "SIGPIPE")


def test_a_group_can_be_waited_for(api, lab):
    group = api.group()
    inner = group.add(api.group())
    children = [
        api(owner.spawn, lab.fixture("--exit-code", code, "--exit-after", after))
        for owner, code, after in ((group, 3, 0), (inner, 0, 0.3))
    ]
    ending = api(group.wait)
    assert [child.ending.rung for child in children] == ["none", "none"]
    assert (ending.ok, ending.cause) == (False, children[0])


def test_a_group_whose_children_all_succeed_is_ok(api, lab):
    assert api(api.group().wait).ok
    group = api.group()
    for _ in range(3):
        api(group.spawn, lab.fixture("--exit-code", 0))
    ending = api(group.wait, stop_on_failure=True)
    assert (ending.ok, ending.cause) == (True, None)


def test_one_failure_can_stop_the_rest(api, lab):
    group = api.group()
    steady = api(group.spawn, lab.fixture())
    failing = api(group.spawn, lab.fixture("--exit-code", 1))
    ending = api(group.wait, stop_on_failure=True)
    assert (ending.cause, steady.ending.reason, ending.ok) == (failing, "requested", False)


def test_a_token_cancels_a_run(api, lab):
    token = Token()
    threading.Thread(target=lambda: until(lambda: lab.events("ready")) and token.cancel()).start()
    for _ in range(2):  # the second is cancelled already, and starts nothing
        with pytest.raises(Cancelled):
            api(api.module.run, lab.fixture(), token=token)
    (event,) = lab.events("ready")
    assert not lab.alive(event.pid)
