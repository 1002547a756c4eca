"""The tool host: the process that imports a harness and runs its tools and hooks for the node.

See docs/internals/protocols.md.
"""
