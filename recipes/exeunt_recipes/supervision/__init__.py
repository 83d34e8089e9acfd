"""Supervised shutdown

Run several agents, and let none of them end behind the user's back.
"""
