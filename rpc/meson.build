capnp_tool = find_program('capnp')
capnp = dependency('capnp-rpc')

schema_sources = []
schema_headers = []
foreach name : ['node', 'engine', 'gateway']
  generated = custom_target(name + '_capnp',
    input: name + '.capnp',
    output: [name + '.capnp.h', name + '.capnp.c++'],
    depend_files: 'node.capnp',
    command: [capnp_tool, 'compile', '--src-prefix=@CURRENT_SOURCE_DIR@', '-oc++:@OUTDIR@', '@INPUT@'])
  schema_headers += generated[0]
  schema_sources += generated[1]
endforeach

rpc_library = static_library('rpc', schema_sources, schema_headers,
  'direct_pipe.cc', 'local_socket.cc', 'sink_writer.cc',
  include_directories: root, dependencies: capnp.partial_dependency(compile_args: true))

run_event_library = static_library('run_event', 'run_event.cc', 'spending.cc',
  dependencies: base_json)

# Without Cap'n Proto's libraries, so that each program chooses static or shared ones.
rpc = declare_dependency(link_with: [rpc_library, run_event_library], sources: schema_headers,
  dependencies: base)

tls_libraries = [dependency('kj-tls'), dependency('openssl')]
tls = declare_dependency(dependencies: tls_libraries,
  link_with: static_library('tls', 'authority.cc', 'tls.cc',
    include_directories: root, dependencies: tls_libraries))

asio = [dependency('boost', version: '>=1.81'), threads]
asio_bridge = declare_dependency(dependencies: [asio, capnp],
  # g++ 12 misjudges Asio's coroutine frames when it inlines only one of their new and delete.
  compile_args: '-Wno-mismatched-new-delete',
  link_with: static_library('asio_bridge', 'asio_bridge.cc', 'child_main.cc', schema_headers,
    include_directories: root, link_with: rpc_library, dependencies: [asio, capnp]))

install_data('node.capnp', install_dir: get_option('datadir') / 'splox-node')
