"""A hang or a leak counts wherever it is seen, and a declared cleanup is really proved."""

import os
import shutil

import pytest

from exeunt_kit.check import Subject, fixture
from support.checking import findings, result_of, results_of, run_check, subjects_of

pytestmark = pytest.mark.posix
script = subjects_of(__file__)

READY = {"ready": {"log": "up"}}


def shell(source, kind="cli", **settings):
    return Subject(kind=kind, command=["sh", "-c", source], **{"cwd": "{tmp}", **READY, **settings})


@pytest.mark.parametrize(
    ("rule", "name"), [("ends-on-stop-signal", "TERM"), ("ends-on-ctrl-c", "INT")]
)
def test_a_hang_on_a_terminal_alone_breaks_the_rule(rule, name):
    source = f"[ -t 1 ] && trap '' {name}; echo up; read line"
    result = result_of(shell(source, deadlines={"stop": 0.7}), rule)
    assert (result.verdict, "all three streams" in result.did) == ("fail", True)


def test_a_hang_after_a_restart_alone_breaks_the_rule():
    source = "[ -e seen ] && trap '' TERM; : >seen; echo up; read line"
    result = result_of(shell(source, deadlines={"stop": 0.7}), "ends-on-stop-signal")
    assert (result.verdict, "started it again" in result.did) == ("fail", True)


@pytest.mark.contained
def test_a_leak_on_the_clients_death_alone_breaks_the_rule():
    source = "sleep 30 & trap 'kill $!; exit' TERM INT; echo up; read line; echo bye; kill $!"
    result = result_of(shell(source, "stdio", deadlines={"drain": 0.7}), "leaves-nothing")
    assert (result.verdict, "stdin, stdout and stderr" in result.did) == ("fail", True)


def test_a_lock_that_only_ctrl_c_leaves_is_found():
    source = "mkdir lock || exit; trap 'rmdir lock; exit 0' TERM; echo up; read line"
    result = result_of(shell(source), "starts-again")
    assert (result.verdict, "Ctrl-C" in result.did) == ("fail", True)


def test_a_copy_that_was_only_listened_to_is_not_killed_in_its_cleanup(tmp_path):
    source = "mkdir lock || exit; trap 'sleep 0.1; rmdir lock; exit 0' USR1; echo up; read line"
    subject = shell(source, cwd=tmp_path, stop_signal="USR1", deadlines={"eof": 0.1})
    assert findings(results_of(subject, "ends-on-broken-stdout", "ends-during-start-up")) == {}


def test_a_tool_that_loses_an_early_signal_gets_no_credit_when_its_work_runs_out():
    source = "trap '' TERM; sleep 0.4; trap 'kill $!; exit 0' TERM; sleep 0.8 & echo up; wait"
    assert result_of(shell(source), "ends-during-start-up").verdict == "untested"


@pytest.mark.parametrize(
    ("escapes", "left"),
    [
        (r"\033[?1049h\033[?1000;1006h", "mouse reporting on, the alternate screen on"),
        (r"\033[?25l\033[?47h\033[?25h\033[?1049l", ""),
        (r"\033[?25l\033c", ""),
    ],
)
def test_the_screen_is_followed_and_colour_does_not_hide_readiness(escapes, left):
    source = rf"[ -t 1 ] && printf '{escapes}u\033[1mp' || echo up; read line"
    result = result_of(shell(source), "restores-the-terminal")
    assert result.verdict == ("fail" if left else "pass")
    assert left in result.saw


def test_a_service_that_reloads_on_sighup_is_not_blamed():
    subject = script("service", "reload_on_hup", deadlines={"stop": 0.7}, **READY)
    assert "order to reload" in result_of(subject, "ends-on-hang-up").saw


def test_helpers_that_come_and_go_are_no_reload():
    subject = script("service", "ignore_hup_and_run_helpers", deadlines={"stop": 1}, **READY)
    assert result_of(subject, "ends-on-hang-up").verdict == "fail"


@pytest.mark.linux
@pytest.mark.parametrize("name", ["deaf_at_the_end", "deaf_after_a_handler_that_works"])
def test_a_short_deaf_spell_after_a_long_start_is_found(name):
    subject = script("cli", name, deadlines={"stop": 0.5}, **READY)
    assert findings(results_of(subject, "ends-during-start-up")) == {"ends-during-start-up": "warn"}


@pytest.mark.parametrize(
    ("trap", "proofs", "verdict", "saying"),
    [
        ("rm a.lock", {"gone": "*.lock"}, "pass", ""),
        (":", {"gone": "{tmp}/*.lock"}, "fail", "{tmp}/*.lock was still there"),
        (":", {"gone": "b.lock"}, "untested", "never there"),
        (":", {"written": "a.lock"}, "fail", "a.lock was not written"),
        (
            "echo x >a.lock",
            {"written": ["a.lock"], "command": "grep -q x {tmp}/a.lock"},
            "pass",
            "",
        ),
        (":", {"command": ["sh", "-c", "echo lost >&2; exit 3"]}, "fail", "exited 3: lost"),
    ],
)
def test_a_cleanup_is_proved_by_files_or_a_command(trap, proofs, verdict, saying):
    source = f": >a.lock; trap '{trap}; exit 0' TERM INT; echo up; read line"
    result = result_of(shell(source, cleans_up=proofs), "cleans-up")
    assert (result.verdict, saying in result.saw) == (verdict, True), result.saw


@pytest.mark.parametrize(("mid_request", "verdict"), [(True, "pass"), (False, "fail")])
def test_a_proof_can_be_for_the_interrupted_request_alone(mid_request, verdict):
    source = "trap 'echo \"$job\" >queue' EXIT; trap exit TERM INT; echo up; read job; read more"
    keys = {
        "slow_request": {"send": "resize", "expect": "done"},
        "cleans_up": {"command": "grep -q resize queue", "mid_request": mid_request},
    }
    assert result_of(shell(source, "stdio", **keys), "cleans-up").verdict == verdict


def test_a_wrapper_that_swallows_the_second_press_is_found():
    result = result_of(
        script("wrapper", "forward_once", "{child}", deadlines={"stop": 0.7}), "ctrl-c-arrives-once"
    )
    assert "the second press never reached" in result.saw


def test_a_slow_request_that_is_too_quick_leaves_the_must_untested():
    subject = fixture("mcp", slow_request={"method": "work"})
    assert result_of(subject, "ends-on-eof").verdict == "untested"


@pytest.mark.root
@pytest.mark.skipif(
    not (shutil.which("setpriv") and os.path.exists("/usr/bin/python3")),
    reason="needs setpriv, and a Python for every user",
)
def test_a_program_that_drops_root_can_use_tmp_and_its_child(tmp_path):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    command = [*nobody, "sh", "-c", "cd {tmp} && : >made && exec {child}"]
    rules = ["--rule", "forwards-term", "--rule", "passes-status"]
    checked = run_check(tmp_path, *rules, "--", *command)
    assert (checked.status, checked.findings) == (0, {}), checked.out
