fuzz_options = fuzzing ? [] : ['optimization=0']

# The whole gateway takes minutes to compile for libFuzzer. The ordinary build has it already.
fuzzed_gateway = files(
  '../../gateway/http/connections.cc',
  '../../gateway/http/encodings.cc', '../../gateway/http/exchange.cc',
  '../../gateway/http/messages.cc', '../../gateway/http/pump.cc', '../../gateway/http/stream.cc',
  '../../gateway/http/substitution.cc', '../../gateway/http/tls.cc',
  '../../gateway/e2b/sandboxes.cc', '../../gateway/egress/upstream.cc')
connection_dependencies = fuzzing ? gateway_dependencies : gateway
connection = declare_dependency(dependencies: connection_dependencies,
  # Those files also hold code that no target reaches, and that needs the rest of the gateway.
  link_args: fuzzing ? ['-no-pie', '-Wl,--unresolved-symbols=ignore-in-object-files'] : [],
  link_with: static_library('fuzz_connection', 'connection.cc', fuzzing ? fuzzed_gateway : [],
    dependencies: connection_dependencies, override_options: fuzz_options))

fuzz_targets = {
  'pid1_frames': jail,
  'tool_host_frames': toolhost,
  'tree_records': jail,
  # The one file, since the rest of the loop takes minutes to compile.
  'sse': declare_dependency(sources: files('../../loop/http/sse.cc')),
  'multipart': declare_dependency(dependencies: connection,
    sources: fuzzing ? files('../../gateway/e2b/multipart.cc') : []),
  'connect': declare_dependency(dependencies: connection,
    sources: fuzzing ? files('../../gateway/e2b/connect.cc') : []),
  'proxy_messages': connection,
  'resolvers': declare_dependency(sources: files('../../gateway/egress/resolvers.cc')),
  'cron': declare_dependency(dependencies: [cron, dependency('kj')]),
}

fuzz_driver = static_library('fuzz_driver', 'target.cc', fuzzing ? [] : 'replay.cc',
  include_directories: root, override_options: fuzz_options)

foreach name, parser : fuzz_targets
  fuzzer = executable(name, name + '.cc',
    include_directories: root, dependencies: parser, link_whole: fuzz_driver,
    link_args: fuzzing ? '-fsanitize=fuzzer' : [], override_options: fuzz_options)
  if not fuzzing
    test('seeds of ' + name, fuzzer, args: meson.current_source_dir() / 'seeds' / name,
      env: {'TMPDIR': '/dev/shm'})
  endif
endforeach
