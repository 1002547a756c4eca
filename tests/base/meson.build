test('base', executable('base_test',
  'cron_test.cc',
  'host_program_test.cc',
  'json_text_test.cc',
  'quantities_test.cc',
  'text_test.cc',
  'thread_pool_test.cc',
  dependencies: [base_json, base_async, cron, gtest], override_options: unoptimised))
