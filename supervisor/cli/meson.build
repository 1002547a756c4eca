cli_dependencies = [rpc, json, capnp.partial_dependency(compile_args: true)]

subdir('bench')
subdir('doctor')

cli_library = static_library('cli',
  'command.cc', 'command_line.cc', 'connection.cc', 'entry.cc', 'failure.cc', 'follow.cc',
  'host_process.cc', 'locations.cc', 'node_start.cc', 'reports.cc', 'run_request.cc', 'run_view.cc',
  'sandbox_choice.cc', 'standard_streams.cc', 'terminal.cc',
  'streams/async_stream.cc', 'streams/progress_bar.cc', 'streams/raw_mode.cc', 'streams/relay.cc',
  'commands/agent.cc', 'commands/artifact.cc', 'commands/bench.cc', 'commands/chat.cc',
  'commands/commands.cc', 'commands/cp.cc', 'commands/exec.cc', 'commands/harness.cc',
  'commands/node.cc', 'commands/run.cc', 'commands/runs.cc', 'commands/sandbox.cc',
  'commands/tools.cc',
  link_with: [cli_bench, cli_doctor], dependencies: [cli_dependencies, dependency('CLI11')])

cli = declare_dependency(link_with: [cli_library, jail_shared], dependencies: [rpc, threads])
cli_main = files('main.cc')

client = declare_dependency(dependencies: [cli, capnp, dependency('libedit')],
  sources: files('chat/approver.cc', 'chat/editor.cc', 'chat/line_reader.cc', 'chat/main.cc'))

subdir('manual')
