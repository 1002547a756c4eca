test('jail', executable('jail_test',
  'tree/receiver_test.cc',
  dependencies: [jail, gtest], override_options: unoptimised))
