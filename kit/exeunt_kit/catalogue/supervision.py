"""Rules for a supervisor that shuts its agents down."""

from ._rule import Rule

RULES = (
    Rule(
        "quit-ends-one-agent",
        "A quit ends and removes one agent, tells subscribers, and spares its siblings and any"
        " group that is not empty.",
    ),
    Rule(
        "one-teardown",
        "Stop, quit and close run the same teardown, which neither a failing step nor a"
        " departing caller cuts short.",
    ),
    Rule(
        "quit-reports-the-truth",
        "A quit's summary counts what was really released and stopped, and names survivors and"
        " what was left on purpose.",
    ),
    Rule(
        "claims-match-by-identity",
        "A claim or a schedule belongs to an agent by uid where both have one, and otherwise by"
        " name.",
    ),
    Rule(
        "second-quit-changes-nothing",
        "A quit for an agent that is on its way out answers already_quitting, even in a race.",
    ),
    Rule(
        "self-quit-needs-the-user",
        "An agent may quit itself directly only by quoting the user's instruction from an"
        " untainted turn that the user began.",
    ),
    Rule(
        "self-quit-waits-for-the-turn",
        "An agent's own quit takes effect when its turn ends, or after 30 s; the user's takes"
        " effect now.",
    ),
    Rule(
        "outside-shutdown-waits",
        "A shutdown that the user did not ask for stays pending for 15 s, under a notice of who"
        " asked, why, and until when.",
    ),
    Rule(
        "keep-or-expiry-never-both",
        "Either the user keeps the agents running or the window expires and the action runs"
        " once, never both.",
    ),
    Rule(
        "requests-join",
        "Overlapping requests share one id, deadline and window, and none of them can get"
        " around a keep.",
    ),
    Rule(
        "stronger-action-wins",
        "Among joined requests the strongest action runs, and nobody is told of a shutdown that"
        " did not happen.",
    ),
    Rule(
        "every-requester-is-audited",
        "Each requester gets one record in a versioned, append-only log, whatever the outcome.",
    ),
    Rule(
        "remote-requests-are-proxied",
        "A request for another supervisor's agent opens its window there, over a local socket"
        " whose key is never exposed.",
    ),
)
