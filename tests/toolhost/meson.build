test('toolhost', executable('toolhost_test', 'json_text_test.cc',
  dependencies: [toolhost, gtest], override_options: ['optimization=0']))
