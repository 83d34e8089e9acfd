"""The ladder as a pure machine, under any order of events."""

from hypothesis import given, settings
from hypothesis import strategies as st

from exeunt._keeper import ladder
from exeunt._keeper.ladder import DONE, KILL, LEADER, NESTED, NEVER, READERS, REST, Ladder

ORDER = [ladder.RUNNING, ladder.EOF, ladder.LINGER, LEADER, REST, READERS, NESTED, KILL, DONE]
waits = st.sampled_from([0, 0.01, 0.5, 2, 5])
plans = st.fixed_dictionaries(
    {
        "eof": waits,
        "grace": waits,
        "linger": waits,
        "whole_tree": st.booleans(),
        "resend": st.sampled_from([None, 0.3]),
    }
)
names = st.sampled_from(["stop", "within", "hurry", "force", "leader_ended", "died", "finish"])
histories = st.lists(st.tuples(waits, names, waits), min_size=1, max_size=8)
quick = settings(derandomize=True, deadline=None, max_examples=400, database=None)


def play(plan, history):
    """Run `history`, then let the clock run out. Returns timed actions and timed events."""
    machine, now, actions, events = Ladder(**plan), 0.0, [], []

    def run_until(end):
        while machine.wake_at <= end and machine.wake_at != NEVER:
            at = max(machine.wake_at, now)
            actions.extend((at, action) for action in machine.due(at))
            assert len(actions) < 1000

    for pause, name, within in history:
        if pause:  # else the keeper hears both events in one turn, and acts after both
            run_until(now + pause)
        now += pause
        events.append((now, name, within))
        if name == "within":
            machine.stop(now, within)
        elif name == "finish":
            actions += [(now, DONE)] * (machine.phase != DONE)
            machine.finish()
        else:
            getattr(machine, "process_ended" if name == "died" else name)(now)
    run_until(NEVER)
    return machine, actions, events


@quick
@given(plans, histories)
def test_every_stop_is_bounded(plan, history):
    machine, actions, events = play(plan, history)
    total = plan["eof"] + plan["linger"] + plan["grace"]
    killed_at = min((at for at, action in actions if action in (KILL, DONE)), default=NEVER)
    for at, name, within in events:
        limit = {"died": NEVER, "force": 0, "finish": 0, "hurry": plan["grace"]}.get(name, total)
        assert killed_at <= at + (min(within, total) if name == "within" else limit) + 1e-9
    if killed_at != NEVER:
        assert machine.phase == DONE
        assert actions[-1][0] <= killed_at + ladder.KILL_MARGIN + 1e-9


@quick
@given(plans, histories)
def test_steps_come_in_order_and_there_is_one_outcome(plan, history):
    _, actions, events = play(plan, history)
    steps = [action for _, action in actions if action in ORDER]
    assert steps == sorted(steps, key=ORDER.index)
    assert all(steps.count(step) <= 1 for step in (LEADER, REST, READERS, DONE))
    if any(name != "died" for _, name, _ in events):
        assert actions[-1][1] == DONE
    if KILL in steps and all(name != "force" for _, name, _ in events):
        assert {REST, READERS, NESTED} <= set(steps), "everything is asked before it is killed"


@quick
@given(plans, histories)
def test_nothing_is_killed_early_unless_asked(plan, history):
    history = [step for step in history if step[1] not in ("force", "within")]
    _, actions, _ = play(plan, history)
    first = {action: at for at, action in reversed(actions)}
    if KILL in first:
        assert abs(first[KILL] - first.get(LEADER, first[REST]) - plan["grace"]) < 1e-9


def timeline(*history, **changes):
    plan = {"eof": 5, "grace": 10, "linger": 2, "whole_tree": False, "resend": None} | changes
    _, actions, _ = play(plan, history)
    return {action: at for at, action in reversed(actions)}


def test_the_default_climb():
    steps = timeline((0, "stop", 0))
    assert steps == {LEADER: 5, REST: 10, READERS: 12, NESTED: 13.5, KILL: 15, DONE: 17}


def test_the_rest_is_signalled_as_soon_as_the_leader_has_gone():
    assert timeline((0, "stop", 0), (6, "leader_ended", 0))[REST] == 6


def test_a_leader_that_ends_on_eof_is_never_signalled_and_leftovers_linger():
    steps = timeline((0, "stop", 0), (1, "leader_ended", 0))
    assert (LEADER in steps, steps[REST]) == (False, 3)


def test_a_stop_does_not_cut_the_linger_but_a_timeout_does():
    assert timeline((0, "leader_ended", 0), (1, "stop", 0))[REST] == 2
    assert timeline((0, "leader_ended", 0), (1, "hurry", 0))[REST] == 1


def test_a_graceful_stop_does_not_soften_a_force_heard_in_the_same_turn():
    assert timeline((0, "force", 0), (0, "stop", 0))[KILL] == 0


def test_tree_scope_signals_all_at_once():
    steps = timeline((0, "stop", 0), whole_tree=True)
    assert steps[LEADER] == steps[REST] == 5


def test_a_short_deadline_still_leaves_time_for_the_signal():
    steps = timeline((0, "within", 2))
    assert (steps[LEADER], steps[KILL]) == (1, 2)


def test_the_signal_is_resent_only_on_request():
    assert timeline((0, "stop", 0), resend=1)[ladder.RESEND] == 6
    assert ladder.RESEND not in timeline((0, "stop", 0))


def test_a_deadline_leaves_alone_a_plan_that_fits():
    steps = timeline((0, "within", 30), eof=20, grace=2)
    assert (steps[LEADER], steps[KILL]) == (20, 22)
