"""Conformance

The rules that `exeunt check` holds any program to, why each matters, and how to keep it.
"""
