test('rpc', executable('rpc_test',
  'asio_bridge_test.cc',
  'run_event_test.cc',
  cpp_args: '-DSPLOX_NODE_SCHEMA="@0@"'.format(meson.project_source_root() / 'rpc/node.capnp'),
  dependencies: [rpc, asio_bridge, gtest], override_options: unoptimised))
