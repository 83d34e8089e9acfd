"""Help with a name that is nearly right."""

import difflib
from collections.abc import Iterable


def nearest(word: str, known: Iterable[str]) -> str:
    """Return "did you mean ...?", or the choices where none is close."""
    choices = {choice.lower(): choice for choice in known}
    shuffled = [choice for choice in choices if sorted(choice) == sorted(word.lower())]
    if close := shuffled or difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {choices[close[0]]}?"
    return f"the choices are {', '.join(choices.values())}"
