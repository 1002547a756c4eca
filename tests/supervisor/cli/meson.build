test('cli', executable('cli_test',
  'bench_test.cc', 'command_line_test.cc', 'quantities_test.cc', 'run_view_test.cc',
  'terminal_test.cc',
  dependencies: [cli, capnp, gtest], override_options: ['optimization=0']))
