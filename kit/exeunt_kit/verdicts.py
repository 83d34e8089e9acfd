"""How a segment can come out, and what it raises to say so."""

from typing import Literal

Level = Literal["must", "should", "info"]
Verdict = Literal["pass", "fail", "blocked", "expected", "not-applicable", "untested"]


class Violation(AssertionError):
    """A failure in the reader's terms: what was seen, what was done, and what to try."""

    def __init__(self, saw: str, *, did: str = "", advice: str = "") -> None:
        super().__init__(saw)
        self.did = did
        self.advice = advice


class Ruling(BaseException):
    """Ends a segment with a verdict other than pass or fail. Its argument is the reason.

    It is no Exception, so that code under test cannot swallow it by accident.
    """

    verdict: Verdict


class NotApplicable(Ruling):
    """The rule does not concern this platform or this subject."""

    verdict = "not-applicable"


class Untested(Ruling):
    """The rule could not be put to the test. A run with one of these does not succeed."""

    verdict = "untested"


class Expected(Ruling):
    """The rule was broken, as it was known to be."""

    verdict = "expected"


class TimeLimit(BaseException):
    """A segment ran out of time. It is no TimeoutError, which the segment might be expecting."""
