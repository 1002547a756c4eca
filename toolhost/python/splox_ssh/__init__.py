"""Implements the compute tools on an SSH host.

This code runs in the *relay*, a sandbox that holds the connection. See
supervisor/tools/ssh/relay.h.
"""
