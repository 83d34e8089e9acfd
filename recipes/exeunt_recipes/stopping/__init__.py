"""Stopping

End a program and all that it started: politely first, by a deadline, and even if you die.
"""
