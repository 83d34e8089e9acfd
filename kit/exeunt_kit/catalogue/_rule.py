"""The shape of a rule."""

from dataclasses import dataclass

from ..verdicts import Level


@dataclass(frozen=True)
class Rule:
    """One promise that segments assert. Pass your own to `@segment(rule=...)`.

    Attributes:
        id: A short name, with hyphens.
        sentence: What must happen. It is printed when a segment fails.
        level: What breaking it means to `exeunt check`: failure, a warning, or a note.
        advice: What to try, for a failure that brings no advice of its own.
        kinds: For a conformance rule, the kinds of program that it concerns.
        basis: For a conformance rule, the specification behind it, or that it is our policy.
    """

    id: str
    sentence: str
    level: Level = "must"
    advice: str = ""
    kinds: tuple[str, ...] = ()
    basis: str = ""
