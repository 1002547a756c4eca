test('cli', executable('cli_test',
  'command_line_test.cc',
  'run_view_test.cc',
  'terminal_test.cc',
  dependencies: [cli, capnp, gtest], override_options: unoptimised))
