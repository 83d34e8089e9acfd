"""Rules that `exeunt check` holds any program to."""

from ._rule import Rule

RULES = (
    Rule(
        "ends-on-stop-signal",
        "Its stop signal, sent to the leader, ends it in time and with an accepted status.",
    ),
    Rule(
        "leaves-nothing",
        "After an orderly end, no descendant is left.",
    ),
    Rule(
        "ends-on-ctrl-c",
        "One Ctrl-C at a terminal ends it.",
    ),
    Rule(
        "ends-quietly",
        "An orderly end brings no crash and no traceback.",
        "should",
    ),
    Rule(
        "honours-exit-table",
        "Each exit that it declares can be provoked as declared, and comes with evidence on"
        " stderr.",
    ),
    Rule(
        "ends-on-eof",
        "It ends when its stdin closes, also after it has done some work.",
    ),
    Rule(
        "ends-when-client-dies",
        "It ends when both its stdin and its stdout are gone.",
    ),
    Rule(
        "ends-on-broken-stdout",
        "It ends once a write to stdout has failed.",
        "should",
    ),
    Rule(
        "lsp-exit-codes",
        "It exits 0 on `exit` after `shutdown`, and 1 on `exit` alone.",
    ),
    Rule(
        "frees-its-port",
        "Its port is free once it has ended.",
    ),
    Rule(
        "finishes-in-flight",
        "A request that is under way is answered before it ends.",
        "should",
    ),
    Rule(
        "interrupt-stops-a-shell-loop",
        "On Ctrl-C it dies of SIGINT, so that a shell loop around it stops too.",
        "should",
    ),
    Rule(
        "forwards-term",
        "A SIGTERM to the wrapper reaches its child, whose cleanup it waits for.",
    ),
    Rule(
        "forwards-int-and-hup",
        "A SIGINT or SIGHUP to the wrapper reaches its child, whose cleanup it waits for.",
        "should",
    ),
    Rule(
        "passes-status",
        "It reports its child's exit code, and its child's fatal signal as that signal or"
        " 128+N.",
    ),
    Rule(
        "passes-eof",
        "Closing the wrapper's stdin closes its child's.",
    ),
    Rule(
        "survivors-of-sigkill",
        "Nothing lives on when the leader is killed outright.",
        "info",
    ),
)
