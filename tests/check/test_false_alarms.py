"""Programs that are odd but right must pass, and those that hide a fault well must not."""

import signal

import pytest

from exeunt_kit.check import Subject, fixture
from exeunt_kit.check.process.output import Output
from exeunt_kit.check.process.tracebacks import TracebackWatch
from exeunt_kit.check.protocols import web
from support.checking import findings, result_of, results_of, subjects_of

pytestmark = pytest.mark.posix
script = subjects_of(__file__)

READY = {"ready": {"log": "up"}}


def shell(kind, source, **settings):
    return Subject(kind=kind, command=["sh", "-c", source], **settings)


def test_ctrl_c_comes_from_a_terminal_and_reaches_the_whole_group():
    # The shell would sit out a SIGINT that was sent to it alone.
    subject = shell("cli", ": </dev/tty && echo up && sleep 30; exit 1", **READY)
    assert findings(results_of(subject, "ends-on-ctrl-c", "interrupt-stops-a-shell-loop")) == {}


def test_a_program_leads_its_group_as_a_shells_job_does():
    source = "sleep 30 & trap 'trap - TERM; kill -TERM -$$' TERM INT; echo up; wait"
    assert findings(results_of(shell("cli", source, **READY), "leaves-nothing")) == {}


def test_a_program_that_starts_a_group_stays_in_the_foreground():
    assert result_of(script("cli", "start_a_group", **READY), "ends-on-ctrl-c").verdict == "pass"


@pytest.mark.contained
def test_a_helper_may_follow_its_leader_within_the_drain_period():
    assert (
        result_of(script("cli", "follow_the_leader", **READY), "leaves-nothing").verdict == "pass"
    )


@pytest.mark.contained
def test_a_daemon_is_found_after_a_double_fork_with_no_environment():
    result = result_of(
        script("cli", "daemonise", deadlines={"drain": 0.1}, **READY), "leaves-nothing"
    )
    assert result.verdict == "fail"
    assert "sleep 31" in result.saw.partition("the tree before")[0]


@pytest.mark.contained
def test_a_helper_that_keeps_starting_itself_anew_is_found(tmp_path):
    relay = tmp_path / "relay"
    relay.write_text('[ "$1" -gt 0 ] && sh "$0" $(($1 - 1)) &\n')
    source = f"sh {relay} 50000 >/dev/null 2>&1; echo up; exec sleep 30"
    subject = shell("cli", source, deadlines={"drain": 0.1}, **READY)
    assert result_of(subject, "leaves-nothing").verdict in ("fail", "untested")


def test_an_orphan_is_shown_with_where_it_came_from():
    subject = shell("cli", "echo up; sleep 30; :", deadlines={"drain": 0.1}, **READY)
    assert "sleep 30   (was sh -c > sleep)" in result_of(subject, "leaves-nothing").saw


def test_signals_that_the_checker_ignores_are_not_ignored_by_the_program():
    subject = shell("cli", "echo up; while :; do echo more; sleep 0.05; done", **READY)
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as for a background job in CI
    try:
        results = results_of(subject, "ends-on-ctrl-c", "ends-on-broken-stdout")
    finally:
        signal.signal(signal.SIGINT, before)
    assert [result.verdict for result in results] == ["pass", "pass"]


def test_an_idle_tool_is_not_blamed_for_a_write_that_it_never_made():
    subject = shell("cli", "echo up; exec sleep 30", deadlines={"eof": 0.2}, **READY)
    assert result_of(subject, "ends-on-broken-stdout").verdict == "not-applicable"


def test_a_server_that_ignores_unknown_requests_is_not_blamed_either():
    subject = script("acp", "answer_once", deadlines={"stop": 0.2})
    assert result_of(subject, "ends-on-broken-stdout").verdict == "not-applicable"


def test_a_traceback_counts_however_much_is_logged_after_it():
    subject = script("cli", "trace_and_log_much", **READY)
    assert result_of(subject, "ends-quietly").verdict == "fail"


@pytest.mark.parametrize("size", [1, 7, 100])
def test_a_traceback_is_seen_wherever_the_reads_cut_it(size):
    text = b"Error\n\x1b[90m    at end (node:net:12:3)\x1b[39m\nand more\n"
    watch = TracebackWatch(output := Output())
    for start in range(0, len(text), size):
        output.data_received(text[start : start + size])
    assert watch.found


def test_a_traceback_from_before_the_end_does_not_count():
    assert result_of(script("cli", "trace_at_the_start", **READY), "ends-quietly").verdict == "pass"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Error: closed\n    at Socket.end (node:net:12:3)", "fail"),
        ("java.lang.Error\n\tat app.Main.run(Main.java:7)", "fail"),
        ("thread 'main' (12) panicked at src/main.rs:2:5:", "fail"),
        ("panic: oops\n\ngoroutine 1 [running]:", "fail"),
        ("app.rb:1:in 'sleep': Interrupt\n\tfrom app.rb:1:in '<main>'", "fail"),
        ("error: interrupted\n  at 12:30:05", "pass"),
        ("stopped\n  at http://localhost:8000", "pass"),
    ],
)
def test_traces_are_told_from_other_last_words(text, verdict):
    assert result_of(script("cli", "last_words", text, **READY), "ends-quietly").verdict == verdict


@pytest.mark.parametrize(("work", "state"), [("sleep", "idle"), ("spin", "only slow")])
def test_slow_is_told_from_hung(work, state):
    subject = script("cli", "slow_to_stop", work, deadlines={"stop": 0.1}, **READY)
    assert result_of(subject, "ends-on-stop-signal").saw.split("\n")[0].endswith(state)


def test_an_mcp_server_that_takes_over_two_seconds_is_only_warned():
    argv = fixture("mcp").command
    subject = Subject(kind="mcp", command=["sh", "-c", '"$@"; sleep 2.1', "sh", *argv])
    results = results_of(subject, "ends-on-eof")
    assert [(each.level, each.verdict) for each in results] == [
        ("must", "pass"),
        ("should", "fail"),
    ]


def test_a_flood_on_both_pipes_does_not_hold_up_the_verdict():
    subject = shell(
        "cli",
        "echo up; yes >&2 & trap 'kill $!; exit 1' TERM; yes | head -c 30000000; wait",
        **READY,
    )
    result = result_of(subject, "ends-on-stop-signal")
    assert "sh exited 1" in result.saw
    assert len(result.saw) < 2000


def test_a_wrapper_that_gives_its_child_no_stdin_fails_that_rule_alone():
    subject = shell("wrapper", "{child} & trap 'kill $!; wait $!; exit' TERM; wait $!")
    results = results_of(subject, "passes-eof", "forwards-term", "passes-status")
    assert findings(results) == {"passes-eof": "fail"}
    assert results[-1].saw == "its child's stdin was at an end from the start"


def test_a_row_of_the_exit_table_gets_a_port_though_the_command_has_none():
    row = {"status": 0, "args": ["{port}"], "env": {"SAME": "{port}"}}
    subject = script("cli", "same_port", exits=[row])
    assert result_of(subject, "honours-exit-table").verdict == "pass"


def test_the_checkers_own_failure_is_not_held_against_the_program(monkeypatch):
    def no_descriptors():
        raise OSError(24, "Too many open files")

    monkeypatch.setattr(web, "free_port", no_descriptors)
    result = result_of(fixture("service"), "ends-on-stop-signal")
    assert (result.verdict, "Too many open files" in result.saw) == ("untested", True)


def test_a_request_that_is_not_slow_proves_nothing():
    result = result_of(fixture("service", slow_request={"http": "/work"}), "finishes-in-flight")
    assert (result.verdict, "needs a slower one" in result.saw) == ("untested", True)


@pytest.mark.parametrize("rule", ["ends-on-stop-signal", "ends-on-ctrl-c"])
@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("trap '' TERM INT; echo up; sleep 2", "untested"),
        ("trap '' TERM INT; sleep 2; echo up; sleep 0.2", "untested"),
        ("trap 'sleep 0.4; exit 0' TERM INT; echo up; read line", "pass"),
    ],
)
def test_a_tool_whose_work_ran_out_is_told_from_one_that_is_slow_to_stop(rule, source, verdict):
    assert result_of(shell("cli", source, **READY), rule).verdict == verdict


def test_a_rule_that_nothing_could_reach_is_untested_when_it_is_run_alone():
    subject = fixture("service", "ignores-term", deadlines={"stop": 0.05})
    assert result_of(subject, "frees-its-port").verdict == "untested"


@pytest.mark.parametrize(
    "rule", ["ends-on-stop-signal", "ends-on-ctrl-c", "ends-on-eof", "ends-when-client-dies"]
)
def test_a_deaf_server_gets_no_credit_for_ending_by_itself(rule):
    subject = shell("stdio", "trap '' TERM INT; echo up; exec sleep 2", **READY)
    assert result_of(subject, rule).verdict == "untested"


@pytest.mark.parametrize(
    ("rule", "source"),
    [
        ("ends-on-ctrl-c", "trap : INT; (trap '' INT; echo up; sleep 2); trap - INT; kill -2 $$"),
        ("ends-on-broken-stdout", "trap '' PIPE; for n in $(seq 20); do echo up; sleep 0.1; done"),
    ],
)
def test_a_tool_that_first_finishes_its_work_gets_no_credit(rule, source):
    assert result_of(shell("cli", source, **READY), rule).verdict == "untested"


@pytest.mark.contained
def test_a_leak_at_a_declared_exit_or_at_a_childs_end_breaks_the_rule():
    brief = {"deadlines": {"drain": 0.1}}
    source = '[ "$0" = bad ] || exec sleep 30; sleep 31 & echo no >&2; exit 2'
    tool = shell("cli", source, exits=[{"status": 2, "args": ["bad"]}], **brief)
    source = 'case "$(cat "$0")" in *--ends*) sleep 31 & esac; exec "$0"'
    wrapper = Subject(kind="wrapper", command=["sh", "-c", source, "{child}"], **brief)
    for result in (result_of(tool, "honours-exit-table"), result_of(wrapper, "passes-status")):
        assert result.verdict == "fail" and "sleep 31" in result.saw
        assert "exeunt run -- COMMAND" in result.advice


def test_copies_that_share_a_file_by_its_whole_path_never_overlap():
    def overlaps(path):
        return shell("stdio", "cat", cwd="{tmp}", cleans_up={"gone": path}).may_overlap

    assert [overlaps(each) for each in ("x.pid", "{tmp}/x.pid", "/run/x.pid")] == [
        True,
        True,
        False,
    ]


SLOW = {"slow_request": {"http": "/slow"}}


def test_the_slow_requests_connection_is_kept_alive():
    subject = script("service", "wait_for_the_last_client", "{port}", deadlines={"stop": 1}, **SLOW)
    result = result_of(subject, "ends-on-stop-signal")
    assert result.verdict == "fail" and "made the slow request" in result.did


def test_an_answer_with_no_length_cannot_be_seen_to_be_whole():
    subject = script("service", "stream_with_no_length", "{port}", **SLOW)
    result = result_of(subject, "finishes-in-flight")
    assert result.verdict == "not-applicable" and "Content-Length" in result.saw


@pytest.mark.contained
def test_work_that_outlives_it_but_not_the_drain_period_is_remarked_on():
    result = result_of(script("service", "orphan_brief_work", "{port}", **SLOW), "leaves-nothing")
    assert result.verdict == "pass" and "longer than `deadlines.drain`" in result.saw


def test_the_port_does_not_get_the_drain_period():
    subject = script("service", "leave_the_port_to_a_worker", "{port}", **READY)
    result = result_of(subject, "frees-its-port")
    assert result.verdict == "fail" and "was still taken" in result.saw


@pytest.mark.parametrize(
    ("rule", "source", "saying"),
    [
        ("passes-status", '"$0"; s=$?; [ $s -ne 0 ] && exit $s', "it should exit 0"),
        ("forwards-term", "trap 'kill $!; sleep 1; exit' TERM; \"$0\" & wait", "had not finished"),
    ],
)
def test_a_wrapper_that_is_right_only_by_luck_fails(rule, source, saying):
    result = result_of(Subject(kind="wrapper", command=["sh", "-c", source, "{child}"]), rule)
    assert result.verdict == "fail" and saying in result.saw
