supervisor_dependencies = [images, toolhost, rpc, capnp, dependency('sqlite3')]
supervisor = declare_dependency(
  link_with: static_library('supervisor',
    'config.cc', 'lifecycle.cc', 'names.cc', 'node.cc', 'secrets.cc',
    'git/address.cc', 'git/exchange.cc', 'git/host_git.cc', 'git/mirrors.cc', 'git/remote.cc',
    'runs/approvals.cc', 'runs/engine.cc', 'runs/event_log.cc', 'runs/run.cc', 'runs/runs.cc',
    'runs/harness.cc',
    'sandboxes/environment.cc', 'sandboxes/pool.cc', 'sandboxes/sandbox.cc',
    'sandboxes/sandboxes.cc', 'sandboxes/shortfalls.cc', 'sandboxes/site.cc', 'sandboxes/spec.cc',
    'servers/acceptor.cc', 'servers/byte_streams.cc',
    'servers/import_socket.cc', 'servers/node_server.cc', 'servers/node_socket.cc',
    'servers/process_server.cc', 'servers/run_server.cc', 'servers/sandbox_server.cc',
    'servers/journal_server.cc', 'servers/mcp_server.cc', 'servers/run_info.cc',
    'store/artifacts.cc', 'store/database.cc', 'store/store.cc', 'tools/compute_download.cc',
    'tools/arguments.cc', 'tools/catalog.cc', 'tools/compute_exec.cc', 'tools/dispatch.cc',
    'tools/worker_tool.cc',
    dependencies: [supervisor_dependencies, dependency('tomlplusplus')]),
  dependencies: supervisor_dependencies)

subdir('cli')
