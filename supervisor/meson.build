supervisor_dependencies = [images, toolhost, rpc, tls, capnp, dependency('sqlite3')]
supervisor = declare_dependency(
  link_with: static_library('supervisor',
    'config/clients.cc', 'config/load.cc', 'config/mcp.cc', 'config/operator_files.cc',
    'config/providers.cc', 'config/setting.cc',
    'git/address.cc', 'git/exchange.cc', 'git/host_git.cc', 'git/mirrors.cc', 'git/remote.cc',
    'audit_entry.cc', 'lifecycle.cc', 'names.cc', 'node.cc', 'secrets.cc',
    'clients/acceptor.cc', 'clients/client.cc', 'clients/metered_stream.cc',
    'clients/node_socket.cc', 'clients/sessions.cc', 'clients/tls_listener.cc',
    'runs/approvals.cc', 'runs/engine.cc', 'runs/event_log.cc', 'runs/run.cc', 'runs/runs.cc',
    'runs/harness.cc',
    'sandboxes/capacity.cc', 'sandboxes/environment.cc', 'sandboxes/grants.cc',
    'sandboxes/idle_watch.cc', 'sandboxes/pool.cc', 'sandboxes/sandbox.cc',
    'sandboxes/sandboxes.cc', 'sandboxes/shortfalls.cc', 'sandboxes/site.cc', 'sandboxes/spec.cc',
    'servers/audited.cc', 'servers/byte_streams.cc', 'servers/import_socket.cc',
    'servers/journal_server.cc', 'servers/mcp_server.cc', 'servers/node_server.cc',
    'servers/node_status.cc', 'servers/process_server.cc', 'servers/run_info.cc',
    'servers/run_server.cc', 'servers/sandbox_server.cc',
    'store/artifacts.cc', 'store/database.cc', 'store/ledger.cc', 'store/retention.cc',
    'store/space.cc', 'store/store.cc',
    'tools/arguments.cc', 'tools/catalog.cc', 'tools/compute_download.cc', 'tools/compute_exec.cc',
    'tools/dispatch.cc', 'tools/worker_tool.cc',
    dependencies: [supervisor_dependencies, dependency('tomlplusplus')]),
  dependencies: supervisor_dependencies)

subdir('cli')
