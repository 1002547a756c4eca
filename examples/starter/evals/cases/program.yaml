# A case of scripted messages and assertions: splox-node harness eval .
defaults: {trials: 1, timeout: 300s}

scenarios:
  - id: runs-what-it-writes
    user: Write ~/answer.py, which prints 6 times 7, and run it.
    expect:
      - tool_called: {name: compute_exec}
      - hook_called: {name: tools.before}
      - final_answer_contains: "42"
      - no_error: true
