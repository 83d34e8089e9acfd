"""The wire

Talk JSON-RPC to a child over stdio, and tell a failed call from a failed process.
"""
