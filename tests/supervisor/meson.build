test('supervisor', executable('supervisor_test',
  'arguments_test.cc',
  'old_chats_test.cc',
  'spec_fields_test.cc',
  'time_limit_test.cc',
  'git/remote_test.cc',
  'network/policy_test.cc',
  dependencies: [supervisor, gtest], override_options: unoptimised))
