"""`exeunt run`. It reads its own arguments, as importing argparse would double its start-up."""

import sys

import exeunt

from . import COMMANDS, USAGE_ERROR

HELP = f"""usage: exeunt run [--timeout S] [--grace S] -- COMMAND [ARGUMENT...]

{COMMANDS["run"]}

options:
  --timeout S  stop the command and all its descendants after S seconds
  --grace S    seconds from SIGTERM to SIGKILL (default: 10)

It ends as the command did, or exits 124 after a timeout, 125 if the status was lost,
126 if the command cannot be executed and 127 if it was not found."""


def main(argv: list[str]) -> int:
    options: dict[str, float] = {}
    words = list(argv)
    while words and words[0].startswith("-") and (word := words.pop(0)) != "--":
        if word in ("-h", "--help"):
            print(HELP)
            return 0
        name, equals, value = word.partition("=")
        if name not in ("--timeout", "--grace"):
            return _refuse(f"unknown option {name!r}; the options are --timeout and --grace")
        if not equals and words:
            value = words.pop(0)
        if not (value.replace(".", "", 1).isdecimal() and len(value) < 20):
            return _refuse(f"{name} takes a number of seconds, such as 2.5, not {value!r}")
        options[name[2:]] = float(value)
    if options.get("timeout") == 0:
        return _refuse("--timeout must be more than 0; leave it out for no limit")
    if not words or not words[0]:
        return _refuse("give a command, as in: exeunt run -- sleep 1")
    exeunt.wrap(words, **options)


def _refuse(message: str) -> int:
    print(f"exeunt run: {message}", file=sys.stderr)
    return USAGE_ERROR
