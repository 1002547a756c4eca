test('bench', executable('bench_test',
  'bench_test.cc',
  dependencies: [bench, capnp, gtest], override_options: unoptimised))
