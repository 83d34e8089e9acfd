"""Ctrl-C

In your own program, the first press cancels, the second quits, and neither strands a lock unseen.
"""
