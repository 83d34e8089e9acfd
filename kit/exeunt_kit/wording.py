"""How a result is put into words, for pytest and the console alike."""

import exeunt

from .report import Result, word_for

IN_FULL = ("fail", "untested", "warn", "note")  # the words that one line is not enough for
_INDENT = " " * 6


def failure_text(result: Result) -> str:
    """Return the rule, then what was done, what was seen, what to try, and how to repeat it."""
    word = word_for(result).upper()
    subject = (
        f"{result.rule} ({result.level})   {result.requirement}" if result.rule else result.title
    )
    where = f"{result.recipe} [{result.variant}]" if result.variant else result.recipe
    lines = [f"{word:<4}  {exeunt.printable(subject)}"]
    for label, text in (
        ("in", f"{where}: {result.title}" if result.rule else where),
        ("did", result.did),
        ("saw", result.saw),
        ("try", result.advice),
        ("again", result.again),
    ):
        for line in text.split("\n") if text else ():
            lines.append(f"{_INDENT}{label:<10}{exeunt.printable(line)}".rstrip())
            label = ""
    return "\n".join(lines)
