test('guest', executable('guest_test',
  'capture_test.cc',
  'sessions/backlog_test.cc',
  'tools/files_test.cc',
  dependencies: [guest, gtest], override_options: unoptimised))
