"""Which tests belong on which system. On Linux, all do."""

import sys
from pathlib import Path

import pytest

import exeunt

HERE = Path(__file__).parent

# The others are written with sh, fork, signals or terminals, and many cannot even be imported.
ON_WINDOWS = (
    "fixture/test_serve_fixture_ends.py",
    "interrupts/test_cancel_token.py",
    "interrupts/test_press_table.py",
    "platforms/",
    "sdk/test_ladder.py",
    "supervisor/",
    "wire/test_connection.py",
    "wire/test_fixture_host.py",
    "wire/test_frame_reader.py",
    "wire/test_handshake_and_turns.py",
)
# These need a subreaper, /proc or a call that only Linux has. Each is the start of a test's id.
LINUX_ONLY = (
    "docs/test_samples.py::test_no_block_is_stale",
    "kit/test_segment_verdicts.py::test_containment_needs_linux",
    "sdk/test_cancellation.py::test_a_cancel_at_each_turn_of_the_loop",
    "sdk/test_spawn.py::test_a_deleted_directory",
    "sdk/test_spawn.py::test_a_directory_that_can_only_be_inherited",
    "sdk/test_spawn.py::test_an_owner_with_closed_streams",
    "sdk/test_spawn.py::test_signals_are_default_and_unblocked",
    "sdk/test_tables.py::test_a_signal_without_a_name",
    "sdk/test_tail.py::test_the_tail_has_what_was_still_in_the_pipe",
    "sdk/test_traps.py::test_a_child_never_has_privileges",
    "sdk/test_traps.py::test_a_fork_of_the_owner_does_not_hide",
    "sdk/test_traps.py::test_a_killed_keepers_tree",
    "sdk/test_traps.py::test_descendants_are_found_on_a_kernel",
    "sdk/test_traps.py::test_helpers_hold_neither",
    "sdk/test_traps.py::test_no_interpreter",
    "stopping/test_run_as_pid_one.py::test_sigterm_from_outside",
    "supervisor/test_supervisor_is_killed.py",
    "wire/test_connection.py::test_last_answers_arrive_though_a_helper_holds_stdout",
)


def pytest_ignore_collect(collection_path):
    if sys.platform == "win32" and collection_path.name.startswith("test_"):
        if not collection_path.relative_to(HERE).as_posix().startswith(ON_WINDOWS):
            return True
    return None


def pytest_collection_modifyitems(items):
    if sys.platform != "linux" or not exeunt.can_contain():
        for item in items:
            if item.nodeid.removeprefix("tests/").startswith(LINUX_ONLY):
                item.add_marker(pytest.mark.skip(reason="needs the Linux adapter"))
