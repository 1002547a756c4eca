"""The tool host: imports a harness and answers for it. See docs/internals/protocols.md."""
