subdir('protocol')

# What both the supervisor and splox-jail use.
jail_shared = declare_dependency(sources: proto_headers, dependencies: base,
  link_with: [jail_frames, jail_tree, static_library('jail_shared', proto_headers,
    'loop_device.cc',
    'mount_api.cc',
    'own_root.cc',
    'pool_trim.cc',
    'process_table.cc',
    'process_tree.cc',
    'host/cgroups.cc',
    dependencies: base)])

# The supervisor's handle on a sandbox.
jail = declare_dependency(dependencies: [jail_shared, base_async, protobuf],
  link_with: static_library('jail_host', proto_headers,
    'host/command.cc',
    'host/filter.cc',
    'host/frame_stream.cc',
    'host/guard_process.cc',
    'host/id_ranges.cc',
    'host/jail.cc',
    'host/jailer.cc',
    'host/limit_watch.cc',
    'host/link_seal.cc',
    'host/pipe_reader.cc',
    'host/leftovers.cc',
    'host/scope.cc',
    'host/shortfall.cc',
    'host/veth.cc',
    dependencies: [base, dependency('libseccomp'), dependency('libnl-route-3.0')]))

# The launcher and the disk guard. They are part of splox-jail, which is static so that it runs in
# any image.
jail_static_libraries = []
foreach name : ['protobuf-lite', 'kj', 'libcap', 'libnl-3.0']
  jail_static_libraries += dependency(name, static: true)
endforeach

jail_launcher = declare_dependency(dependencies: [jail_shared, jail_static_libraries],
  link_with: static_library('jail_launcher', proto_headers,
    'subcommands.cc',
    'guard/ballast.cc',
    'guard/guard.cc',
    'guard/guarded_disk.cc',
    'setup/cgroups.cc',
    'setup/dev.cc',
    'setup/disk_reserve.cc',
    'setup/launcher.cc',
    'setup/namespaces.cc',
    'setup/network.cc',
    'setup/private_copy.cc',
    'setup/privileges.cc',
    'setup/proc.cc',
    'setup/root.cc',
    'setup/second_home.cc',
    'setup/sys.cc',
    'setup/targets.cc',
    dependencies: [base, jail_static_libraries]))
