test('jail', executable('jail_test', 'capture_test.cc', 'sessions/backlog_test.cc',
  'tools/files_test.cc', 'tree/receiver_test.cc', dependencies: [jail_inside, gtest]))
