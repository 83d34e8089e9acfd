"""Exits

Find out how a program ended, why, and whether starting it again can help.
"""
