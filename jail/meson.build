protoc = find_program('protoc')
protobuf = dependency('protobuf-lite')
kj_async = dependency('kj-async')

proto_sources = []
proto_headers = []
foreach name : ['launch', 'frames']
  generated = custom_target(name + '_proto',
    input: name + '.proto',
    output: [name + '.pb.h', name + '.pb.cc'],
    command: [protoc, '--proto_path=@SOURCE_ROOT@', '--cpp_out=@BUILD_ROOT@', '@INPUT@'])
  proto_headers += generated[0]
  proto_sources += generated[1]
endforeach

# Apart from the next, so that the CLI, which uses that, needs no protobuf.
jail_messages = static_library('jail_messages', proto_sources, proto_headers, 'symptoms.cc',
  'host/cgroups.cc', 'pool_trim.cc',
  include_directories: root)

# What both sides of the wall use.
jail_shared = static_library('jail_shared', proto_headers,
  'check.cc', 'descriptors.cc', 'exec_prelude.cc', 'framing.cc', 'host_root.cc', 'loop_device.cc',
  'mount_api.cc', 'process_table.cc', 'process_tree.cc', 'text.cc',
  'tree/place.cc', 'tree/receiver.cc', 'tree/records.cc', 'tree/sender.cc', 'own_root.cc',
  'tree/unnamed_file.cc',
  include_directories: root)

jail = declare_dependency(
  link_with: [
    static_library('jail_host', proto_headers,
      'host/guard_process.cc', 'host/command.cc', 'host/event_loop.cc', 'host/filter.cc',
      'host/frame_stream.cc', 'host/host_process.cc', 'host/id_ranges.cc', 'host/jail.cc',
      'host/jailer.cc', 'host/limit_watch.cc', 'host/pipe_reader.cc',
      'host/remains.cc', 'host/scope.cc', 'host/shortfall.cc', 'host/veth.cc',
      'host/turn_timer.cc', 'host/link_seal.cc',
      include_directories: root,
      dependencies: [dependency('libseccomp'), dependency('libnl-route-3.0')]),
    jail_shared, jail_messages],
  sources: proto_headers, include_directories: root, dependencies: [protobuf, kj_async, threads])

# The launcher and pid 1. Everything is static, so that it runs in any image.
jail_inside_libraries = []
foreach name : ['protobuf-lite', 'kj', 'libcap', 'libnl-3.0']
  jail_inside_libraries += dependency(name, static: true)
endforeach

jail_inside = declare_dependency(
  link_with: [
    static_library('jail_guard', proto_headers,
      'guard/ballast.cc', 'guard/guard.cc', 'guard/guarded_disk.cc', include_directories: root),
    static_library('jail_inside', proto_headers,
      'init/capture.cc', 'init/children.cc', 'init/init.cc', 'init/listeners.cc',
      'init/output_pipe.cc',
      'init/spawn.cc', 'init/terminal.cc', 'init/worker.cc',
      'sessions/backlog.cc', 'sessions/dialects.cc', 'sessions/interpreter.cc', 'sessions/job.cc',
      'sessions/job_tools.cc', 'sessions/registry.cc',
      'setup/cgroups.cc', 'setup/dev.cc', 'setup/launcher.cc', 'setup/namespaces.cc',
      'setup/network.cc', 'setup/privileges.cc', 'setup/proc.cc', 'setup/root.cc',
      'setup/targets.cc', 'setup/second_home.cc',
      'tools/files/diff.cc', 'tools/files/edit.cc', 'tools/files/encoding.cc',
      'tools/files/lines.cc', 'tools/files/mismatch.cc', 'tools/files/page.cc',
      'tools/files/read_file.cc', 'tools/files/regular_file.cc', 'tools/files/replacement.cc',
      'tools/files/write_file.cc',
      'tools/search/findings.cc', 'tools/search/glob.cc', 'tools/search/glob_pattern.cc',
      'tools/search/grep.cc', 'tools/search/search.cc',
      'tools/repo/changing.cc', 'tools/repo/checkout.cc', 'tools/repo/exchanging.cc',
      'tools/repo/reading.cc',
      'tools/copy.cc', 'chores.cc',
      'tools/file_use/entries.cc', 'tools/file_use/file_use.cc', 'tools/file_use/watch.cc',
      'tools/call.cc', 'tools/table.cc',
      'sessions/prompt.cc', 'sessions/series.cc', 'sessions/shell_tool.cc',
      'sessions/terminal_session.cc',
      'tools/files/image.cc', 'tools/files/indentation.cc', 'tools/files/loose_edit.cc',
      'tools/files/loose_match.cc', 'setup/disk_reserve.cc',
      'tools/files/in_place.cc', 'tools/files/rewrite.cc',
      'sudo/accounts.cc', 'sudo/keeper.cc', 'sudo/options.cc', 'sudo/relay.cc', 'sudo/request.cc',
      'sudo/sudo.cc',
      include_directories: root, dependencies: [jail_inside_libraries, json]),
    jail_shared, jail_messages],
  sources: proto_headers, include_directories: root, dependencies: jail_inside_libraries)
