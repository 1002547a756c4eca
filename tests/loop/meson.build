test('loop', executable('loop_test',
  'answer_schema_test.cc',
  'history_test.cc',
  'memory_test.cc',
  'openai_chat_stream_test.cc',
  'refusals_test.cc',
  'sse_test.cc',
  'tool_schema_test.cc',
  dependencies: [loop, gtest], override_options: unoptimised))
