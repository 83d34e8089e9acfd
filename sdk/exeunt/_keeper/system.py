"""The adapter for this POSIX system."""

from . import linux as system

__all__ = ["system"]
