"""Where a turn came from, and whether that lets its agent quit itself."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum

# A word, with any inner apostrophes and hyphens, or else one mark of punctuation.
_TOKEN = re.compile(r"\w+(?:['\u2019-]\w+)*|\S")


class Origin(StrEnum):
    """The path that delivered a message. What the message says of itself counts for nothing."""

    USER = "user"
    AUTOMATED = "automated"
    SYSTEM = "system"


class Refusal(StrEnum):
    """Why an agent may not quit itself unasked, in the order of the checks."""

    TURN_ORIGIN_UNKNOWN = "turn_origin_unknown"
    NOT_USER_TURN = "not_user_turn"
    TURN_TAINTED = "turn_tainted"
    USER_INSTRUCTION_MISMATCH = "user_instruction_mismatch"


@dataclass(frozen=True)
class Provenance:
    """A turn's opening message, its origin, and whether any other input has followed it."""

    message: str
    origin: Origin | None
    tainted: bool = False


def check_self_quit(turn: Provenance | None, quote: str) -> Refusal | None:
    """Return the first reason to refuse, or None if the user's own words ask for the quit."""
    if turn is None or turn.origin is None:
        return Refusal.TURN_ORIGIN_UNKNOWN
    if turn.origin != Origin.USER:
        return Refusal.NOT_USER_TURN
    if turn.tainted:
        return Refusal.TURN_TAINTED
    if not any(map(str.isalnum, quote)) or _words(quote) not in _words(turn.message):
        return Refusal.USER_INSTRUCTION_MISMATCH
    return None


def _words(text: str) -> str:
    """Put one space around every token, so that a substring is a run of whole words."""
    text = unicodedata.normalize("NFC", text.casefold())
    # To `re` a combining mark, such as a Hindi vowel sign, is no part of a word.
    marks = {ord(c): f"_{ord(c)}_" for c in set(text) if unicodedata.category(c)[0] == "M"}
    return f" {' '.join(_TOKEN.findall(text.translate(marks)))} "
