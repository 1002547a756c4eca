test('rpc', executable('rpc_test',
  'asio_bridge_test.cc',
  dependencies: [rpc, asio_bridge, gtest], override_options: unoptimised))
