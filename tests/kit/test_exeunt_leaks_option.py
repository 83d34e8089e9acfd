"""`pytest --exeunt-leaks` blames the right test, ends what it left, and touches nothing else."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import exeunt_fixture
from exeunt_kit import processes
from support.kit_runs import PROGRAMS, write_recipe

PLUGINS = ["--disable-plugin-autoload", "-p", "exeunt_kit.plugin", "-p", "xdist.plugin"]


class Suite:
    def __init__(self, pytester):
        self.pytester = pytester

    def run(self, name, *arguments):
        """Returns the text of each test's failure, by the test's name."""
        shutil.copy(PROGRAMS / "leak_helpers.py", ".")
        shutil.copy(PROGRAMS / f"{name}.py", "test_it.py")
        options = [*PLUGINS, "--strict-markers", "--junit-xml=out.xml", *arguments]
        self.result = self.pytester.runpytest_subprocess(*options, timeout=120)
        cases = ElementTree.parse("out.xml").iter("testcase")
        return {case.get("name"): fault.text for case in cases for fault in case}

    def pid(self, name):
        return int((self.pytester.path / f"{name}.pid").read_text())

    def running(self):
        names = [path.stem for path in self.pytester.path.glob("*.pid")]
        return {name for name in names if processes.alive(self.pid(name))}


@pytest.fixture
def suite(pytester):
    yield (suite := Suite(pytester))
    for each in processes.living(map(suite.pid, suite.running())):
        each.kill()


def named(text):
    return [int(pid) for pid in re.findall(r"(?m)^(?:E +)?  (\d+)  ", text)]


@pytest.mark.linux
@pytest.mark.parametrize(
    "arguments", [["--exeunt-leaks"], ["-o", "exeunt_leaks=true", "-n2"]], ids=["flag", "ini-xdist"]
)
def test_the_test_that_left_a_process_fails_and_the_process_is_ended(suite, arguments):
    faults = suite.run("leaky_tests", *arguments)
    assert {test: named(text) for test, text in faults.items()} == {
        "test_daemon": [suite.pid("daemon")],
        "test_stubborn": [suite.pid("stubborn")],
        "test_fixture": [suite.pid("careless")],
    }
    assert "serve-fixture" in faults["test_daemon"] and "its own fault" in faults["test_fixture"]
    assert (suite.result.ret, suite.running()) == (1, {"excused"})


@pytest.mark.posix
def test_without_the_option_nothing_is_judged_and_the_marker_is_known(suite):
    assert suite.run("leaky_tests", "-k", "daemon or excused") == {}
    assert (suite.result.ret, suite.running()) == (0, {"daemon", "excused"})


@pytest.mark.linux
def test_a_wider_fixture_is_judged_when_it_ends_even_for_what_it_forked_in_a_test(suite):
    faults = suite.run("leaky_fixtures", "--exeunt-leaks")
    assert list(faults) == ["test_last"]
    assert faults["test_last"].startswith("the class fixture 'forking' left 1 process running")
    assert (named(faults["test_last"]), suite.running()) == ([suite.pid("worker")], set())


@pytest.mark.posix
def test_what_a_test_starts_through_a_wider_fixture_is_that_fixtures(suite):
    faults = suite.run("starts_through_fixtures", "--exeunt-leaks")
    assert {test: named(text) for test, text in faults.items()} == {
        "test_own_leak": [suite.pid("own")],
        "test_last": [suite.pid("forgotten")],
    }
    assert faults["test_last"].startswith("the session fixture 'forgetful' left")


@pytest.mark.posix
def test_a_fixtures_thread_and_the_handles_of_a_large_fixture_are_no_leak(suite):
    faults = suite.run("busy_fixtures", "--exeunt-leaks")
    assert {test: named(text) for test, text in faults.items()} == {
        "test_own_leak": [suite.pid("own")]
    }


def test_the_helpers_of_exeunt_and_of_python_are_no_leak_but_their_children_are(suite):
    faults = suite.run("uses_helpers", "--exeunt-leaks")
    assert {test: named(text) for test, text in faults.items()} == {
        "test_child": [suite.pid("child")],
        "test_worker": [suite.pid("worker")],
    }


@pytest.mark.posix
def test_a_stranger_orphaned_during_a_test_is_spared(suite):
    subprocess.run(["mkfifo", "go", "pid"], check=True)
    argv = [sys.executable, PROGRAMS / "stranger.py", *exeunt_fixture.command("serve-fixture")]
    with subprocess.Popen(argv, stdin=subprocess.PIPE):
        assert suite.run("meets_a_stranger", "--exeunt-leaks") == {}
        assert suite.running() == {"stranger"}


@pytest.mark.linux
def test_an_interrupted_run_names_and_ends_what_is_left(suite):
    suite.run("ends_early", "--exeunt-leaks", "-k", "interrupted")
    assert sorted(named(suite.result.stdout.str())) == sorted(map(suite.pid, ["server", "daemon"]))
    assert (suite.result.ret, suite.running()) == (pytest.ExitCode.INTERRUPTED, set())


@pytest.mark.linux
def test_what_a_dead_worker_left_is_ended(suite):
    assert list(suite.run("ends_early", "--exeunt-leaks", "-n1", "-k", "crashes")) == [
        "test_crashes"
    ]
    assert suite.pid("server") and suite.pid("daemon") and suite.running() == set()


@pytest.mark.linux
def test_a_daemon_is_caught_in_mid_fork_and_a_command_line_stays_text(suite, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-secret-of-some-length")
    faults = suite.run("leaks_in_a_hurry", "--exeunt-leaks")
    assert list(faults) == ["test_still_forking", "test_hostile"]
    assert (named(faults["test_still_forking"]), suite.running()) == ([suite.pid("last")], set())
    assert "[2J ${TOKEN}" in faults["test_hostile"]
    assert "\x1b" not in suite.result.stdout.str()


@pytest.mark.posix
def test_a_journey_keeps_its_processes_from_one_segment_to_the_next(pytester):
    write_recipe(pytester, PROGRAMS / "shares_a_child.py")
    pytester.runpytest_subprocess(*PLUGINS, "--exeunt-leaks").assert_outcomes(passed=2)


@pytest.mark.linux
def test_neither_xfail_nor_a_skip_excuses_a_leak(suite):
    faults = suite.run("leaky_excuses", "--exeunt-leaks")
    assert named(faults["test_expected_to_fail"]) == [suite.pid("xfailed")]
    assert named(faults["test_skipped_in_teardown"]) == [suite.pid("skipped")]
    suite.result.assert_outcomes(passed=1, xfailed=2, errors=2)
    assert (suite.result.ret, suite.running()) == (1, set())
