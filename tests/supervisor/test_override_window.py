"""The pure state machine."""

import itertools

import pytest

from exeunt.supervisor import TRANSITIONS, Status, Trigger, Windows
from support.supervision import ask


@pytest.fixture
def windows():
    return Windows(15, 600, map(str, itertools.count()).__next__)


def test_every_path_ends_and_only_a_pending_request_can_be_kept():
    sources = {state for state, _ in TRANSITIONS}
    assert sources == {None, "pending", "proceeding"}
    assert set(TRANSITIONS.values()) - sources == {
        "kept_by_user",
        "shut_down",
        "failed",
        "superseded",
    }
    assert [state for state, trigger in TRANSITIONS if trigger == "keep"] == ["pending"]
    assert {trigger for _, trigger in TRANSITIONS} == set(Trigger)


@pytest.mark.parametrize(("now", "kept"), [(14.999, True), (15, False)])
@pytest.mark.parametrize("expire_first", [True, False])
def test_the_clock_decides_whichever_call_comes_first(windows, now, kept, expire_first):
    request, _ = windows.ask(ask("quit", "a"), 0)
    ran = windows.expire(now) if expire_first else []
    assert windows.keep("a", now) == ([request] if kept else [])
    assert ran + windows.expire(now) + windows.expire(99) == ([] if kept else [request])


def test_a_window_that_is_over_takes_no_joiner(windows):
    first, _ = windows.ask(ask("stop", "a"), 0)
    second, _ = windows.ask(ask("quit", "ab"), 15)
    assert second is not first and second.due == 30 and first.plan.action == "stop"


@pytest.mark.parametrize(
    ("first", "second", "action", "force", "news"),
    [
        (("stop", False), ("quit", False), "quit", False, True),
        (("stop", True), ("quit", False), "quit", False, True),
        (("quit", False), ("stop", True), "quit", False, False),
        (("stop", False), ("stop", True), "stop", True, True),
        (("stop", True), ("stop", False), "stop", True, False),
    ],
)
def test_joiners_merge(windows, first, second, action, force, news):
    request, _ = windows.ask(ask(first[0], "a", "one", first[1]), 0)
    assert windows.ask(ask(second[0], "a", "two", second[1]), 1) == (request, news)
    assert (request.plan.action, request.plan.force, request.due) == (action, force, 15)


@pytest.mark.parametrize("kept_from", "axby")
def test_a_keep_reaches_across_a_bridge_from_any_agent(windows, kept_from):
    early, _ = windows.ask(ask("quit", "ax"), 0)
    late, _ = windows.ask(ask("quit", "by"), 5)
    apart, _ = windows.ask(ask("quit", "z"), 5)
    assert windows.ask(ask("quit", "ab"), 6)[0] is late
    assert set(windows.keep(kept_from, 7)) == {early, late}
    assert windows.expire(99) == [apart]


def test_too_many_requesters_are_refused_and_change_nothing(windows):
    for number in range(256):
        request, _ = windows.ask(ask("stop", "a", f"timer {number}"), 0)
    with pytest.raises(OverflowError, match="256 requesters"):
        windows.ask(ask("quit", "a", "one more"), 0)
    assert request.plan.action == "stop" and len(request.asks) == 256
    assert windows.ask(ask("stop", "a", "timer 0"), 0) == (request, False)


def test_nothing_is_left_once_a_request_is_forgotten(windows):
    request, _ = windows.ask(ask("quit", "a"), 0)
    assert windows.next_due() == 15
    windows.keep("a", 1)
    windows.forget(600.9)
    assert windows.requests[request.id].status is Status.KEPT_BY_USER and windows.next_due() == 601
    windows.forget(601)
    assert not any(each for each in vars(windows).values() if hasattr(each, "__len__"))
