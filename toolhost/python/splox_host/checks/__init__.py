"""The tool host's side of `harness check` and `harness eval`."""
