cli_library = static_library('cli',
  'command.cc', 'command_line.cc', 'connection.cc', 'failure.cc',
  'host_process.cc', 'locations.cc', 'node_start.cc', 'reports.cc', 'run_view.cc', 'sandbox_choice.cc',
  'entry.cc', 'run_request.cc', 'commands/chat.cc',
  'bench/loop_probes.cc', 'bench/mock_model.cc',
  'follow.cc', 'commands/runs.cc',
  'standard_streams.cc', 'terminal.cc',
  'bench/footprint.cc', 'bench/node_probes.cc', 'bench/peer_probes.cc', 'bench/report.cc',
  'bench/rig.cc', 'bench/rows.cc', 'bench/timing.cc',
  'bench/workloads.cc', 'commands/artifact.cc', 'commands/cp.cc',
  'commands/agent.cc',
  'commands/bench.cc', 'commands/commands.cc', 'commands/exec.cc', 'commands/harness.cc',
  'commands/node.cc', 'commands/run.cc', 'commands/sandbox.cc', 'commands/tools.cc',
  'streams/async_stream.cc', 'streams/progress_bar.cc', 'streams/raw_mode.cc', 'streams/relay.cc',
  dependencies: [rpc, json, dependency('CLI11'), capnp.partial_dependency(compile_args: true)])

cli = declare_dependency(link_with: [cli_library, jail_shared], dependencies: [rpc, threads])
cli_main = files('main.cc')
chat_sources = files('chat/approver.cc', 'chat/editor.cc', 'chat/line_reader.cc', 'chat/main.cc')
